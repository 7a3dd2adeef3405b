// y ~ NegativeBinomial(mean μ = exposure f), with the variance μ + μ² / size
#include "noise/negative_binomial.hpp"

#include <algorithm>
#include <utility>

#include "noise/dispersion.hpp"
#include "noise/family.hpp"
#include "noise/registry.hpp"
#include "support/require.hpp"

namespace locbayes {
namespace {

constexpr double kSmallestSize = 1e-3;
// A smaller share of the largest count's variance leaves the law Poisson's.
constexpr double kLeastExcess = 1e-3;

// count ln f - (count + size) ln(1 + μ / size), where count = exposure y
LOCBAYES_VECTORISED void negative_binomial(const Batch& batch, Variance variance,
                                           Span<double> out) {
  const double dispersion = variance.overdispersion;
  for_readings(batch, out, [=](double y, double weight, double f) LOCBAYES_INLINE_LAMBDA {
    const double exposure = weight / variance.linear;
    const double excess = dispersion * exposure * simd::max(f, 0.0);
    const double damping = excess > 1e-5 ? simd::log(1 + excess) / excess : 1 - excess / 2;
    return exposure * (times_log(y, f) - (1 + dispersion * exposure * y) * f * damping);
  });
}

class NegativeBinomialLaw : public FamilyLaw {
 public:
  NegativeBinomialLaw(noise::NegativeBinomial given, const Sample& sample)
      : FamilyLaw({0, 1 / (sample.y_unit * sample.weight_unit), 0}, {0, kInfinity}, sample),
        given_(std::move(given)),
        has_one_exposure_(sample.weight.empty()) {
    if (given_.size) {
      set_dispersion(1 / *given_.size);
    } else {
      estimate(excesses_from_neighbours(sample, poisson()));
    }
  }

  Noise parameters() const override {
    return noise::NegativeBinomial{given_.size.value_or(1 / variance().overdispersion),
                                   given_.exposure};
  }
  // Counts of unequal exposures do not merge into their mean.
  Likelihood likelihood() const override {
    return has_one_exposure_ ? Likelihood::kFamily : Likelihood::kGeneral;
  }
  bool needs_pilot() const override { return !given_.size; }

  void log_likelihood(const Batch& batch, Span<double> out) const override {
    negative_binomial(batch, variance(), out);
  }

  void refine(const Batch& batch, double spent) override {
    if (!needs_pilot() || spent > 0.9) return;
    estimate(excesses_from_pilot(batch, spent, poisson()));
  }

 private:
  Variance poisson() const { return {0, variance().linear}; }

  void estimate(const Excesses& rows) {
    const double found = fit_dispersion(rows, poisson(), /*fits_factor=*/false).shared;
    const auto shows = [&](const Excess& row) {
      return found * row.shared > kLeastExcess * row.plain;
    };
    set_dispersion(std::any_of(rows.begin(), rows.end(), shows) ? found : 0);
  }

  void set_dispersion(double dispersion) {
    set_variance({0, variance().linear, dispersion, dispersion});
  }

  noise::NegativeBinomial given_;
  bool has_one_exposure_;
};

}  // namespace

void negative_binomial_log_likelihood(const Batch& batch, const Variance& variance,
                                      Span<double> out) {
  negative_binomial(batch, variance, out);
}

RowRules row_rules(const noise::NegativeBinomial& noise) {
  return {"negative_binomial", Support::kCounts, "exposure", &noise.exposure};
}

std::unique_ptr<Law> fit_law(const noise::NegativeBinomial& noise, const Sample& sample) {
  require(!noise.size || *noise.size >= kSmallestSize, "size must be at least 0.001, got ",
          noise.size.value_or(0), ": leave it out to have it estimated");
  return std::make_unique<NegativeBinomialLaw>(noise, sample);
}

}  // namespace locbayes
