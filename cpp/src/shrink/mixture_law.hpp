#pragma once

#include <algorithm>
#include <cmath>
#include <memory>

#include "locbayes/shrink.hpp"
#include "shrink/columns.hpp"
#include "shrink/row_law.hpp"
#include "shrink/weighted_points.hpp"

namespace locbayes::shrinkage {

/// The data, and their place on a prior's scale. All but x hold one value, or one per row.
/// `inverse_df` is empty if the errors are normal.
struct ScaledRows {
  Values x, se, inverse_df, centre, centre_sd;
  double typical_unit, se_power;

  ErrorLaw law() const { return inverse_df.empty() ? ErrorLaw::kNormal : ErrorLaw::kStudent; }

  double unit(std::size_t row) const {
    if (se_power == 0) return typical_unit;
    const double error = at(se, row);
    return typical_unit * (is_noisy(0, error) ? stretch(error / typical_unit, se_power) : 1);
  }

  /// In the row's unit. One that was not observed is so vague that it leaves the prior as it is.
  WeightedPoint point(std::size_t row, double unit) const {
    const double error = at(se, row);
    if (!is_observed(x[row], error)) return {{0, std::pow(kWidestRatio, 3)}, 0};
    const double scaled = std::clamp(error / unit, 1 / kWidestRatio, kWidestRatio);
    const double tail = inverse_df.empty() ? 0 : at(inverse_df, row);
    return {{(x[row] - at(centre, row)) / unit, scaled * scaled, tail}, error > 0 ? 1.0 : 0.0};
  }

  bool is_exact(std::size_t row) const { return at(se, row) == 0 && !std::isnan(x[row]); }
};

/// The posterior of each row under a mixture prior.
std::unique_ptr<RowLaw> mixture_law(const PriorMixture& mixture, const ScaledRows& rows);

}  // namespace locbayes::shrinkage
