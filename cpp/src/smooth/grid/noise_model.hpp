// The noise of one series, as the stages of the fit need to know it.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "noise/law.hpp"
#include "smooth/grid/spectrum.hpp"
#include "smooth/grid/stages/boxes.hpp"

namespace locbayes::grid {

/// A cell is an outlier if it lies beyond the second highest or second lowest of its neighbours
/// by more than `sds` times the noise's sd plus `spreads` times the distance between those two.
struct OutlierRule {
  float sds = 0;
  float spreads = 0;
  /// 1 if the law forbids high readings, and -1 if low ones. On the other side it takes far more.
  float side = 0;
  /// Measures from the very highest and lowest neighbour, which spares the tips of sharp corners.
  bool only_alone = false;
  /// No reading nearer than this is an outlier.
  float least = 0;
  /// The lowest and highest reading, if broken cells are stuck at them. A cell with such a reading
  /// is compared with the middle of its neighbours.
  std::array<float, 2> stuck{std::numeric_limits<float>::quiet_NaN(),
                             std::numeric_limits<float>::quiet_NaN()};

  bool applies() const { return sds > 0; }
  bool has_stuck() const { return !std::isnan(stuck[0]) || !std::isnan(stuck[1]); }
};

/// A law, with the sample that it was made for.
struct SampledLaw {
  Sample sample;
  std::unique_ptr<Law> law;
};

/// The stages work in single precision on z = (y - centre) / unit, with weights (root /
/// root_unit)².
struct NoiseModel {
  double centre = 0;
  /// Negative for a ceiling under exponential noise, which so becomes a floor.
  double unit = 1;
  double root_unit = 1;

  BoxStatistic summary = BoxStatistic::kMean;
  /// In z at weight 1. Under kFloor and kCeiling it is that of a reading made unbiased.
  VarianceCurve variance{};
  /// Of f, in the units of y.
  Range range{};
  bool noiseless = false;
  /// Whether its scale came from the readings.
  bool is_estimated = false;
  /// Whether the noise is weaker than the texture in most places.
  bool is_faint = false;
  /// The noise that texture may hide, as a share of the variance that was found.
  float hidden = 0;
  /// Under kCeiling, half the least positive reading, in z.
  float faintest = 1e-7F;

  OutlierRule outliers{};
  /// Whether the noise has a long tail on one side, which belongs to the mean.
  bool evens_tails = false;
  /// If the noise's scale varies with the place, the least and the most by which it is multiplied.
  std::array<float, 2> local_scale{1, 1};
  /// Unless the noise is white.
  std::optional<Spectrum> spectrum{};
  /// How far the picture's floor was taken for noise, from 0 to 1.
  double floor_share = 0;
  /// About how skewed the noise is at the usual level.
  double usual_skewness = 0;
  /// Under Student's law, its degrees of freedom. z is then in units of its scale.
  float df = 0;
  /// Under any other law that is known only by its values.
  std::shared_ptr<const SampledLaw> general{};

  /// The law's own variance, in z at weight 1.
  Variance reported{};
  /// Without any parameter that was given for each cell.
  Noise parameters{};
  NoiseFindings findings{};

  /// The square root of a cell's weight in the stages, given that of the caller's. Where weights
  /// leave a part of the variance undivided, it is right for a reading of the usual size.
  double relative_root(double root) const {
    const double relative = root / root_unit;
    if (reported.overdispersion == 0) return relative;
    return std::sqrt(reported(1) / reported(1, relative * relative));
  }
  bool varies_with_place() const { return local_scale[0] < local_scale[1]; }
  /// Whether the mean of readings says all that they know of f.
  bool is_mean() const { return summary == BoxStatistic::kMean && df == 0 && !general; }
  /// Whether this reading marks a cell that has none.
  bool is_code(double y) const {
    return std::find(findings.codes.begin(), findings.codes.end(), y) != findings.codes.end();
  }
  float to_z(double y) const {
    return static_cast<float>(
        simd::clamp<double>((y - centre) / unit, -kLargestReading, kLargestReading));
  }
};

/// Channels on their steady scales, turned so that their detail is uncorrelated.
struct Components {
  /// An orthogonal matrix, with a row for each component, from the strongest on.
  std::vector<float> loadings;
  /// Of each. It is Gaussian, with the sd `unit`.
  std::vector<NoiseModel> noise;
};

}  // namespace locbayes::grid
