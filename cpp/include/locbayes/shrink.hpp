// Empirical Bayes for estimates with normal errors: x ~ N(θ, se²), with θ drawn from a prior.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "locbayes/shrunk_rows.hpp"
#include "locbayes/span.hpp"

namespace locbayes {

namespace shrinkage {
struct ScaledRows;
}

/// One part of a mixture: a normal law, a uniform law, or an atom if its sd is 0.
struct PriorComponent {
  double weight = 0;
  double mean = 0;
  double sd = 0;
  bool uniform = false;
  /// An atom whose place was estimated: `sd` is then the uncertainty of that place.
  bool blurred_atom = false;
  /// One of several normal laws that are each a whole prior, with its posterior probability. A row
  /// has had its say in those already, so it leaves their weights in proportion.
  bool rival = false;
};

using PriorMixture = std::vector<PriorComponent>;

/// The linear effect of covariates z on the prior's centre: (z - origin) · coefficients.
struct PriorTrend {
  std::vector<double> coefficients;
  std::vector<double> origin;
  /// R, square and row by row, where RᵀR is the covariance of the coefficients.
  std::vector<double> covariance_root;
};

/// The law of the true standard errors σ, where they were estimated: se²/σ² ~ χ²_df / df.
struct VariancePrior {
  double df = 0;  ///< 0: none was fitted, and each row's se stands alone
  double se = 1;
  double df_power = 0;  ///< on a row with d degrees of freedom, se is times (1 + d)^df_power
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
  /// The best fit, which describes the true values and gives the log-likelihood.
  PriorMixture best;
  /// An average over the priors that the data allow, which gives each row's posterior.
  PriorMixture averaged;
  /// 0 unless "auto" finds that the true values follow their standard errors.
  double se_power = 0;
  double target_sd = 0;  ///< the error of the target that `averaged` does not hold
  VariancePrior variances;
  /// The posterior law of the mean of the true values, on the mixtures' scale.
  PriorMixture pooled;

  /// The interval of that mean, where the covariates equal their origin.
  std::pair<double, double> mean_interval(double level = 0.95) const;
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
  /// The degrees of freedom on which se was estimated: one value, or one per row. Empty: it is
  /// known.
  Values df{};
};

class Shrunk : public ShrunkRows {
 public:
  /// `se` holds one standard error, or one per row. A row with a known se of 0 keeps its x; one
  /// with a NaN or se = ∞ gets the prior. Neither takes part in the fit.
  Shrunk(Values x, Values se, const ShrinkOptions& options);

  Prior prior;
  std::vector<double> x, se, df, toward, covariates;  ///< copies of the data

 private:
  std::unique_ptr<shrinkage::RowLaw> row_law() const override;

  shrinkage::ScaledRows scaled_rows() const;

  std::vector<double> moderated_se_, inverse_df_;  // empty if the errors are known
  std::vector<double> centre_;                     // one, or one per row
  std::vector<double> centre_sd_;  // what the errors of the target and the trend add
};

inline Shrunk shrink(Values x, Values se, const ShrinkOptions& options = {}) {
  return {x, se, options};
}

}  // namespace locbayes
