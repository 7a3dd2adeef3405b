#include "fit/effects.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/random.hpp"

namespace locbayes {
namespace {

// The observed rows come in an order that their values decide, so this does too.
std::vector<double> some_points(const Fit& fit, std::size_t count, std::uint64_t seed) {
  const std::vector<double> all = fit.data().x;
  const std::size_t width = fit.dimensions();
  const std::size_t rows = all.size() / width;
  std::vector<std::size_t> order(count);
  for (std::size_t i = 0; i < count; ++i) order[i] = i * rows / count;
  for (std::size_t i = 1; i < count; ++i) std::swap(order[i], order[mix(seed, i) % (i + 1)]);
  std::vector<double> points;
  for (const std::size_t row : order)
    points.insert(points.end(), &all[row * width], &all[row * width] + width);
  return points;
}

// The levels, or the knots with three more points between each two
std::vector<double> grid_of(const table::ColumnBasis& basis) {
  const std::vector<double>& knots = basis.points();
  if (basis.is_category() || knots.size() <= 2) return knots;
  std::vector<double> grid{knots.front()};
  for (std::size_t k = 1; k < knots.size(); ++k) {
    for (const double share : {0.75, 0.5, 0.25, 0.0})
      grid.push_back(knots[k] - share * (knots[k] - knots[k - 1]));
  }
  return grid;
}

}  // namespace

MainEffects::MainEffects(const Sample& sample, Values f, const std::vector<std::size_t>& outliers,
                         int threads)
    : sample_(sample),
      coding_(sample.table ? sample.table
                           : std::make_shared<const TableCoding>(sample.points, sample.dimensions)),
      design_(std::make_shared<const table::TableDesign>(sample, *coding_, threads)),
      additive_(design_) {
  Buffer<double> y = sample.y, weight = sample.weight;
  weight.resize(y.size(), 1);
  for (Index i = 0; i < sample.size(); ++i) {
    const std::size_t row = sample.caller_row(i);
    if (std::binary_search(outliers.begin(), outliers.end(), row)) y[i] = f[row] / sample.y_unit;
  }
  additive_.fit({y, weight}, 0);
}

Effect MainEffects::of(const Fit& fit, int column) const {
  const ColumnCoding& coding = coding_->columns[column];
  const table::ColumnBasis& basis = design_->columns[column];
  const std::vector<double> grid = grid_of(basis);
  const std::size_t width = sample_.dimensions;
  const std::size_t rows = std::clamp<std::size_t>(50'000 / grid.size(), 2, 256);
  std::vector<double> points = some_points(fit, rows, 0);
  const auto mean_at = [&](double value) {
    for (std::size_t at = column; at < points.size(); at += width) points[at] = value;
    const std::vector<double> f = fit.predict(points);
    return std::reduce(f.begin(), f.end()) / rows;
  };
  Effect effect;
  for (const double value : grid) {
    effect.x.push_back(value == coding.missing ? std::nan("") : value);
    effect.estimate.push_back(mean_at(effect.x.back()));
    const double variance = additive_.effect(column, basis.place(value)).variance;
    effect.std.push_back(sample_.y_unit * std::sqrt(additive_.noise_variance() * variance));
  }

  const double missing = basis.shares()[basis.nodes() - 1];
  double mean = missing > 0 ? missing * mean_at(std::nan("")) : 0;
  for (Index i = 0; i < sample_.size(); ++i) {
    const double value = sample_.point(i)[column];
    if (value < grid.front()) continue;
    const std::size_t k = std::upper_bound(grid.begin(), grid.end(), value) - grid.begin() - 1;
    const double rise = value == grid[k] ? 0
                                         : (effect.estimate[k + 1] - effect.estimate[k]) *
                                               ((value - grid[k]) / (grid[k + 1] - grid[k]));
    mean += (effect.estimate[k] + rise) / sample_.size();
  }
  for (double& value : effect.estimate) value -= mean;
  return effect;
}

// Jansen's formula: the index is E (f(x) - f(x'))² / (2 var f), where x' differs in that column.
std::vector<double> total_indices(const Fit& fit) {
  constexpr std::size_t kRows = 2048;
  const std::size_t width = fit.dimensions();
  const std::vector<double> points = some_points(fit, kRows, 0);
  const std::vector<double> others = some_points(fit, kRows, 1);
  const auto predict = [&](const std::vector<double>& x) {
    const std::vector<double> f = fit.predict(x);
    return Eigen::VectorXd(Eigen::Map<const Eigen::VectorXd>(f.data(), kRows));
  };
  const Eigen::VectorXd f = predict(points);
  const double spread = (f - predict(others)).stableNorm();
  std::vector<double> indices(width);
  for (std::size_t k = 0; k < width && spread > 0; ++k) {
    std::vector<double> mixed = points;
    for (std::size_t at = k; at < mixed.size(); at += width) mixed[at] = others[at];
    indices[k] = std::min(std::pow((f - predict(mixed)).stableNorm() / spread, 2), 1.0);
  }
  return indices;
}

Effect interaction(const Fit& fit, int first, const std::vector<double>& first_values, int second,
                   const std::vector<double>& second_values) {
  constexpr std::size_t kRows = 64;
  const std::size_t width = fit.dimensions();
  std::vector<double> points = some_points(fit, kRows, 0);
  Effect effect;
  for (const double a : first_values) {
    for (const double b : second_values) {
      for (std::size_t at = 0; at < points.size(); at += width) {
        points[at + first] = a;
        points[at + second] = b;
      }
      const std::vector<double> f = fit.predict(points);
      const auto [low, high] = fit.interval(points, 0.6827);
      effect.x.insert(effect.x.end(), {a, b});
      effect.estimate.push_back(std::reduce(f.begin(), f.end()) / kRows);
      effect.std.push_back(
          (std::reduce(high.begin(), high.end()) - std::reduce(low.begin(), low.end())) /
          (2 * kRows));
    }
  }
  Eigen::Map<Eigen::MatrixXd> grid(effect.estimate.data(), second_values.size(),
                                   first_values.size());
  grid.rowwise() -= Eigen::RowVectorXd(grid.colwise().mean());
  grid.colwise() -= Eigen::VectorXd(grid.rowwise().mean());
  return effect;
}

}  // namespace locbayes
