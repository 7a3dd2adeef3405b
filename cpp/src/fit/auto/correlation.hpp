// Noise in which each reading holds φ times the last one's: AR(1).
#pragma once

#include "data/series.hpp"
#include "fit/auto/residuals.hpp"

namespace locbayes::recognise {

/// A mean of many such readings has this many times the variance that independent ones would give.
inline double long_run_factor(double phi) { return (1 + phi) / (1 - phi); }

/// The variance of a bend at lag k is 6 - 8φ^k + 2φ^2k times the noise's. This is its share of
/// the 6.
double bend_share(double phi, int lag);

/// What the data alone say of φ.
struct BendCorrelation {
  /// 0 unless it is strong and clear. A fit that ignored such a φ would follow the noise, and leave
  /// no trace of it in the residuals.
  double suspected = 0;
  /// The most that they allow.
  double most = 0.3;
};

BendCorrelation correlation_of_bends(const Series& series);

/// Whether a fit that took the noise for independent runs calmly over much of the series, and
/// leaves it uncorrelated there. Then whatever else moves the readings is detail.
bool has_white_stretches(const Residuals& residuals);

/// Whether neighbouring residuals are clearly alike, as under a misfit or correlated noise.
bool is_smooth(const Residuals& residuals);

/// φ from the residuals of a fit that has taken up the share `taken` of the noise's variance, or 0
/// unless it is clear. A cycle that the fit has missed is no noise, and gives 0.
double correlation_of_residuals(const Residuals& residuals, double taken, double most);

}  // namespace locbayes::recognise
