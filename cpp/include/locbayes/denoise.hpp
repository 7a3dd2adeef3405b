// Recovers a picture, a volume or a stack of series from noisy readings on a regular grid.
// Bad input throws std::invalid_argument.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "locbayes/regress.hpp"

namespace locbayes {

/// Tilings smooths along at most so many axes at once.
constexpr std::size_t kMaxGridAxes = 6;

/// A view of an array of any dimension, which it does not own.
struct GridView {
  using Pointer = std::variant<const double*, const float*, const std::uint8_t*, const std::int8_t*,
                               const std::uint16_t*, const std::int16_t*, const std::uint32_t*,
                               const std::int32_t*, const std::uint64_t*, const std::int64_t*>;
  Pointer data{};
  std::vector<std::ptrdiff_t> shape{};
  /// In elements, of any sign. Empty for contiguous rows, with the last axis running fastest.
  std::vector<std::ptrdiff_t> strides{};
};

/// The noise of each series of an array, as `survey_noise` finds it.
struct NoiseSurvey;

struct DenoiseOptions {
  /// A parameter with one value for each cell lists them row by row.
  Noise noise{};
  Method method{};
  /// The axes to smooth along, or if empty all but `channel_axis`. The others count series, each
  /// with its own noise. If the first or the last of three axes has 3 or 4 cells, as colour does,
  /// one of the two must be given.
  std::vector<int> axes{};
  /// Relative precisions, in the array's shape. Weight w divides an additive law's scale by √w.
  std::optional<GridView> weights{};
  /// Not 0 where a cell was not observed.
  std::optional<GridView> mask{};
  /// 0 uses every core that the process may use. The result does not depend on it.
  int threads = 0;
  /// For a piece of a larger array: the noise of the whole, in place of the piece's own.
  std::shared_ptr<const NoiseSurvey> survey{};
  /// The series along this axis are the channels of one picture, and Tilings fits them together.
  /// With the axes {0, 1}, a third and last axis of 3 or 4 cells is taken for it.
  std::optional<int> channel_axis{};
};

/// A fitted grid. It is immutable, cheap to copy, and safe to use from several threads. Results
/// for each cell come row by row. Series are numbered row by row over the axes not smoothed.
class Denoised {
 public:
  class GridState;
  explicit Denoised(std::shared_ptr<const GridState> state);

  /// f at each cell. The view lives as long as any copy of this.
  Values estimate() const;
  /// The posterior standard deviation of f.
  std::vector<double> std() const;
  /// The side of the window, in cells: the geometric mean over the smoothed axes.
  std::vector<double> bandwidth() const;
  /// The standard deviation of the noise.
  std::vector<double> noise_sd() const;
  /// The central posterior interval of f.
  Interval interval(double level = 0.95) const;

  std::size_t series_count() const;
  /// The law of a series, with every parameter filled in.
  Noise noise(std::size_t series = 0) const;
  /// What else was found in its noise. Outliers are numbered row by row within the series.
  NoiseFindings findings(std::size_t series = 0) const;

  /// The lowest and the highest f that the law allows, to which a picture's intervals are cut.
  std::pair<double, double> limits() const;

  /// Whether each series went through `regress`, with the cells' coordinates as x. That is so along
  /// one axis, and under every method but Tilings.
  bool is_regressed() const;
  /// If so, the fit of a series.
  Fit series_fit(std::size_t series = 0) const;

 private:
  std::shared_ptr<const GridState> state_;
};

/// NaN marks a cell that was not observed: like one that is masked or has weight 0, it is filled
/// in.
Denoised denoise(const GridView& array, const DenoiseOptions& options = {});

/// Counted from 0.
struct GridAxes {
  /// Rising.
  std::vector<int> smoothed;
  std::optional<int> channel;
};

/// What `denoise` makes of `DenoiseOptions::axes` and `channel_axis`.
GridAxes resolve_axes(const std::vector<std::ptrdiff_t>& shape, std::vector<int> axes,
                      std::optional<int> channel_axis);
/// The same without a `channel_axis`.
std::vector<int> smoothed_axes(const std::vector<std::ptrdiff_t>& shape, std::vector<int> axes);

// An array too large for memory can be denoised in overlapping pieces, under Tilings.
// Gather its `survey_cells`, pass them to `survey_noise`, and give each piece that
// survey and an `overlap` with its neighbours.

/// For each of the smoothed axes, of these extents, the indices from which the noise is estimated.
std::vector<std::vector<std::ptrdiff_t>> survey_cells(const std::vector<std::ptrdiff_t>& extents);

std::shared_ptr<const NoiseSurvey> survey_noise(const GridView& array,
                                                const DenoiseOptions& options = {});

/// The cells beyond which a reading has no say worth counting, when smoothing along two axes or
/// more. A curve's windows have no limit.
std::ptrdiff_t overlap(std::size_t axes);

}  // namespace locbayes
