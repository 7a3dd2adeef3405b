#include "local/posterior/general/row_likelihoods.hpp"

#include <algorithm>
#include <cmath>

#include "local/posterior/general/support.hpp"
#include "support/require.hpp"

namespace locbayes {

RowLikelihoods::RowLikelihoods(const Sample& sample, const std::vector<Index>& rows, const Law& law,
                               double m)
    : law_(law),
      form_(law.likelihood()),
      temper_(1 / m),
      scale_(law.scale()),
      y_(rows.size()),
      weight_(sample.weight.size()) {
  if (!curved()) offset_ = std::clamp(0.0, sample.lowest_y, sample.highest_y);
  constexpr double kWidestRatio = 1e-40;
  double lowest = law.lowest_reading();
  // A rare reading far below all others may be raised, which keeps the powers of 1/f in range.
  if (lowest > 0 && lowest < kWidestRatio * sample.highest_y) {
    lowest = kWidestRatio * sample.highest_y;
    const auto slight = std::count_if(sample.y.begin(), sample.y.end(),
                                      [&](double y) { return y > 0 && y < lowest; });
    require(4 * slight < sample.size(),
            "y spans more than 40 orders of magnitude, too many for this ",
            "method under this law: remove the wild readings, or fit the logarithm of y");
  }
  for (std::size_t i = 0; i < rows.size(); ++i)
    y_[i] = std::max(sample.y[rows[i]], lowest) - offset_;
  for (std::size_t i = 0; i < weight_.size(); ++i) weight_[i] = sample.weight[rows[i]];
  if (form_ == Likelihood::kGeneral) {
    curved_ = part_by_values(law, temper_, y_, weight_.empty());
  } else if (curved()) {
    curved_ = log_linear_part(law, temper_);
  }
  set_limits();
  const Variance variance = law.variance();
  proportional_ =
      form_ == Likelihood::kCeiling || (form_ == Likelihood::kFamily && variance.linear == 0);
  if (form_ == Likelihood::kCeiling) {
    falls_as_ = temper_;
  } else if (form_ == Likelihood::kFamily && variance.square > 0) {
    // Far above a reading, ℓ′ = (y - f) / V(f) tends to -1 / V₂ f.
    falls_as_ = temper_ / variance.square;
  } else if (form_ == Likelihood::kGeneral && has_floors() && !has_ceilings()) {
    falls_as_ = temper_ * find_tail_power(law, y_[y_.size() / 2]);
  }
}

double RowLikelihoods::default_bound(Span<const Index> places) const {
  Readings readings;
  read(places, readings);
  Buffer<double> storage;
  double highest = 0;
  for (const double f : law_.likeliest(readings.y, storage))
    highest = std::max(highest, std::abs(f));
  // A reading of 0 leaves room for about one event, which is V₁, or else for the noise's scale.
  const double room = form_ == Likelihood::kGeneral ? scale_ : law_.variance().linear;
  return 10 * (highest + room);
}

void RowLikelihoods::set_limits() {
  if (form_ == Likelihood::kGeneral) return find_support(law_, y_, weight_, floor_, ceiling_);
  const Range range = law_.range();
  if (form_ == Likelihood::kFamily) {
    floor_.assign(y_.size(), range.low);
    if (range.high < kInfinity) ceiling_.assign(y_.size(), range.high);
  } else if (form_ == Likelihood::kBand) {
    floor_ = ceiling_ = y_;
    for (Index i = 0; i < static_cast<Index>(y_.size()); ++i) {
      floor_[i] -= scale_ / std::sqrt(weight(i));
      ceiling_[i] += scale_ / std::sqrt(weight(i));
    }
  } else if (law_.side() != 0) {
    (law_.side() < 0 ? floor_ : ceiling_) = y_;
  }
}

void RowLikelihoods::write_series(Span<const Index> places, RowSeries& rows) const {
  const bool edge = form_ == Likelihood::kEdge;
  rows.assign(places, form_ == Likelihood::kBand ? 0 : (edge ? 1 : 2));
  const double rate = temper_ / scale_ * (edge ? law_.side() : 1 / scale_);
  for (std::size_t i = 0; i < places.size() && rows.order > 0; ++i) {
    const double own = rate * (edge ? std::sqrt(weight(places[i])) : weight(places[i]));
    rows.derivatives[0][i] = edge ? own : own * y_[places[i]];
    if (!edge) rows.derivatives[1][i] = -own;
  }
}

void RowLikelihoods::read(Span<const Index> places, Readings& readings) const {
  resize_column(readings.y, places.size());
  resize_column(readings.weight, places.size());
  for (std::size_t i = 0; i < places.size(); ++i) {
    readings.y[i] = y_[places[i]];
    readings.weight[i] = weight(places[i]);
  }
}

void RowLikelihoods::confine(Span<const Index> places, const double* f, double* sd) const {
  const std::size_t count = places.size();
  for (std::size_t i = 0; i < count && has_floors(); ++i) {
    sd[i] = simd::min(sd[i], (f[i] - floor(places[i])) / 3);
  }
  for (std::size_t i = 0; i < count && has_ceilings(); ++i) {
    sd[i] = simd::min(sd[i], (ceiling(places[i]) - f[i]) / 3);
  }
  const double least = 1e-12 * scale_;
  for (std::size_t i = 0; i < count; ++i) sd[i] = simd::max(sd[i], 2e-15 * std::abs(f[i]) + least);
}

}  // namespace locbayes
