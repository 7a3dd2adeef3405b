#include "methods/fitted.hpp"

#include <cmath>
#include <utility>

namespace locbayes {

Fitted fit_sample(Sample& sample, const Noise& noise, const Method& method, int threads) {
  std::unique_ptr<Law> law = make_law(noise, sample);
  if (law->needs_pilot() && !std::holds_alternative<Tilings>(method)) {
    fit_curve(Tilings{}, sample, *law, threads);
  }
  std::unique_ptr<Curve> curve =
      std::visit([&](const auto& kind) { return fit_curve(kind, sample, *law, threads); }, method);
  return {std::move(law), std::move(curve)};
}

// A row that was not observed counts as one of weight 1.
std::vector<double> noise_sd(const Fitted& fitted, const Sample& sample, Values /*x*/,
                             Values estimate) {
  std::vector<double> sd(sample.caller_rows, 1 / sample.weight_unit);
  for (Index i = 0; i < sample.size(); ++i) sd[sample.caller_row(i)] = sample.weight_at(i);
  const Variance variance = fitted.law->variance();
  for (std::size_t row = 0; row < sd.size(); ++row) {
    sd[row] = sample.y_unit * std::sqrt(variance(estimate[row] / sample.y_unit) / sd[row]);
  }
  return sd;
}

Noise fitted_noise(const Fitted& fitted, const Sample& /*sample*/, Values /*x*/,
                   Values /*estimate*/) {
  return fitted.law->parameters();
}

}  // namespace locbayes
