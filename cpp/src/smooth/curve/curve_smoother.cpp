#include "smooth/curve/curve_smoother.hpp"

#include <cmath>
#include <utility>
#include <vector>

#include "smooth/curve/edge/bounded.hpp"
#include "smooth/curve/path/join_pieces.hpp"
#include "smooth/curve/tiled_curve.hpp"
#include "smooth/curve/tuning.hpp"
#include "smooth/curve/winsorise.hpp"

namespace locbayes::curve {

Buffer<double> CurveSmoother::winsorised(const Responses& responses) const {
  return winsorise_to_median(problem_.sample, responses.rows, std::sqrt(responses.variance),
                             problem_.threads);
}

double CurveSmoother::smooth(const Responses& responses, Effort effort) {
  GaussianFit fit = problem_.fit_gaussian(
      responses.rows.y, responses.rows.weight, responses.variance, responses.variance_is_known,
      effort == Effort::kRough ? FitPurpose::kRoughPilot : FitPurpose::kResult);
  tiled_ = std::move(fit.tiled);
  return responses.variance_is_known ? responses.variance : fit.residual_variance;
}

void CurveSmoother::read(std::size_t first, std::size_t stride, Span<double> mean,
                         Span<double> sd) const {
  Values x(&problem_.sample.x[first], mean.size());
  std::vector<double> thinned(stride > 1 ? mean.size() : 0);
  for (std::size_t k = 0; k < thinned.size(); ++k)
    thinned[k] = problem_.sample.x[first + k * stride];
  if (stride > 1) x = thinned;
  tiled_.path.evaluate(x, problem_.distinct.x_scale, mean.data(), sd.data(), nullptr);
}

std::unique_ptr<FittedFunction> CurveSmoother::finish(Link link, double inflation) {
  inflation *= tiled_.inflation;
  for (Segment& segment : tiled_.path.segments) {
    segment.variance *= inflation;
    segment.variance_slope *= inflation;
  }
  return make_curve(std::move(tiled_), link);
}

std::optional<SharpEdgeFit> CurveSmoother::fit_sharp_edge(const Edge& edge) {
  // Detail that is left to the noise blurs its edge.
  if (problem_.method.min_width) return std::nullopt;
  BoundedCurve found = fit_bounded(problem_, edge);
  tiled_ = std::move(found.gaussian);
  return SharpEdgeFit{make_curve(std::move(found.tiled), edge.link), found.scale,
                      std::move(found.outliers), found.scale_if_blurred};
}

std::unique_ptr<FittedFunction> CurveSmoother::make_curve(TilingPosterior tiled, Link link) const {
  join_pieces(problem_.distinct.x(), tiled.breaks,
              link == Link::kLog ? tuning::kMostLogSwing : kInfinity, tiled.path);
  return std::make_unique<TiledCurve>(problem_.method, std::move(tiled), problem_.distinct.x(),
                                      problem_.distinct.x_scale, link);
}

}  // namespace locbayes::curve
