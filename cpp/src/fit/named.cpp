#include "fit/named.hpp"

#include <utility>

#include "fit/scoring.hpp"
#include "fit/smoother_choice.hpp"
#include "noise/blurred_edge.hpp"
#include "smooth/check_tilings.hpp"
#include "smooth/curve/curve_smoother.hpp"
#include "smooth/kriging/kriging_smoother.hpp"
#include "smooth/scattered/surface_smoother.hpp"
#include "smooth/table/table_smoother.hpp"

namespace locbayes {
namespace {

// A sharp edge has no slope to score. Where the smoother cannot take it exactly, or it proves not
// to be sharp, a blurred one takes its place.
Fitted fit_edge(const Sample& sample, const std::shared_ptr<Law>& law, Edge edge,
                Smoother& smoother, int threads) {
  Fitted fitted{{law}, nullptr};
  std::optional<SharpEdgeFit> sharp = smoother.fit_sharp_edge(edge);
  double scale = edge.scale;
  if (sharp) {
    fitted.function = std::move(sharp->function);
    fitted.noise.findings.outliers = std::move(sharp->outliers);
    scale = sharp->scale;
  }
  if (!sharp || sharp->scale_if_blurred) {
    if (sharp) edge.scale = *sharp->scale_if_blurred;
    BlurredEdgeLaw blurred(*law, edge, sample);
    ScoringLoop loop(sample, blurred, blurred.link(), smoother, threads);
    sharp ? loop.resume() : loop.run();
    if (!sharp || blurred.blur() > 0) {
      fitted.function = loop.finish();
      scale = blurred.scale();
    }
    if (sharp) fitted.noise.findings.blur = blurred.blur();
  }
  if (edge.scale_is_estimated) law->refine_scale(scale);
  return fitted;
}

}  // namespace

std::unique_ptr<Smoother> make_smoother(const Sample& sample, const Tilings& method, int threads,
                                        bool may_krige) {
  check_tilings(method, sample.dimensions == 1);
  if (sample.dimensions == 1)
    return std::make_unique<curve::CurveSmoother>(sample, method, threads);
  if (sample.table) return table::make_table_smoother(sample, method, threads);
  if (may_krige && method.max_degree == kMaxDegree && needs_kriging(sample, threads))
    return kriging::make_kriging_smoother(sample, method, threads);
  return std::make_unique<scattered::SurfaceSmoother>(sample, method, threads);
}

Fitted fit_named(const Sample& sample, std::shared_ptr<Law> law, const Tilings& method,
                 int threads) {
  const std::unique_ptr<Smoother> smoother = make_smoother(
      sample, method, threads, std::holds_alternative<noise::Gaussian>(law->parameters()));
  if (const std::optional<Edge> edge = law->edge()) {
    return fit_edge(sample, law, *edge, *smoother, threads);
  }
  const Link rival_link = law->rival_link();
  const bool has_rival = sample.dimensions > 1 && !rival_link.same_as(law->link());
  ScoringLoop loop(sample, *law, law->link(), *smoother, threads);
  loop.run();
  if (!has_rival) return {{law}, loop.finish()};

  // Whether the effects of several columns add up or multiply is settled by prediction.
  const std::unique_ptr<Smoother> other = make_smoother(sample, method, threads);
  const std::unique_ptr<Law> settled = law->settled(sample);
  ScoringLoop rival(sample, *settled, rival_link, *other, threads);
  rival.run();
  rival.resume();  // The tails of a logarithm settle slowly.
  const bool rival_wins = rival.held_out_log_likelihood() > loop.held_out_log_likelihood();
  return {{law}, (rival_wins ? rival : loop).finish()};
}

}  // namespace locbayes
