#include "smooth/curve/search/search.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "smooth/curve/path/trace.hpp"
#include "smooth/curve/search/refine_cuts.hpp"
#include "smooth/curve/search/round.hpp"

namespace locbayes::curve {
namespace {

// Degrees get cheaper where the tiles have high ones, and dearer where they have low ones. A few
// imagined tiles of the usual degree steady this.
Prices fit_prices(const Plan& plan, int max_degree, const Tally& tally) {
  constexpr double kUsualDegree = 2;
  constexpr double kImaginedTiles = 4;
  const double mean_degree =
      (tally.terms - tally.tiles + kImaginedTiles * kUsualDegree) / (tally.tiles + kImaginedTiles);
  const double surcharge = std::log(kUsualDegree / mean_degree);
  Prices prices{plan.temperature, plan.tile_price, {}};
  for (int k = 0; k < kTerms; ++k) {
    prices.degree[k] =
        k <= max_degree ? plan.degree_price * k + surcharge * (k - mean_degree) : -kNever;
  }
  return prices;
}

// With many tiles, the cuts are spaced more widely. That halves the time, and adds 2% to the error.
double coarsening(const Plan& plan, const Tally& tally) {
  constexpr double kManyTiles = 15;
  constexpr double kWidestShare = 0.28;
  return std::max(
      std::min(std::pow(tally.tiles / kManyTiles, 0.25), kWidestShare / plan.early_share), 1.0);
}

Tiled finish(Values x, Cuts cuts, Round round, int threads) {
  std::vector<Break> breaks = find_breaks(cuts, round.average.joints);
  round.average.joints = Buffer<Joint>();
  Path path = trace(x, std::move(round.average.probes), breaks, threads);
  return {std::move(path), std::move(breaks), std::move(cuts), std::move(round.probability)};
}

}  // namespace

Tiled average_tilings(const DistinctRows& series, TileModel& model, Cuts cuts, int max_degree,
                      int threads) {
  const Plan plan = model.plan();
  std::vector<double> scale = tile_scale(cuts, std::vector<double>(cuts.size(), 0.5), cuts);
  Trial trial{std::move(cuts), std::move(scale), fit_prices(plan, max_degree, {}), false};
  for (int rounds = 1; !trial.last; ++rounds) {
    Round round = run_round(series, model, trial, threads);
    if (plan.needs_pilot) model.follow(finish(series.x, trial.cuts, round, threads).path, threads);
    const bool moved = model.rescale(round.tally);
    const double wider = coarsening(plan, round.tally);
    const bool last = rounds + 1 == plan.most_rounds ||
                      (rounds > 1 && !moved &&
                       resolved(trial.cuts, round.probability,
                                std::min(wider * plan.early_share, plan.most_share)));
    cuts = refine_cuts(trial.cuts, round.probability,
                       wider * (last ? plan.last_share : plan.early_share), plan.most_share);
    scale = tile_scale(trial.cuts, round.probability, cuts);
    trial = {std::move(cuts), std::move(scale), fit_prices(plan, max_degree, round.tally), last};
  }
  Round round = run_round(series, model, trial, threads);
  return finish(series.x, std::move(trial.cuts), std::move(round), threads);
}

}  // namespace locbayes::curve
