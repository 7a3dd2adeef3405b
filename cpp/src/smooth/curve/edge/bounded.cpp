// Tilings under noise with a sharp edge. A Gaussian fit comes first, which is fast. It proposes the
// cuts, and tells which readings lie near the edge, and which beyond it.
#include "smooth/curve/edge/bounded.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "smooth/curve/edge/blur_test.hpp"
#include "smooth/curve/edge/bounded_tiles.hpp"
#include "smooth/curve/edge/edge_rows.hpp"
#include "smooth/curve/edge/outliers.hpp"
#include "smooth/curve/search/refine_cuts.hpp"
#include "smooth/curve/tuning.hpp"

namespace locbayes::curve {
namespace {

// A one-sided law's scale decides where its tail is cut, so a poor guess calls for another fit.
GaussianFit fit_pilot(CurveProblem& problem, EdgeRows& rows, const EdgeOutliers& outliers,
                      Buffer<double>& storage) {
  const bool estimated = rows.scale_is_estimated;
  for (;;) {
    GaussianFit fit = problem.fit_gaussian(rows.centred(outliers.y(), storage, problem.threads),
                                           outliers.weight(), rows.assumed_variance(),
                                           !estimated || rows.side != 0, FitPurpose::kPilot);
    if (!estimated && rows.side != 0) return fit;
    const double guess = std::exchange(rows.scale, rows.scale_of(fit.residual_variance));
    if (rows.side == 0) return fit;
    fit.noiseless = guess < 4 * problem.sample.y_rounding();
    if (fit.noiseless || rows.scale > tuning::kPilotRefitRatio * guess) {
      rows.scale = guess;
      return fit;
    }
  }
}

// The likeliest scale of exponential noise is its mean.
double mean_depth(const Subsample& some) {
  double sum = 0;
  for (std::size_t i = 0; i < some.y.size(); ++i) {
    sum += std::abs(some.y[i] - some.mean[i]) * std::sqrt(some.weight[i]);
  }
  return sum / some.y.size();
}

TilingPosterior fit_sharp_edge(CurveProblem& problem, EdgeRows& rows, Values y,
                               const GaussianFit& pilot, double stated_scale) {
  EdgeLimits limits(y, rows.weights.values, !problem.sample.weight.empty(), problem.distinct.ties(),
                    rows.side, rows.scale);
  if (rows.side == 0) {
    limits.scale *= 1 + tuning::kFirstScaleMargin / std::sqrt(y.size());
    limits.scale_is_fitted = true;
    limits.stated_scale = stated_scale;
  }
  BoundedTiles model(pilot.series, std::move(limits), pilot.tiled.path, pilot.variance,
                     problem.threads);
  Cuts cuts = refine_cuts(pilot.tiled.cuts, pilot.tiled.probability, model.plan().early_share,
                          model.plan().most_share);
  TilingPosterior tiled = average_tilings(pilot.series, model, std::move(cuts),
                                          problem.method.max_degree, problem.threads);
  for (Segment& segment : tiled.path.segments) segment.variance += model.unused_variance();
  rows.scale = model.scale();
  return tiled;
}

}  // namespace

BoundedCurve fit_bounded(CurveProblem& problem, const Edge& edge) {
  const bool estimated = edge.scale_is_estimated;
  EdgeRows rows(problem, edge);
  const double stated_scale = estimated ? 0 : rows.scale;
  EdgeOutliers outliers(problem, rows);
  Buffer<double> centred;
  GaussianFit pilot = fit_pilot(problem, rows, outliers, centred);
  const bool worth_comparing = !pilot.noiseless || !outliers.rows().empty();
  if (worth_comparing && outliers.compare_with(pilot.tiled.path))
    pilot = fit_pilot(problem, rows, outliers, centred);
  const double pilot_scale = rows.scale;
  BoundedCurve outcome{};
  if (pilot.noiseless) {
    outcome.tiled = std::move(pilot.tiled);
  } else {
    if (!outliers.rows().empty()) {
      pilot.series = problem.distinct.merge(rows.centred(outliers.y(), centred, problem.threads),
                                            rows.weights.values);
    }
    outcome.tiled = fit_sharp_edge(problem, rows, outliers.y(), pilot, stated_scale);
    const Subsample some = problem.subsample(outcome.tiled.path, outliers.y(), rows.weights.values);
    if (estimated && rows.side != 0)
      rows.scale = std::max(mean_depth(some), problem.sample.y_rounding());
    // A stated half-width that leaves room holds any blur.
    const bool has_room = rows.side == 0 && stated_scale > tuning::kRoomForBlur * rows.scale;
    if (!has_room && edge_seems_blurred(rows, some, outcome.tiled.tiles(), pilot.tiled.tiles())) {
      outcome.gaussian = std::move(pilot.tiled);
      outcome.scale_if_blurred = pilot_scale / rows.weights.scale_factor;
    }
  }
  outcome.outliers = outliers.rows();
  outcome.scale = rows.scale / rows.weights.scale_factor;
  return outcome;
}

}  // namespace locbayes::curve
