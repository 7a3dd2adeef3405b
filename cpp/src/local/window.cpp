// One width everywhere: given, or the best for a known smoothness.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "local/local_curve.hpp"
#include "local/local_methods.hpp"
#include "local/posterior/general/support.hpp"
#include "support/require.hpp"

namespace locbayes {
namespace {

void require_enough_points(double h, int degree, const Sample& sample) {
  constexpr std::size_t kTile = 512;
  Neighbourhoods windows;
  for (std::size_t done = 0; done < sample.x.size(); done += kTile) {
    const std::size_t count = std::min(kTile, sample.x.size() - done);
    find_neighbourhoods(sample, Values(sample.x).subspan(done, count), h, windows);
    for (Index i = 0; i < windows.size(); ++i) {
      const Index distinct = sample.distinct(windows.first[i], windows.last[i]);
      require(distinct > degree, "too few points for degree ", degree, ": the window of h = ", h,
              " at row ", sample.caller_row(static_cast<Index>(done) + i), " holds ", distinct,
              " distinct x, and needs ", degree + 1, "; widen h or lower the degree");
    }
  }
}

}  // namespace

std::unique_ptr<FittedFunction> fit_window(const Window& method, const Sample& sample,
                                           const Law& law, int threads) {
  const LocalModel model = local_model(method.degree, method.m, method.bound, sample, law);
  BandwidthPlan plan = plan_window(model, method.h, method.sides, "h", sample);
  plan.given = true;
  if (sample.dimensions == 1) require_enough_points(plan.h_max, method.degree, sample);
  return local_fit(method, plan, sample, law, threads);
}

std::unique_ptr<FittedFunction> fit_minimax(const Minimax& method, const Sample& sample,
                                            const Law& law, int threads) {
  require(method.beta > 0 && method.beta <= kMaxCoefficients, "beta must be above 0 and at most ",
          kMaxCoefficients, ", got ", method.beta);
  require(method.lipschitz > 0 && method.lipschitz < kInfinity,
          "lipschitz must be positive and finite, got ", method.lipschitz);
  const int degree = static_cast<int>(std::ceil(method.beta)) - 1;
  const LocalModel model = local_model(degree, method.m, method.bound, sample, law);

  // L d h^β = scale N^(-1/γ), with N = n h^d / ∏ span
  const double n = sample.size();
  const double mean_weight =
      sample.weight.empty() ? 1
                            : std::accumulate(sample.weight.begin(), sample.weight.end(), 0.0) / n;
  double log_volume = 0;
  double least = 1e-300;
  for (int a = 0; a < sample.dimensions; ++a) {
    const double span = sample.highest(a) - sample.lowest(a);
    log_volume += span > 0 ? std::log(span) : 0;
    least = std::max(least, x_rounding(sample, a));
  }
  const double log_scale = std::log(law.scale() / std::sqrt(mean_weight)) + std::log(sample.y_unit);
  const double log_bias = std::log(method.lipschitz) + std::log(sample.dimensions);
  const int gamma = find_gamma(law, sample);
  const double log_h = (gamma * (log_scale - log_bias) + log_volume - std::log(n)) /
                       (gamma * method.beta + sample.dimensions);
  const double h = std::clamp(std::exp(log_h), least, 1e300);
  return local_fit(Window{h, degree, method.m, method.bound},
                   plan_window(model, h, {}, "h", sample), sample, law, threads);
}

}  // namespace locbayes
