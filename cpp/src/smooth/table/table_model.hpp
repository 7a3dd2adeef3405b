// g = η, or exp η where effects multiply. η is an additive model, plus boosted trees for what that
// leaves: interactions and jumps.
#pragma once

#include "smooth/predictor.hpp"
#include "smooth/table/additive_model.hpp"
#include "smooth/table/boosting.hpp"

namespace locbayes::table {

class TableModel {
 public:
  TableModel(const Sample& sample, std::shared_ptr<const TableDesign> design, bool multiplies);

  /// Returns the held-out squared error. `rows` must have weights.
  double fit_additive(const WeightedRows& rows, double least_variance, int threads);
  /// After `fit_additive`, to the same rows
  void fit_trees(const WeightedRows& rows, bool regrow, int threads);
  const RowFits& fits() const { return fits_; }

  /// g at any points, and its variance for noise of the variance 1
  void predict(Values x, Span<double> mean, Span<double> variance) const;

 private:
  /// What the trees split on: a number, or the effect of a level
  struct TreeFeature {
    std::size_t column;
    std::vector<double> level_effects, edges;
  };

  void choose_features();
  BinnedRows binned(Values x, const NodePlace* places) const;
  void linearise(const WeightedRows& rows);
  double to_response(double eta) const;

  const Sample& sample_;
  std::shared_ptr<const TableDesign> design_;
  bool multiplies_;
  AdditiveModel additive_;
  std::vector<TreeFeature> features_;
  std::unique_ptr<BinnedRows> bins_;
  BoostedTrees trees_;
  /// What the trees add to the variance of η
  double tree_variance_ = 0;

  /// At the rows: the additive part of η, its leverage, and the working responses for it
  Buffer<double> eta_, leverage_;
  ResponseStorage working_;
  Range eta_range_;
  /// The responses' mean and norm
  double mean_ = 0;
  double size_ = 0;
  RowFits fits_;
};

}  // namespace locbayes::table
