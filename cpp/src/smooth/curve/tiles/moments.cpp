#include "smooth/curve/tiles/moments.hpp"

#include <algorithm>

#include "support/parallel.hpp"

namespace locbayes::curve {
namespace {

constexpr std::size_t kLanes = 8;

LOCBAYES_VECTORISED TileMoments sum_run(const double* x, const double* y, const double* weight,
                                        std::size_t count) {
  TileMoments total{{}, {}, 0, x[0], y[0]};
  std::size_t done = 0;
  if (count >= 3 * kLanes) {
    double lanes[TileMoments::kFields * kLanes];
    for (std::size_t lane = 0; lane < kLanes; ++lane) total.store(lanes + lane, kLanes);
    for (; done + kLanes <= count; done += kLanes) {
      LOCBAYES_INDEPENDENT
      _Pragma("GCC unroll 1") for (std::size_t lane = 0; lane < kLanes; ++lane) {
        TileMoments sums = TileMoments::load(lanes + lane, kLanes);
        sums.add(x[done + lane], y[done + lane], weight[done + lane]);
        sums.store(lanes + lane, kLanes);
      }
    }
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      const TileMoments sums = TileMoments::load(lanes + lane, kLanes);
      for (int k = 0; k < kPowers; ++k) total.x[k] += sums.x[k];
      for (int k = 0; k < kTerms; ++k) total.y[k] += sums.y[k];
      total.yy += sums.yy;
    }
  }
  for (; done < count; ++done) total.add(x[done], y[done], weight[done]);
  return total;
}

LOCBAYES_VECTORISED void append_all(Span<const TileMoments> runs, TileMoments& total) {
  for (const TileMoments& run : runs) total.append(run);
}

}  // namespace

TileMoments sum_points(const DistinctRows& series, std::size_t first, std::size_t last) {
  return sum_run(&series.x[first], &series.y[first], series.weights_from(first), last - first);
}

SummedSeries::SummedSeries(const DistinctRows& series, int threads)
    : DistinctRows(series), blocks_(size() / kBlock) {
  in_chunks(blocks_.size() * kBlock, threads, [&](std::size_t first, std::size_t last) {
    for (; first < last; first += kBlock)
      blocks_[first / kBlock] = sum_points(*this, first, first + kBlock);
  });
}

TileMoments SummedSeries::moments(std::size_t first, std::size_t last) const {
  const std::size_t from = first / kBlock + 1;
  const std::size_t to = (last - 1) / kBlock;
  if (from >= to) return sum_points(*this, first, last);
  TileMoments total = sum_points(*this, first, from * kBlock);
  append_all({&blocks_[from], to - from}, total);
  total.append(sum_points(*this, to * kBlock, last));
  return total;
}

std::vector<TileMoments> SummedSeries::cell_moments(Span<const std::size_t> cuts) const {
  std::vector<TileMoments> cells(cuts.size() - 1);
  for (std::size_t cell = 0; cell < cells.size(); ++cell)
    cells[cell] = moments(cuts[cell], cuts[cell + 1]);
  return cells;
}

}  // namespace locbayes::curve
