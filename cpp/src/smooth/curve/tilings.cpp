#include "smooth/curve/tilings.hpp"

#include <utility>

#include "smooth/curve/path/join_pieces.hpp"
#include "smooth/curve/search/job.hpp"
#include "smooth/curve/tiled_curve.hpp"
#include "smooth/max_degree.hpp"

namespace locbayes {
namespace curve {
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
  join_pieces(job.distinct.x(), tiled.breaks, link == Link::kLog ? 0.5 : kInfinity, tiled.path);
  return {std::make_unique<TiledCurve>(method, std::move(tiled), job.distinct.x(),
                                       job.distinct.x_scale, link),
          std::move(findings)};
}

}  // namespace curve

std::unique_ptr<FittedFunction> fit_curve(const Tilings& method, const Sample& sample, Law& law,
                                          int threads) {
  return curve::fit(method, sample, law, threads).curve;
}

}  // namespace locbayes
