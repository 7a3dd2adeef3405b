#include "smooth/scattered/fitted_surface.hpp"

#include <utility>

#include "smooth/scattered/recognise.hpp"

namespace locbayes {
namespace {

using scattered::Job;

scattered::Output fit_named(Job& job, Law& law) {
  switch (law.likelihood()) {
    case Likelihood::kBand:
    case Likelihood::kCeiling:
    case Likelihood::kEdge:
      return fit_bounded(job, law);
    case Likelihood::kFamily:
      return fit_family(job, law);
    case Likelihood::kGeneral:
      return fit_general(job, law);
    case Likelihood::kQuadratic:
      break;
  }
  return fit_quadratic(job, law);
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

// Neighbours in several dimensions are far apart, and differ by more than their noise. So a method
// that takes the law as given gets it from the residuals of Tilings.
std::unique_ptr<Law> law_by_pilot(Sample& sample, const Noise& noise, int threads) {
  std::unique_ptr<Law> law = make_law(noise, sample);
  if (!law->scale_is_estimated() && !law->needs_pilot()) return law;
  const Sample some = some_regions(sample);
  Job job(some, Tilings{}, threads);
  if (!std::holds_alternative<noise::Auto>(noise)) {
    fit_named(job, *law);
    return law;
  }
  Fitted fitted;
  recognise(job, sample, fitted);
  if (fitted.findings.outliers.size() * 1000 <= job.size()) return std::move(fitted.law);
  law = make_law(noise::Student{}, sample);
  fit_general(job, *law);
  return law;
}

}  // namespace

std::unique_ptr<FittedFunction> fit_surface(const Tilings& method, const Sample& sample, Law& law,
                                            int threads) {
  Job job(sample, method, threads);
  const scattered::Output output = fit_named(job, law);
  return std::move(job).finish(output);
}

Fitted fit_scattered(Sample& sample, const Noise& noise, const Method& method, int threads) {
  const Tilings* tilings = std::get_if<Tilings>(&method);
  Fitted fitted;
  if (tilings != nullptr && std::holds_alternative<noise::Auto>(noise)) {
    Job job(sample, *tilings, threads);
    const scattered::Output output = recognise(job, sample, fitted);
    fitted.curve = std::move(job).finish(output, fitted.findings.outliers);
    return fitted;
  }
  fitted.law = tilings != nullptr ? make_law(noise, sample) : law_by_pilot(sample, noise, threads);
  fitted.curve = std::visit(
      [&](const auto& kind) { return fit_surface(kind, sample, *fitted.law, threads); }, method);
  return fitted;
}

}  // namespace locbayes
