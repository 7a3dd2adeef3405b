// θ ~ N(μ, τ²)
#include <algorithm>
#include <cmath>

#include "shrink/families.hpp"
#include "shrink/search.hpp"
#include "support/simd.hpp"

namespace locbayes::shrinkage {
namespace {

struct Profile {
  double mean;            // the best μ for this τ
  double information;     // Σ 1 / (variance + τ²)
  double log_likelihood;  // at that μ, up to a constant
};

LOCBAYES_VECTORISED Profile profile(const WeightedPoints& sample, double sd, bool estimate_mean) {
  const double* x = sample.x.data();
  const double* variance = sample.variance.data();
  const double* count = sample.count.data();
  double information = 0, pull = 0, deviance = 0;
#pragma omp simd reduction(+ : information, pull)
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const double weight = count[i] / (variance[i] + sd * sd);
    information += weight;
    pull += weight * x[i];
  }
  const double mean = estimate_mean ? pull / information : 0;
#pragma omp simd reduction(+ : deviance)
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const double total = variance[i] + sd * sd;
    deviance += count[i] * (simd::log(total) + (x[i] - mean) * (x[i] - mean) / total);
  }
  return {mean, information, -deviance / 2};
}

}  // namespace

FamilyFit fit_normal(const WeightedPoints& sample, Centring centring) {
  // τ = resolution · sinh u is linear in u where the errors hide it, and exponential beyond.
  const auto sd_at = [&](double u) { return sample.resolution * std::sinh(u); };
  const auto u_at = [&](double sd) { return std::asinh(sd / sample.resolution); };
  const Range range{0, u_at(30 * sample.reach(0, 1))};
  // Each factor information^(-1/2) gives back one degree of freedom.
  const auto adjusted = [&](double u, int freedoms) {
    const Profile at = profile(sample, sd_at(u), centring.estimated);
    return at.log_likelihood - freedoms * std::log(at.information) / 2;
  };

  // Two freedoms beyond the centre's make this James and Stein's rule when the errors are equal.
  const Function objective = [&](double u) { return adjusted(u, centring.parameters() + 2); };
  constexpr int kStarts = 8;
  Peak start{0, -kInfinity};
  for (int j = 0; j < kStarts; ++j) {
    const double u = range.high * (j + 0.5) / kStarts;
    const double height = objective(u);
    if (height > start.height) start = {u, height};
  }
  const double best = maximise(objective, start.place, range.high / kStarts, range, 1e-8).place;

  FamilyFit fit;
  fit.centre = profile(sample, sd_at(best), centring.estimated).mean;
  fit.best = {{1, fit.centre, sd_at(best)}};
  fit.parameters = centring.estimated ? 2 : 1;

  // The posterior of τ under a flat prior, with μ integrated out. One more freedom is given back,
  // as each row helped to fit the prior that it is then judged by.
  const auto log_posterior = [&](double u) {
    return adjusted(u, centring.parameters() + 1) + std::log(std::cosh(u));
  };
  for (const WeightedPlace& node :
       discretise(log_posterior, best, 1 / std::sqrt(sample.rows), range)) {
    const double sd = sd_at(node.place);
    const Profile at = profile(sample, sd, centring.estimated);
    const double blur = centring.estimated ? 1 / std::sqrt(at.information) : 0;
    fit.cautious.push_back({node.weight, at.mean, std::hypot(sd, blur)});
  }
  return fit;
}

}  // namespace locbayes::shrinkage
