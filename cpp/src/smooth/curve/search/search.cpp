#include "smooth/curve/search/search.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "smooth/curve/path/fit_path.hpp"
#include "smooth/curve/search/refine_cuts.hpp"
#include "smooth/curve/search/round.hpp"
#include "smooth/curve/tuning.hpp"

namespace locbayes::curve {
namespace {

// The penalty on a degree falls where the tiles have high ones, and rises where they have low ones.
// A few prior tiles of the usual degree steady this.
Penalties fit_penalties(const SearchPlan& plan, int max_degree, const TileTotals& totals) {
  using tuning::kPriorTiles, tuning::kUsualDegree;
  const double mean_degree =
      (totals.terms - totals.tiles + kPriorTiles * kUsualDegree) / (totals.tiles + kPriorTiles);
  const double adjustment = std::log(kUsualDegree / mean_degree);
  Penalties penalties{plan.temperature, plan.tile_penalty, {}};
  for (int k = 0; k < kTerms; ++k) {
    penalties.degree[k] =
        k <= max_degree ? plan.degree_penalty * k + adjustment * (k - mean_degree) : -kNever;
  }
  return penalties;
}

// With many tiles, the cuts are spaced more widely. That halves the time, and adds 2% to the error.
double coarsening(const SearchPlan& plan, const TileTotals& totals) {
  constexpr double kManyTiles = 15;
  constexpr double kWidestShare = 0.28;
  return std::max(
      std::min(std::pow(totals.tiles / kManyTiles, 0.25), kWidestShare / plan.early_share), 1.0);
}

TilingPosterior finish(Values x, Cuts cuts, Round round, int threads) {
  std::vector<Break> breaks = find_breaks(cuts, round.average.contrasts);
  round.average.contrasts = Buffer<CutContrast>();
  CubicPath path = fit_path(x, std::move(round.average.knots), breaks, threads);
  return {std::move(path), std::move(breaks), std::move(cuts), std::move(round.probability)};
}

}  // namespace

TilingPosterior average_tilings(const DistinctRows& series, TileModel& model, Cuts cuts,
                                int max_degree, int threads) {
  const SearchPlan plan = model.plan();
  std::vector<double> scale = tile_scale(cuts, std::vector<double>(cuts.size(), 0.5), cuts);
  RoundInput input{std::move(cuts), std::move(scale), fit_penalties(plan, max_degree, {}), false};
  for (int rounds = 1; !input.last; ++rounds) {
    Round round = run_round(series, model, input, threads);
    if (tuning::kRenewsPilot && plan.needs_pilot)
      model.follow(finish(series.x, input.cuts, round, threads).path, threads);
    const bool moved = model.rescale(round.totals);
    const double wider = coarsening(plan, round.totals);
    const bool last = rounds + 1 == plan.most_rounds ||
                      (rounds > 1 && !moved &&
                       resolved(input.cuts, round.probability,
                                std::min(wider * plan.early_share, plan.most_share)));
    cuts = refine_cuts(input.cuts, round.probability,
                       wider * (last ? plan.last_share : plan.early_share), plan.most_share);
    scale = tile_scale(input.cuts, round.probability, cuts);
    input = {std::move(cuts), std::move(scale), fit_penalties(plan, max_degree, round.totals),
             last};
  }
  Round round = run_round(series, model, input, threads);
  return finish(series.x, std::move(input.cuts), std::move(round), threads);
}

}  // namespace locbayes::curve
