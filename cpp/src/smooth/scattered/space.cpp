#include "smooth/scattered/space.hpp"

#include <algorithm>
#include <cmath>

#include "support/parallel.hpp"
#include "support/simd.hpp"

namespace locbayes::scattered {
namespace {

// Sorted values of the column: its two ends, and rows at a step that no lattice resonates with
std::vector<double> some_values(const Sample& sample, int column) {
  constexpr Index kEnough = 256;
  std::vector<double> values{sample.lowest(column), sample.highest(column)};
  for (Index k = 0; k < std::min(sample.size(), kEnough); ++k) {
    const double place = std::fmod(k * 0.6180339887498949, 1.0);
    const auto row = sample.size() <= kEnough ? k : static_cast<Index>(place * sample.size());
    values.push_back(sample.point(row)[column]);
  }
  std::sort(values.begin(), values.end());
  return values;
}

bool repeats(const Axis& axis, const Axis& other, const Sample& sample) {
  for (Index i = 0; i < sample.size(); ++i) {
    const double* x = sample.point(i);
    if (std::abs(axis(x[axis.column()]) - other(x[other.column()])) > 1e-12) return false;
  }
  return true;
}

}  // namespace

PointSet PointSet::thinned(std::size_t step) const {
  PointSet some(axes, coordinates, (count + step - 1) / step);
  for (int k = 0; k < coordinates; ++k) {
    for (std::size_t i = 0; i < some.count; ++i) some.at[k][i] = at[k][i * step];
  }
  return some;
}

// Of some knees and origins, this takes the pair that spreads the distinct values most evenly: the
// one whose Jacobian makes them likeliest under a uniform law.
Axis::Axis(const Sample& sample, int column) : column_(column) {
  std::vector<double> values = some_values(sample, column);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  levels_ = std::min(static_cast<int>(values.size()), kManyLevels);
  const double lowest = origin_ = values.front();
  const double highest = values.back();
  span(lowest, highest);
  const auto at = [&](double p) { return values[static_cast<std::size_t>(p * values.size())]; };
  constexpr double kLongTails = 3.2;  // a million normal points span 3.7 times their middle 80%
  const double middle = at(0.5);
  const bool lopsided = 8 * std::min(middle - lowest, highest - middle) < highest - lowest;
  if (levels_ < 8 || (!lopsided && highest - lowest < kLongTails * (at(0.9) - at(0.1)))) return;

  const auto evenness = [&](const Axis& axis) {
    double sum = 0;
    for (int k = 0; k < 32; ++k) sum -= std::log(axis.unit_at(at((k + 0.5) / 32))) / 32;
    return sum;
  };
  constexpr double kWorthWarping = 0.5;
  double best = evenness(*this) + kWorthWarping;
  Axis trial = *this;
  for (const double origin : {lowest, middle, highest}) {
    for (const double p : {0.03, 0.1, 0.25, 0.75, 0.9, 0.97}) {
      trial.origin_ = origin;
      trial.knee_ = std::abs(at(p) - origin);
      if (!(trial.knee_ > 1e-100 * (highest - lowest))) continue;
      trial.span(lowest, highest);
      if (const double score = evenness(trial); score > best) {
        best = score;
        *this = trial;
      }
    }
  }
}

Axis Axis::straightened(const Sample& sample) const {
  Axis straight = *this;
  straight.knee_ = 0;
  straight.span(sample.lowest(column_), sample.highest(column_));
  return straight;
}

double Axis::warp(double x) const {
  return knee_ > 0 ? std::asinh((x - origin_) / knee_) : x - origin_;
}

void Axis::span(double lowest, double highest) {
  middle_ = warp(lowest) / 2 + warp(highest) / 2;
  stretch_ = highest > lowest ? 2 / (warp(highest) - warp(lowest)) : 0;
}

double Axis::unit_at(double x) const {
  return (knee_ > 0 ? std::hypot(knee_, x - origin_) : 1) / stretch_;
}

Space::Space(const Sample& sample) : columns_(sample.dimensions) {
  for (const int column : sample.column_order) {
    columns_[column].span = sample.highest(column) - sample.lowest(column);
    const Axis axis(sample, column);
    const auto is_repeated = [&](const Axis& other) { return repeats(axis, other, sample); };
    if (axis.levels() == 1 || std::any_of(coordinates_.begin(), coordinates_.end(), is_repeated))
      continue;
    columns_[column].axis = static_cast<int>(coordinates_.size());
    coordinates_.push_back(axis);
  }
  axes_ = std::max<std::size_t>(coordinates_.size(), 2);
  coordinates_.resize(axes_);
  for (std::size_t k = 0; k < axes_; ++k) {
    if (coordinates_[k].warps()) coordinates_.push_back(coordinates_[k].straightened(sample));
  }
}

double Space::width(std::size_t column, double x, const double* log_widths) const {
  const auto [span, axis] = columns_[column];
  if (axis < 0) return span;
  return std::min(span, simd::exp(log_widths[axis]) * coordinates_[axis].unit_at(x));
}

PointSet Space::map(Values x) const {
  PointSet locations(static_cast<int>(axes_), static_cast<int>(coordinates_.size()),
                     x.size() / columns());
  for (int k = 0; k < locations.coordinates; ++k) {
    checkpoint();
    const Axis& axis = coordinates_[k];
    if (axis.levels() == 1) continue;
    for (std::size_t i = 0; i < locations.count; ++i) {
      locations.at[k][i] = axis(x[i * columns() + axis.column()]);
    }
  }
  return locations;
}

}  // namespace locbayes::scattered
