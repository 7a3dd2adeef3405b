#include <cmath>
#include <utility>

#include "methods/curve.hpp"
#include "methods/tilings/blend.hpp"
#include "methods/tilings/bounded_tiles.hpp"
#include "methods/tilings/first_cuts.hpp"
#include "methods/tilings/readings.hpp"
#include "methods/tilings/refine_cuts.hpp"
#include "methods/tilings/seams.hpp"
#include "methods/tilings/tiled_curve.hpp"
#include "support/require.hpp"

namespace locbayes {

// Every law starts with a Gaussian fit, which is fast. Under a law with a sharp edge, that fit then
// proposes the cuts, and tells which readings lie near the edge.
std::unique_ptr<Curve> fit_curve(const Tilings& method, const Sample& sample, Law& law,
                                 int threads) {
  using namespace tilings;
  const int max_degree = method.max_degree;
  require(max_degree >= 0 && max_degree <= kMaxDegree, "max_degree must be between 0 and ",
          kMaxDegree, ", got ", max_degree);
  const Readings readings(sample, law, threads);
  const Series series = readings.series();

  GaussianTiles gaussian(series, readings.gaussian);
  Cuts cuts = first_cuts(series, gaussian.variance(), max_degree, threads);
  Tiled tiled = average_tilings(series, gaussian, std::move(cuts), max_degree, threads);
  double size = std::sqrt(gaussian.residual_variance()) * readings.size_per_sd;

  if (gaussian.noiseless()) {
    // Nothing can improve on the fit.
  } else if (!readings.limits.sides.empty()) {
    Limits limits = readings.limits;
    // Over three standard errors too wide
    if (limits.scale_is_fitted) limits.scale = size * (1 + 1.5 / std::sqrt(sample.size()));
    BoundedTiles bounded(series, std::move(limits), tiled.path, gaussian.variance(), threads);
    cuts = refine_cuts(tiled.cuts, tiled.probability, bounded.plan().early_share);
    tiled = average_tilings(series, bounded, std::move(cuts), max_degree, threads);
    size = bounded.scale();
    for (Arc& arc : tiled.path.arcs) arc.variance += bounded.unused_variance();
  } else {
    blend_with_spline(series, gaussian.variance(), tiled.path, threads);
  }
  close_seams(series.x, tiled.breaks, readings.logarithmic ? 0.5 : kInfinity, tiled.path);
  if (law.size_is_estimated()) law.refine_size(size / readings.size_scale);
  return std::make_unique<TiledCurve>(method, std::move(tiled), series.x, readings.x_scale,
                                      readings.logarithmic);
}

}  // namespace locbayes
