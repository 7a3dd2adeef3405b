#include "methods/tilings/tilings.hpp"

#include <utility>

#include "methods/max_degree.hpp"
#include "methods/tilings/curve/seams.hpp"
#include "methods/tilings/search/job.hpp"
#include "methods/tilings/tiled_curve.hpp"

namespace locbayes {
namespace tilings {
namespace {

Outcome run(Job& job) {
  switch (job.law.likelihood()) {
    case Likelihood::kBand:
    case Likelihood::kCeiling:
    case Likelihood::kEdge:
      return fit_bounded(job);
    case Likelihood::kFamily:
      return fit_family(job);
    case Likelihood::kGeneral:
      return fit_general(job);
    case Likelihood::kQuadratic:
      break;
  }
  return fit_quadratic(job);
}

}  // namespace

Result fit(const Tilings& method, const Sample& sample, Law& law, int threads) {
  check_max_degree(method);
  Job job{sample, law, method.max_degree, threads};
  auto [tiled, link, findings] = run(job);
  close_seams(job.spots.x(), tiled.breaks, link == Link::kLog ? 0.5 : kInfinity, tiled.path);
  return {std::make_unique<TiledCurve>(method, std::move(tiled), job.spots.x(), job.spots.x_scale,
                                       link),
          std::move(findings)};
}

}  // namespace tilings

std::unique_ptr<Curve> fit_curve(const Tilings& method, const Sample& sample, Law& law,
                                 int threads) {
  return tilings::fit(method, sample, law, threads).curve;
}

}  // namespace locbayes
