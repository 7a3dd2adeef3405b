// What each column of x does to f.
#pragma once

#include "locbayes/regress.hpp"
#include "smooth/table/additive_model.hpp"

namespace locbayes {

/// A main effect is the mean of f over the rows, with its column set to each value in turn. Its
/// errors are those of an additive model of the readings.
class MainEffects {
 public:
  /// `f` and the `outliers` are by the caller's rows. The sample must outlive this.
  MainEffects(const Sample& sample, Values f, const std::vector<std::size_t>& outliers,
              int threads);

  Effect of(const Fit& fit, int column) const;

 private:
  const Sample& sample_;
  std::shared_ptr<const TableCoding> coding_;
  std::shared_ptr<const table::TableDesign> design_;
  table::AdditiveModel additive_;
};

/// Sobol's total indices, from giving each of some rows another's value in one column.
std::vector<double> total_indices(const Fit& fit);

/// The mean of f over some rows, with two columns set to each pair of values, less its main
/// effects.
Effect interaction(const Fit& fit, int first, const std::vector<double>& first_values, int second,
                   const std::vector<double>& second_values);

}  // namespace locbayes
