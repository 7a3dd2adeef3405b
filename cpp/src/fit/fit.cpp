#include "fit/fit.hpp"

#include <utility>

#include "fit/auto/recognise.hpp"
#include "fit/auto/scattered.hpp"
#include "fit/named.hpp"
#include "local/local_methods.hpp"
#include "noise/registry.hpp"

namespace locbayes {
namespace {

Fitted fit_auto(const Sample& sample, const Tilings& method, bool is_pilot, int threads) {
  return sample.dimensions == 1 ? recognise::fit_curve(sample, method, is_pilot, threads)
                                : recognise::fit_scattered(sample, method, is_pilot, threads);
}

// Some runs of the path, each of which fills a small region as densely as the whole sample does
Sample some_regions(const Sample& sample) {
  constexpr Index kRuns = 16;
  constexpr Index kLength = 1024;
  if (sample.size() <= 2 * kRuns * kLength) return sample;
  Sample some = sample;
  some.weight.resize(sample.y.size(), 1);
  const Index period = sample.size() / kRuns;
  for (Index i = 0; i < sample.size(); ++i) {
    if (i % period >= kLength) some.weight[i] = 0;
  }
  some.drop_weightless_rows();
  return some;
}

// For a method that takes the law as given. Neighbours on a curve show the noise's scale. In
// several dimensions they are far apart, and that too must come from the residuals of Tilings.
NoiseEstimate estimate_noise(const Sample& sample, const Noise& noise, int threads) {
  if (std::holds_alternative<noise::Auto>(noise)) return fit_auto(sample, {}, true, threads).noise;
  const std::shared_ptr<Law> law = make_law(noise, sample);
  if (law->needs_pilot() || (law->scale_is_estimated() && sample.dimensions > 1)) {
    fit_named(some_regions(sample), law, {}, threads);
  }
  return {law};
}

}  // namespace

Fitted fit_sample(const Sample& sample, const Noise& noise, const Method& method, int threads) {
  if (const auto* tilings = std::get_if<Tilings>(&method)) {
    if (std::holds_alternative<noise::Auto>(noise))
      return fit_auto(sample, *tilings, false, threads);
    return fit_named(sample, make_law(noise, sample), *tilings, threads);
  }
  NoiseEstimate found = estimate_noise(sample, noise, threads);
  std::unique_ptr<FittedFunction> function =
      fit_locally(method, found.working_sample ? *found.working_sample : sample,
                  found.working_law ? *found.working_law : *found.law, threads);
  return {std::move(found), std::move(function)};
}

}  // namespace locbayes
