// y ~ NegativeBinomial(mean μ = exposure f), with the variance μ + μ² / size
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "data/series.hpp"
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

// Solves Σ (f / V)² (squares - V) = 0 for 1 / size. Rates near 0, which say nothing of it, have no
// weight there. The count itself stands for its Poisson variance, which steadies rare counts.
double fit_dispersion(Values squares, const Batch& rows, Variance variance) {
  constexpr int kRounds = 12;
  for (int round = 0; round < kRounds; ++round) {
    double excess = 0;
    double information = 0;
    double highest = 0;
    for (std::size_t i = 0; i < squares.size(); ++i) {
      const double f = rows.f[i];
      if (!(f > 0)) continue;
      const double poisson = variance.linear * f / rows.weight_at(i);
      const double total = variance(f, rows.weight_at(i));
      excess +=
          (f / total * f) * (squares[i] - variance.linear * rows.y[i] / rows.weight_at(i)) / total;
      information += std::pow(f / total * f, 2);
      highest = std::max(highest, f / poisson * f);
    }
    const double found = std::min(excess / information, 1 / kSmallestSize);
    variance.square = variance.overdispersion = found * highest > kLeastExcess ? found : 0;
  }
  return variance.overdispersion;
}

// Two neighbours have about one rate.
double dispersion_from_neighbours(const Sample& sample, const Variance& poisson) {
  const Series series(sample, sample.y, sample.weight);
  std::vector<double> squares, weight, f;
  for (std::size_t i = 1; i < series.size(); i += stride_for(series.size())) {
    const double before = series.weight_at(i - 1);
    const double after = series.weight_at(i);
    squares.push_back(std::pow(series.y[i] - series.y[i - 1], 2) / 2);
    weight.push_back(2 / (1 / before + 1 / after));
    f.push_back((before * series.y[i - 1] + after * series.y[i]) / (before + after));
  }
  return fit_dispersion(squares, {f, weight, f}, poisson);
}

class NegativeBinomialLaw : public FamilyLaw {
 public:
  NegativeBinomialLaw(noise::NegativeBinomial given, const Sample& sample)
      : FamilyLaw({0, 1 / (sample.y_unit * sample.weight_unit), 0}, {0, kInfinity}, sample),
        given_(std::move(given)),
        has_one_exposure_(sample.weight.empty()) {
    set_dispersion(given_.size ? 1 / *given_.size : dispersion_from_neighbours(sample, variance()));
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
    std::vector<double> squares(batch.size());
    for (std::size_t i = 0; i < batch.size(); ++i) {
      squares[i] = std::pow(batch.y[i] - batch.f[i], 2) / (1 - spent);
    }
    set_dispersion(fit_dispersion(squares, batch, variance()));
  }

 private:
  void set_dispersion(double dispersion) {
    set_variance({0, variance().linear, dispersion, dispersion});
  }

  noise::NegativeBinomial given_;
  bool has_one_exposure_;
};

}  // namespace

RowRules row_rules(const noise::NegativeBinomial& noise) {
  return {"negative_binomial", Support::kCounts, "exposure", &noise.exposure};
}

std::unique_ptr<Law> fit_law(const noise::NegativeBinomial& noise, const Sample& sample) {
  require(!noise.size || *noise.size >= kSmallestSize, "size must be at least 0.001, got ",
          noise.size.value_or(0), ": leave it out to have it estimated");
  return std::make_unique<NegativeBinomialLaw>(noise, sample);
}

}  // namespace locbayes
