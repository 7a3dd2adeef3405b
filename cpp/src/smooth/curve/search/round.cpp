#include "smooth/curve/search/round.hpp"

#include <algorithm>
#include <utility>

#include "smooth/curve/search/refine_cuts.hpp"
#include "support/join.hpp"
#include "support/parallel.hpp"

namespace locbayes::curve {
namespace {

// A long series is summed in stretches. Each overlaps its neighbours by more than a tile can
// reach, so the cuts forced at its ends are all but forgotten in the part that is kept.
constexpr std::size_t kStretch = 1024;
constexpr std::size_t kOverlap = kReach + kReach / 2;

Round sum_stretch(const DistinctRows& series, const TileModel& model, const RoundInput& input,
                  std::size_t first, std::size_t last) {
  const std::size_t start = first - std::min(first, kOverlap);
  const std::size_t cells = std::min(last + kOverlap, input.cuts.size() - 1) - start;
  const CellRange stretch{{&input.cuts[start], cells + 1}, {&input.scale[start], cells}};
  const std::unique_ptr<TileFits> fits = model.fit(stretch, input.penalties, input.last);

  for (std::size_t cell = 0; cell < cells; ++cell) {
    const double rate = gaps_represented(input.cuts, start + cell) / stretch.scale[cell];
    const double prior = simd::log(rate) - input.penalties.tile;
    for (std::size_t extra = 0; extra < kReach; ++extra) fits->weight(cell, extra) += prior;
  }
  const std::vector<double> probability = sum_over_tilings(fits->weight);

  Round round{{&probability[first - start], &probability[last - start]},
              fits->totals(first - start, last - start),
              {}};
  if (input.last || model.plan().needs_pilot) {
    Averager averager(series, stretch);
    fits->spread(averager);
    round.average = averager.report(first - start, last - start, model.information());
  }
  return round;
}

}  // namespace

Round run_round(const DistinctRows& series, const TileModel& model, const RoundInput& input,
                int threads) {
  const std::size_t cells = input.cuts.size() - 1;
  const std::size_t count = (cells + kStretch - 1) / kStretch;
  std::vector<TileTotals> parts(count);
  std::vector<Buffer<CutContrast>> contrasts(count);
  std::vector<Buffer<AverageKnot>> knots(count);
  Round whole{std::vector<double>(cells + 1, 1.0), {}, {}};
  parallel_for(count, threads, [&](std::size_t k) {
    const std::size_t first = cells * k / count;
    Round part = sum_stretch(series, model, input, first, cells * (k + 1) / count);
    std::copy(part.probability.begin(), part.probability.end(), &whole.probability[first]);
    parts[k] = part.totals;
    contrasts[k] = std::move(part.average.contrasts);
    knots[k] = std::move(part.average.knots);
  });
  contrasts.back().push_back(CutContrast{});
  whole.average = {join(std::move(contrasts), threads), join(std::move(knots), threads)};
  for (const TileTotals& totals : parts) whole.totals.add(totals, 1);
  return whole;
}

}  // namespace locbayes::curve
