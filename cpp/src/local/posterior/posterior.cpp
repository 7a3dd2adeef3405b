#include "local/posterior/posterior.hpp"

namespace locbayes {

std::unique_ptr<PosteriorFactory> make_posteriors(const Sample& sample, const Law& law,
                                                  const LocalModel& model, int threads) {
  const Likelihood form = law.likelihood();
  if (form == Likelihood::kQuadratic) return normal_posteriors(sample, law, model, threads);
  if (form == Likelihood::kBand) return band_posteriors(sample, law, model);
  if (form == Likelihood::kCeiling) return ceiling_posteriors(sample, law, model, threads);
  if (form == Likelihood::kEdge && model.size > 1 && !model.bounded() && sample.weight.empty()) {
    return exponential_posteriors(sample, law, model, threads);
  }
  return general_posteriors(sample, law, model, {1});
}

}  // namespace locbayes
