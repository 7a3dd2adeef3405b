#include "methods/tilings/round.hpp"

#include <algorithm>
#include <cmath>

#include "methods/tilings/refine_cuts.hpp"
#include "support/parallel.hpp"

namespace locbayes::tilings {
namespace {

// A long series is summed in stretches. Each overlaps its neighbours by more than a tile can
// reach, so the cuts forced at its ends are all but forgotten in the part that is kept.
constexpr std::size_t kStretch = 1024;
constexpr std::size_t kOverlap = kReach + kReach / 2;

Round sum_stretch(const Series& series, const TileModel& model, const Trial& trial,
                  std::size_t first, std::size_t last, int threads) {
  const std::size_t start = first - std::min(first, kOverlap);
  const std::size_t cells = std::min(last + kOverlap, trial.cuts.size() - 1) - start;
  const Stretch stretch{{&trial.cuts[start], cells + 1}, {&trial.scale[start], cells}};
  const std::unique_ptr<TileFits> fits = model.fit(stretch, trial.prices, trial.last, threads);

  for (std::size_t cell = 0; cell < cells; ++cell) {
    const double rate = gaps_represented(trial.cuts, start + cell) / stretch.scale[cell];
    const double prior = simd::log(rate) - trial.prices.tile;
    for (std::size_t extra = 0; extra < kReach; ++extra) fits->weight(cell, extra) += prior;
  }
  const std::vector<double> probability = sum_over_tilings(fits->weight);

  Round round{{&probability[first - start], &probability[last - start]},
              fits->tally(first - start, last - start),
              {}};
  if (trial.last || model.plan().needs_pilot) {
    Averager averager(series, stretch);
    fits->spread(averager);
    round.average = averager.report(first - start, last - start, model.information());
  }
  return round;
}

// Joins one vector of each part, and frees it.
template <class Member>
auto join(std::vector<Round>& parts, Member member) {
  std::size_t size = 1;
  for (Round& part : parts) size += member(part).size();
  auto whole = std::move(member(parts.front()));
  whole.reserve(size);
  for (std::size_t part = 1; part < parts.size(); ++part) {
    const auto values = std::move(member(parts[part]));
    whole.insert(whole.end(), values.begin(), values.end());
  }
  return whole;
}

}  // namespace

Round run_round(const Series& series, const TileModel& model, const Trial& trial, int threads) {
  const std::size_t cells = trial.cuts.size() - 1;
  std::vector<Round> parts((cells + kStretch - 1) / kStretch);
  const bool many = parts.size() >= static_cast<std::size_t>(threads);
  parallel_for(parts.size(), many ? threads : 1, [&](std::size_t part, int) {
    parts[part] = sum_stretch(series, model, trial, cells * part / parts.size(),
                              cells * (part + 1) / parts.size(), many ? 1 : threads);
  });
  Round whole;
  for (const Round& part : parts) whole.tally.add(part.tally, 1);
  whole.probability = join(parts, [](Round& part) -> auto& { return part.probability; });
  whole.average.joints = join(parts, [](Round& part) -> auto& { return part.average.joints; });
  whole.average.probes = join(parts, [](Round& part) -> auto& { return part.average.probes; });
  whole.probability.push_back(1);
  whole.average.joints.emplace_back();
  return whole;
}

}  // namespace locbayes::tilings
