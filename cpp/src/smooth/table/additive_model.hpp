// y = a constant + one effect for each column + noise. The effects have normal priors, whose
// variances maximise the marginal likelihood.
#pragma once

#include <memory>

#include "data/responses.hpp"
#include "smooth/table/design.hpp"

namespace locbayes::table {

struct Prediction {
  double mean;
  /// For noise of the variance 1 at the weight 1
  double variance;
};

class AdditiveModel {
 public:
  explicit AdditiveModel(std::shared_ptr<const TableDesign> design);

  /// A later fit starts from the variances of the one before. The noise's variance at the weight 1
  /// is estimated, as at least `least_variance`. `rows` must have weights.
  void fit(const WeightedRows& rows, double least_variance);

  /// `scratch` saves allocations.
  Prediction predict(const NodePlace* at, Touches& scratch) const;
  /// One column's effect, which has the mean 0 over the rows
  Prediction effect(std::size_t column, NodePlace at) const;
  double noise_variance() const { return noise_; }

 private:
  /// Of a category that stands apart, by node
  struct LevelEffects {
    Eigen::VectorXd mean, variance;
  };

  Eigen::MatrixXd products(Values weight) const;
  void solve(const Eigen::MatrixXd& gram, const WeightedRows& rest, int steps,
             double least_variance);
  void fit_levels(const WeightedRows& rows, Buffer<double>& rest);

  std::shared_ptr<const TableDesign> design_;
  /// Prior variances over the noise's, for each group of terms, times the total weight
  std::vector<double> scale_;
  double total_weight_ = 0;
  double noise_ = 0;
  double freedom_apart_ = 0;
  Eigen::MatrixXd term_covariance_;
  /// At the nodes
  Eigen::VectorXd mean_;
  Eigen::MatrixXd covariance_;
  /// For each column, what a value of a kind that was never seen adds to the variance
  std::vector<double> novelty_;
  std::vector<LevelEffects> levels_;
};

}  // namespace locbayes::table
