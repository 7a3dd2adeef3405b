#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "locbayes/span.hpp"

namespace locbayes {

namespace shrinkage {
class RowLaw;
}

/// What every empirical Bayes result says about the true value of each row. All of it comes from
/// one posterior, which allows for the prior being uncertain.
class ShrunkRows {
 public:
  std::vector<double> estimate;  ///< the posterior mean
  double log_likelihood = 0;     ///< of the informative rows, under the best-fitting prior

  /// The posterior standard deviation.
  std::vector<double> std() const;
  /// Equal-tailed (low, high), but never short of the estimate.
  std::pair<std::vector<double>, std::vector<double>> interval(double level = 0.95) const;
  /// P(true value > threshold), for one threshold or one per row.
  std::vector<double> prob_greater(Values threshold) const;
  /// The chance that the likelier sign is wrong. For rates, the sign of (rate - prior mean).
  std::vector<double> false_sign_rate() const;

  virtual ~ShrunkRows() = default;

 protected:
  explicit ShrunkRows(int threads);
  ShrunkRows(const ShrunkRows&) = default;
  ShrunkRows(ShrunkRows&&) = default;
  ShrunkRows& operator=(const ShrunkRows&) = default;
  ShrunkRows& operator=(ShrunkRows&&) = default;

  int threads_;

 private:
  virtual std::unique_ptr<shrinkage::RowLaw> row_law() const = 0;
  template <class Query>
  std::vector<double> ask_each_row(const Query& query) const;
};

}  // namespace locbayes
