#include "fit/fit.hpp"

#include <utility>

#include "fit/auto/fit_auto.hpp"
#include "fit/direction.hpp"
#include "fit/named.hpp"
#include "fit/rescaled_function.hpp"
#include "local/local_methods.hpp"
#include "noise/registry.hpp"

namespace locbayes {
namespace {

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

Fitted fit_tilings(const Sample& sample, const Noise& noise, const Tilings& method, int threads) {
  if (std::holds_alternative<noise::Auto>(noise)) return fit_auto(sample, method, false, threads);
  return fit_named(sample, make_law(noise, sample), method, threads);
}

}  // namespace

Fitted fit_sample(const Sample& sample, const Noise& noise, const Method& method, int threads) {
  if (const auto* tilings = std::get_if<Tilings>(&method)) {
    if (!runs_backward(sample)) return fit_tilings(sample, noise, *tilings, threads);
    const Sample mirror = mirrored(sample);
    return mirrored_back(fit_tilings(mirror, noise, *tilings, threads), mirror);
  }
  require(!std::holds_alternative<noise::Quantile>(noise),
          "Quantile is no density, and the local methods need one: leave out the method");
  require(!sample.table, "x has categories, missing values or over ", kMaxDimensions,
          " columns, which only the method Tilings takes: leave out the method");
  NoiseEstimate found = estimate_noise(sample, noise, threads);
  std::unique_ptr<FittedFunction> function =
      fit_locally(method, found.working_sample ? *found.working_sample : sample,
                  found.working_law ? *found.working_law : *found.law, threads);
  if (found.working_sample && found.working_sample->size() < sample.size()) {
    function = rescaled(std::move(function), {}, *found.working_sample);
  }
  return {std::move(found), std::move(function)};
}

}  // namespace locbayes
