#include "noise/family.hpp"

#include <algorithm>
#include <cmath>

#include "support/require.hpp"

namespace locbayes {
namespace {

LOCBAYES_VECTORISED double weighted_sum(Values values, Values weight) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < values.size(); ++i)
    sum += values[i] * (weight.empty() ? 1 : weight[i]);
  return sum;
}

}  // namespace

// Counts that are all 0 still leave room for about half an event.
FamilyLaw::FamilyLaw(const Variance& variance, const Range& range, const Sample& sample)
    : variance_(variance), range_(range) {
  const double total = sample.weight.empty() ? sample.size() : weighted_sum(sample.weight, {});
  margin_ = std::max(variance.linear / (2 * total), 0x1p-200);
  mean_ = weighted_sum(sample.y, sample.weight) / total;
  mean_ = std::min(std::max(mean_, range.low + margin_), range.high - margin_);
  noisiest_ = range.high < kInfinity ? range.high / 2 : std::max(sample.highest_y, mean_);
}

Range FamilyLaw::inner_range() const {
  return {std::max(range_.low + margin_ / 16, lowest_reading()),
          std::min(range_.high - margin_ / 16, std::nextafter(range_.high, 0.0))};
}

double FamilyLaw::scale() const { return std::sqrt(variance_(mean_)); }
double FamilyLaw::largest_scale() const { return std::sqrt(variance_(noisiest_)); }

// One point gives E Z^(1/m) ≤ exp(-(m - 1) u² / 2m²V), with V the greatest variance on the way.
double FamilyLaw::separation(double m, double bound) const {
  const double noisiest = range_.high < kInfinity ? noisiest_ : std::max(bound, mean_);
  return (m - 1) / (2 * m * m * variance_(noisiest));
}

void divide_counts(Values amounts, const char* name, Sample& sample) {
  require(amounts.size() == 1 || amounts.size() == sample.caller_rows, name,
          " and y differ in length: ", amounts.size(), " and ", sample.caller_rows);
  if (amounts.size() == 1 && amounts[0] == 1) return;
  sample.weight.resize(sample.y.size());
  for (Index i = 0; i < sample.size(); ++i) {
    const Index row = sample.caller_row(i);
    const double amount = sample.weight[i] = amounts[amounts.size() == 1 ? 0 : row];
    require(amount == 0 || (amount > 1e-100 && amount < 1e100), name,
            " must be 0 or lie between 1e-100 and 1e100, but at row ", row, " it is ", amount);
    require(amount > 0 || sample.y[i] == 0, "row ", row, " has a count of ",
            sample.y[i] * sample.y_unit, " and ", name, " of 0: correct one of them");
    if (amount > 0) sample.y[i] /= amount;
  }
  sample.drop_weightless_rows();
  require(sample.size() > 0, name, " is 0 at every observed row, so nothing was observed");
  sample.normalise_weights();
}

}  // namespace locbayes
