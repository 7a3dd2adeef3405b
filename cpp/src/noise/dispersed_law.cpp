#include "noise/dispersed_law.hpp"

#include <variant>

#include "support/require.hpp"

namespace locbayes {

// Curvature only adds to the differences of neighbours. Where they show no extra scatter, none is
// sought in a pilot's residuals.
DispersedLaw::DispersedLaw(const Variance& plain, const Range& range,
                           std::optional<double> dispersion, const Sample& sample)
    : FamilyLaw(plain, range, sample),
      plain_(plain),
      dispersion_(dispersion.value_or(1)),
      has_equal_weights_(sample.weight.empty()) {
  require(dispersion_ >= 1e-30 && dispersion_ <= 1e30,
          "dispersion must lie between 1e-30 and 1e30, got ", dispersion_,
          ": give 1 for the plain law, or leave it out to have it estimated");
  if (dispersion) {
    set_variance(Dispersion{*dispersion}.applied_to(plain));
  } else {
    estimate(excesses_from_neighbours(sample, plain));
    needs_pilot_ = dispersion_ > 1;
  }
}

// Rows of unequal weights do not merge into their mean if they share a part of their scatter.
Likelihood DispersedLaw::likelihood() const {
  const bool merges = has_equal_weights_ || variance().overdispersion == 0;
  return merges ? Likelihood::kFamily : Likelihood::kGeneral;
}

void DispersedLaw::refine(const Batch& batch, double spent) {
  if (needs_pilot_ && spent <= 0.9) estimate(excesses_from_pilot(batch, spent, plain_));
}

void DispersedLaw::estimate(const Excesses& rows) {
  const Dispersion found =
      is_overdispersed(rows) ? fit_dispersion(rows, plain_, /*fits_factor=*/true) : Dispersion{};
  set_variance(found.applied_to(plain_));
  dispersion_ = found.factor;
  if (found.shared == 0) return;
  for (const Excess& row : rows) dispersion_ += found.shared * row.shared / row.plain / rows.size();
}

std::optional<double> dispersion_of(const Noise& noise) {
  if (const auto* law = std::get_if<noise::Poisson>(&noise)) return law->dispersion;
  if (const auto* law = std::get_if<noise::Binomial>(&noise)) return law->dispersion;
  return std::nullopt;
}

Noise literal_by_default(Noise noise) {
  const double dispersion = dispersion_of(noise).value_or(1);
  if (auto* law = std::get_if<noise::Poisson>(&noise)) law->dispersion = dispersion;
  if (auto* law = std::get_if<noise::Binomial>(&noise)) law->dispersion = dispersion;
  return noise;
}

}  // namespace locbayes
