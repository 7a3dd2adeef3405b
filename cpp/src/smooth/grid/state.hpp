// What stands behind a `Denoised`.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "locbayes/denoise.hpp"
#include "smooth/grid/sheets.hpp"

namespace locbayes {

struct NoiseSurvey {
  grid::SheetSurvey pictures;
  /// For curves. Empty for a series with no observed cell, and where the noise varies along the
  /// curve, and so is a local matter.
  std::vector<std::optional<Noise>> laws;
};

class Denoised::GridState {
 public:
  GridState(grid::Layout layout, int threads)
      : layout(std::move(layout)),
        threads(threads),
        estimate(grid::cells_in(this->layout.shape())) {}
  virtual ~GridState() = default;

  virtual std::vector<double> std() const = 0;
  virtual std::vector<double> bandwidth() const = 0;
  virtual std::vector<double> noise_sd() const = 0;
  virtual Interval interval(double level) const = 0;
  virtual Noise noise(std::size_t series) const = 0;
  virtual NoiseFindings findings(std::size_t series) const = 0;
  virtual bool is_regressed() const = 0;
  virtual Fit series_fit(std::size_t series) const = 0;

  grid::Layout layout;
  int threads;
  Buffer<double> estimate;
  Range range;
};

namespace grid {

/// Tilings on two axes or more.
std::shared_ptr<const Denoised::GridState> fit_pictures(const GridView& array,
                                                        const DenoiseOptions& options,
                                                        const Layout& layout, int threads);

/// What `NoiseSurvey::laws` holds.
std::vector<std::optional<Noise>> steady_laws(const GridView& array, const DenoiseOptions& options,
                                              const Layout& layout, int threads);

/// `regress` on each series.
std::shared_ptr<const Denoised::GridState> regress_each(const GridView& array,
                                                        const DenoiseOptions& options,
                                                        const Layout& layout, int threads);

}  // namespace grid
}  // namespace locbayes
