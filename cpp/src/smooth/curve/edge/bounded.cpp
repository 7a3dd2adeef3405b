// Tilings under noise with a sharp edge. A Gaussian fit comes first, which is fast. It proposes the
// cuts, and tells which readings lie near the edge, and which beyond it.
#include "smooth/curve/edge/bounded.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "smooth/curve/edge/blur_test.hpp"
#include "smooth/curve/edge/bounded_tiles.hpp"
#include "smooth/curve/edge/edge_rows.hpp"
#include "smooth/curve/edge/strays.hpp"
#include "smooth/curve/search/refine_cuts.hpp"
#include "smooth/curve/tuning.hpp"

namespace locbayes::curve {
namespace {

// A one-sided law's scale decides where its tail is cut, so a poor guess calls for another pass.
Pass fit_pilot(Job& job, EdgeRows& rows, const Strays& strays, Buffer<double>& storage) {
  const bool estimated = rows.scale_is_estimated;
  for (;;) {
    Pass pass =
        job.gaussian_pass(rows.centred(strays.y(), storage, job.threads), strays.weight(),
                          rows.assumed_variance(), !estimated || rows.side != 0, Purpose::kPilot);
    if (!estimated && rows.side != 0) return pass;
    const double guess = std::exchange(rows.scale, rows.scale_of(pass.residual_variance));
    if (rows.side == 0) return pass;
    pass.noiseless = guess < 4 * job.sample.y_rounding();
    if (pass.noiseless || rows.scale > tuning::kPilotRefitRatio * guess) {
      rows.scale = guess;
      return pass;
    }
  }
}

// The likeliest scale of exponential noise is its mean.
double mean_depth(const Glimpse& some) {
  double sum = 0;
  for (std::size_t i = 0; i < some.y.size(); ++i) {
    sum += std::abs(some.y[i] - some.mean[i]) * std::sqrt(some.weight[i]);
  }
  return sum / some.y.size();
}

Tiled fit_sharp_edge(Job& job, EdgeRows& rows, Values y, const Pass& pilot, double stated_scale) {
  Limits limits(y, rows.weights.values, !job.sample.weight.empty(), job.distinct.ties(), rows.side,
                rows.scale);
  if (rows.side == 0) {
    limits.scale *= 1 + tuning::kFirstScaleMargin / std::sqrt(y.size());
    limits.scale_is_fitted = true;
    limits.stated_scale = stated_scale;
  }
  BoundedTiles model(pilot.series, std::move(limits), pilot.tiled.path, pilot.variance,
                     job.threads);
  Cuts cuts = refine_cuts(pilot.tiled.cuts, pilot.tiled.probability, model.plan().early_share,
                          model.plan().most_share);
  Tiled tiled = average_tilings(pilot.series, model, std::move(cuts), job.max_degree, job.threads);
  for (Segment& segment : tiled.path.segments) segment.variance += model.unused_variance();
  rows.scale = model.scale();
  return tiled;
}

}  // namespace

BoundedCurve fit_bounded(Job& job, const Edge& edge) {
  const bool estimated = edge.scale_is_estimated;
  EdgeRows rows(job, edge);
  const double stated_scale = estimated ? 0 : rows.scale;
  Strays strays(job, rows);
  Buffer<double> centred;
  Pass pilot = fit_pilot(job, rows, strays, centred);
  const bool worth_judging = !pilot.noiseless || !strays.rows().empty();
  if (worth_judging && strays.judge(pilot.tiled.path))
    pilot = fit_pilot(job, rows, strays, centred);
  const double pilot_scale = rows.scale;
  BoundedCurve outcome{};
  if (pilot.noiseless) {
    outcome.tiled = std::move(pilot.tiled);
  } else {
    if (!strays.rows().empty()) {
      pilot.series =
          job.distinct.merge(rows.centred(strays.y(), centred, job.threads), rows.weights.values);
    }
    outcome.tiled = fit_sharp_edge(job, rows, strays.y(), pilot, stated_scale);
    const Glimpse some = job.glimpse(outcome.tiled.path, strays.y(), rows.weights.values);
    if (estimated && rows.side != 0)
      rows.scale = std::max(mean_depth(some), job.sample.y_rounding());
    // A stated half-width that leaves room holds any blur.
    const bool has_room = rows.side == 0 && stated_scale > tuning::kRoomForBlur * rows.scale;
    if (!has_room && edge_seems_blurred(rows, some, outcome.tiled.tiles(), pilot.tiled.tiles())) {
      outcome.gaussian = std::move(pilot.tiled);
      outcome.scale_if_blurred = pilot_scale / rows.weights.scale_factor;
    }
  }
  outcome.outliers = strays.rows();
  outcome.scale = rows.scale / rows.weights.scale_factor;
  return outcome;
}

}  // namespace locbayes::curve
