#include "locbayes/denoise.hpp"

#include <algorithm>
#include <utility>

#include "smooth/grid/stages/plan.hpp"
#include "smooth/grid/state.hpp"
#include "smooth/grid/survey/patches.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"
#include "support/thread_pool.hpp"

namespace locbayes {
namespace {

std::size_t long_axes(const grid::MultiIndex& extents) {
  const std::size_t count = extents.size() - std::count(extents.begin(), extents.end(), 1);
  require(count <= kMaxGridAxes, "denoise smooths along at most ", kMaxGridAxes,
          " axes at once, got ", count, ": name fewer in axes");
  return count;
}

void refuse_quantile(const Noise& noise) {
  require(
      !std::holds_alternative<noise::Quantile>(noise),
      "noise cannot be Quantile on a picture or a volume: give the cells' coordinates to regress");
}

void require_series(std::size_t series, std::size_t count) {
  require(series < count, "series must be below ", count, ", got ", series);
}

}  // namespace

Denoised denoise(const GridView& array, const DenoiseOptions& options) {
  grid::check_shapes(array, options);
  const grid::Layout layout(array.shape, options);
  const bool picture =
      long_axes(layout.extents()) >= 2 && std::holds_alternative<Tilings>(options.method);
  if (picture) refuse_quantile(options.noise);
  const auto fit = picture ? grid::fit_pictures : grid::regress_each;
  const ThreadPool pool;
  return Denoised(fit(array, options, layout, resolve_threads(options.threads)));
}

std::vector<std::vector<std::ptrdiff_t>> survey_cells(const std::vector<std::ptrdiff_t>& extents) {
  if (long_axes(extents) >= 2) return grid::surveyed_indices(extents);
  // A curve's noise comes from stretches spread evenly along it.
  constexpr std::ptrdiff_t kStretches = 16;
  constexpr std::ptrdiff_t kStretch = 4096;
  std::vector<grid::MultiIndex> cells(extents.size());
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const std::ptrdiff_t kept = std::min(extents[axis], kStretches * kStretch);
    for (std::ptrdiff_t k = 0; k < kept; ++k) {
      cells[axis].push_back(k + (extents[axis] - kept) * (k / kStretch) / (kStretches - 1));
    }
  }
  return cells;
}

std::shared_ptr<const NoiseSurvey> survey_noise(const GridView& array,
                                                const DenoiseOptions& options) {
  grid::check_shapes(array, options);
  const grid::Layout layout(array.shape, options);
  auto found = std::make_shared<NoiseSurvey>();
  if (long_axes(layout.extents()) < 2) {
    found->laws = grid::steady_laws(array, options, layout, resolve_threads(options.threads));
    return found;
  }
  refuse_quantile(options.noise);
  found->pictures =
      grid::divide_by_series(array, options, layout, resolve_threads(options.threads)).survey;
  return found;
}

std::ptrdiff_t overlap(std::size_t axes) { return grid::block_margin(axes); }

Denoised::Denoised(std::shared_ptr<const GridState> state) : state_(std::move(state)) {}

Values Denoised::estimate() const { return state_->estimate; }
std::vector<double> Denoised::std() const { return state_->std(); }
std::vector<double> Denoised::bandwidth() const { return state_->bandwidth(); }
std::vector<double> Denoised::noise_sd() const { return state_->noise_sd(); }
std::size_t Denoised::series_count() const { return state_->layout.series_count(); }
std::pair<double, double> Denoised::limits() const {
  return {state_->range.low, state_->range.high};
}
bool Denoised::is_regressed() const { return state_->is_regressed(); }

Interval Denoised::interval(double level) const {
  require_level(level);
  return state_->interval(level);
}

Noise Denoised::noise(std::size_t series) const {
  require_series(series, series_count());
  return state_->noise(series);
}

NoiseFindings Denoised::findings(std::size_t series) const {
  require_series(series, series_count());
  return state_->findings(series);
}

Fit Denoised::series_fit(std::size_t series) const {
  require_series(series, series_count());
  return state_->series_fit(series);
}

}  // namespace locbayes
