// Empirical Bayes for estimates with normal errors: x ~ N(θ, se²), with θ drawn from a prior.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "locbayes/shrunk_rows.hpp"
#include "locbayes/span.hpp"

namespace locbayes {

/// One part of a mixture: a normal law, a uniform law, or an atom if its sd is 0.
struct PriorComponent {
  double weight = 0;
  double mean = 0;
  double sd = 0;
  bool uniform = false;
  /// An atom whose place was estimated: `sd` is then the uncertainty of that place.
  bool blurred_atom = false;
};

using PriorMixture = std::vector<PriorComponent>;

/// The linear effect of covariates z on the prior's centre: (z - origin) · coefficients.
struct PriorTrend {
  std::vector<double> coefficients;
  std::vector<double> origin;
  /// R, square and row by row, where RᵀR is the covariance of the coefficients.
  std::vector<double> covariance_root;
};

/// A fitted prior: θ = target + trend + unit · (se / unit)^se_power · (a draw from the mixture).
struct Prior {
  /// The share of each family in the fit. Only "auto" gives more than one.
  std::map<std::string, double> families;
  /// Empty if each row had its own, which new data must then bring too.
  std::optional<double> target;
  bool target_was_given = false;
  double unit = 1;
  PriorTrend trend;
  /// The best fit, which gives the estimates.
  PriorMixture best;
  /// An average over the priors that the data allow, which gives their uncertainty.
  PriorMixture cautious;
  /// 0 unless "auto" finds that the true values follow their standard errors.
  double se_power = 0;
  double target_sd = 0;  ///< the error of the target that `cautious` does not hold
};

struct ShrinkOptions {
  /// "auto", "normal", "point_normal", "scale_mixture", "unimodal", "npmle", or a fitted prior.
  std::variant<std::string, Prior> prior = std::string("auto");
  /// The prior's centre: one value, or one per row. Empty: estimated.
  Values toward;
  /// An n × p matrix, row by row. The centre then includes a regression on its columns.
  Values covariates;
  /// 0: every core that the process may use.
  int threads = 0;
};

class Shrunk : public ShrunkRows {
 public:
  /// `se` holds one standard error, or one per row. A row with se = 0 keeps its x; one with a NaN
  /// or se = ∞ gets the prior. Neither takes part in the fit.
  Shrunk(Values x, Values se, const ShrinkOptions& options);

  Prior prior;
  std::vector<double> x, se, toward, covariates;  ///< copies of the data

 private:
  std::unique_ptr<shrinkage::RowLaw> row_law() const override;

  std::vector<double> centre_;     // one, or one per row
  std::vector<double> centre_sd_;  // what the errors of the target and the trend add
};

inline Shrunk shrink(Values x, Values se, const ShrinkOptions& options = {}) {
  return {x, se, options};
}

}  // namespace locbayes
