#include "methods/tilings/moments.hpp"

#include <algorithm>

#include "support/parallel.hpp"

namespace locbayes::tilings {
namespace {

constexpr std::size_t kLanes = 8;
constexpr std::size_t kTaskPoints = 16384;

LOCBAYES_VECTORISED Moments sum_run(const double* x, const double* y, const double* weight,
                                    std::size_t count) {
  Moments total{{}, {}, 0, x[0], y[0]};
  std::size_t done = 0;
  if (count >= 3 * kLanes) {
    double lanes[Moments::kFields * kLanes];
    for (std::size_t lane = 0; lane < kLanes; ++lane) total.store(lanes + lane, kLanes);
    for (; done + kLanes <= count; done += kLanes) {
      LOCBAYES_INDEPENDENT
      _Pragma("GCC unroll 1") for (std::size_t lane = 0; lane < kLanes; ++lane) {
        Moments sums = Moments::load(lanes + lane, kLanes);
        sums.add(x[done + lane], y[done + lane], weight[done + lane]);
        sums.store(lanes + lane, kLanes);
      }
    }
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      const Moments sums = Moments::load(lanes + lane, kLanes);
      for (int k = 0; k < kPowers; ++k) total.x[k] += sums.x[k];
      for (int k = 0; k < kTerms; ++k) total.y[k] += sums.y[k];
      total.yy += sums.yy;
    }
  }
  for (; done < count; ++done) total.add(x[done], y[done], weight[done]);
  return total;
}

}  // namespace

std::vector<Moments> cell_moments(const Series& series, Span<const std::size_t> cuts, int threads) {
  std::vector<Moments> cells(cuts.size() - 1);
  const std::size_t tasks = (cuts.back() - cuts.front()) / kTaskPoints + 1;
  parallel_for(tasks, threads, [&](std::size_t task) {
    const std::size_t start = cuts.front() + task * kTaskPoints;
    std::size_t cell = std::lower_bound(cuts.begin(), cuts.end(), start) - cuts.begin();
    for (; cell < cells.size() && cuts[cell] < start + kTaskPoints; ++cell) {
      const std::size_t first = cuts[cell];
      cells[cell] = sum_run(&series.x[first], &series.y[first], &series.weight[first],
                            cuts[cell + 1] - first);
    }
  });
  return cells;
}

}  // namespace locbayes::tilings
