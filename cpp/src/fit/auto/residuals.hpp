#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "data/series.hpp"
#include "noise/law.hpp"
#include "noise/sample_moments.hpp"
#include "support/buffer.hpp"

namespace locbayes::recognise {

struct SizeModel {
  /// The noise's standard deviation at weight 1, which `local` multiplies unless it is empty.
  double sd;
  std::vector<double> local;
  /// No standard deviation is below this.
  double least;

  double at(std::size_t place) const { return local.empty() ? sd : sd * local[place]; }
};

/// What a fit leaves, at each place of a series.
struct Residuals {
  /// y - f, in standard deviations of the noise there
  Buffer<double> z;
  /// The variance of f, as a share of the variance that the fit assumed for the reading
  Buffer<float> leverage;
  /// 1 for a reading that is set aside
  Buffer<std::uint8_t> aside;

  std::size_t size() const { return z.size(); }
  /// Whether the fit is steady enough there for the residual to show the noise.
  bool calm(std::size_t place) const { return aside[place] == 0 && leverage[place] < 0.3; }
};

/// The fit at a place, from its residual. It is lost in rounding where the reading is enormous.
inline double fit_at(const Series& series, const Residuals& residuals, const SizeModel& size,
                     std::size_t place) {
  return series.y[place] - residuals.z[place] * size.at(place) / std::sqrt(series.weight_at(place));
}

/// A few thousand of the residuals at the places that `keep` accepts, evenly spread.
template <class Keep>
std::vector<double> some_residuals(const Residuals& residuals, Keep keep) {
  const std::size_t stride = stride_for(residuals.size());
  std::vector<double> z(residuals.size() / stride + 1);
  std::size_t kept = 0;
  for (std::size_t i = 0; i < residuals.size(); i += stride) {
    z[kept] = residuals.z[i];
    kept += keep(i) ? 1 : 0;
  }
  z.resize(kept);
  return z;
}

/// Of the residuals that are not set aside.
inline double skewness(const Residuals& residuals) {
  const auto counts = [&](std::size_t place) { return residuals.aside[place] == 0; };
  return sample_moments(some_residuals(residuals, counts)).skewness;
}

inline std::vector<double> calm_residuals(const Residuals& residuals) {
  return some_residuals(residuals, [&](std::size_t place) { return residuals.calm(place); });
}

/// Calls `visit(first, last)` on a few thousand places, in runs that are evenly spread.
template <class Visit>
void in_runs(std::size_t places, Visit visit) {
  constexpr std::size_t kRuns = 32;
  constexpr std::size_t kLength = 256;
  if (places <= kRuns * kLength) return visit(std::size_t{0}, places);
  for (std::size_t run = 0; run < kRuns; ++run) {
    const std::size_t first = (places - kLength) / (kRuns - 1) * run;
    visit(first, first + kLength);
  }
}

}  // namespace locbayes::recognise
