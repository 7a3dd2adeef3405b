// One width everywhere: given, or the best for a known smoothness.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "methods/local_curve.hpp"
#include "support/require.hpp"

namespace locbayes {
namespace {

void require_enough_points(const Window& method, const Sample& sample) {
  Neighbourhoods windows;
  for (std::size_t done = 0; done < sample.x.size(); done += Ladder::kTile) {
    const std::size_t count = std::min(Ladder::kTile, sample.x.size() - done);
    find_neighbourhoods(sample, Values(sample.x).subspan(done, count), method.h, windows);
    for (Index i = 0; i < windows.size(); ++i) {
      const Index distinct = sample.distinct(windows.first[i], windows.last[i]);
      require(distinct > method.degree, "too few points for degree ", method.degree,
              ": the window of h = ", method.h, " at row ",
              sample.caller_row(static_cast<Index>(done) + i), " holds ", distinct,
              " distinct x, and needs ", method.degree + 1, "; widen h or lower the degree");
    }
  }
}

}  // namespace

std::unique_ptr<Curve> fit_curve(const Window& method, const Sample& sample, Law& law,
                                 int threads) {
  require(method.h > 0 && method.h < kInfinity, "h must be positive and finite, got ", method.h);
  const LocalModel model = local_model(method.degree, method.m, method.bound, sample);
  require_enough_points(method, sample);
  return local_curve(method, {model, method.h, std::nullopt}, sample, law, threads);
}

std::unique_ptr<Curve> fit_curve(const Minimax& method, const Sample& sample, Law& law,
                                 int threads) {
  require(method.beta > 0 && method.beta <= kMaxCoefficients, "beta must be above 0 and at most ",
          kMaxCoefficients, ", got ", method.beta);
  require(method.lipschitz > 0 && method.lipschitz < kInfinity,
          "lipschitz must be positive and finite, got ", method.lipschitz);
  const int degree = static_cast<int>(std::ceil(method.beta)) - 1;
  const LocalModel model = local_model(degree, method.m, method.bound, sample);

  // L h^β = size N^(-1/γ), with N = n h / span
  const double n = sample.size();
  const double mean_weight =
      sample.weight.empty() ? 1
                            : std::accumulate(sample.weight.begin(), sample.weight.end(), 0.0) / n;
  const double span = sample.span() > 0 ? sample.span() : 1;
  const double log_size = std::log(law.size() / std::sqrt(mean_weight)) + std::log(sample.y_unit);
  const double log_h =
      (law.gamma() * (log_size - std::log(method.lipschitz)) + std::log(span / n)) /
      (law.gamma() * method.beta + 1);
  const double h = std::clamp(std::exp(log_h), std::max(x_rounding(sample), 1e-300), 1e300);
  return local_curve(Window{h, degree, method.m, method.bound}, {model, h, std::nullopt}, sample,
                     law, threads);
}

}  // namespace locbayes
