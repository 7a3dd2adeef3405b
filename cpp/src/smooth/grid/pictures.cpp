// Takes each series through the stages, one overlapping block at a time, so that the memory needed
// does not grow with the array.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <mutex>
#include <utility>

#include "smooth/check_tilings.hpp"
#include "smooth/grid/factors.hpp"
#include "smooth/grid/holes.hpp"
#include "smooth/grid/screening.hpp"
#include "smooth/grid/stages/block.hpp"
#include "smooth/grid/state.hpp"
#include "smooth/grid/survey/survey.hpp"
#include "support/normal.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"

namespace locbayes::grid {
namespace {

// A block takes about 100 bytes a cell. A volume's margins ask for larger ones.
constexpr Offset kPictureBlock = 800'000;
constexpr Offset kVolumeBlock = 2'400'000;
// Several series of fewer cells than this take a thread each. Larger ones share them all.
constexpr Offset kSmallSeries = 150'000;
// A window's side is kept as so many steps to each doubling.
constexpr float kSideSteps = 16;
constexpr double kUnset = std::numeric_limits<double>::quiet_NaN();

// Beyond this, in standard deviations of the noise, a float no longer resolves the noise.
bool is_resolved(double z, double weight, const NoiseModel& noise) {
  constexpr double kMost = kLargestReading / 2;
  return std::abs(z) < kMost &&
         z * z * weight < kMost * kMost * noise.variance(static_cast<float>(z));
}

struct CellReading {
  double y;
  // The square root of its weight, over the usual one
  double root;
  bool observed;
};

// Under a law with sharp edges, a reading rules out some values of f at its own cell.
double allowed(double f, const CellReading& reading, const NoiseModel& model) {
  const auto [y, root, observed] = reading;
  if (model.summary == BoxStatistic::kMean || !observed) return f;
  if (model.summary == BoxStatistic::kBand)
    return std::clamp(f, y - model.unit / root, y + model.unit / root);
  return model.summary == BoxStatistic::kFloor && model.unit > 0 ? std::min(f, y) : std::max(f, y);
}

class Pictures : public Denoised::GridState {
 public:
  Pictures(const GridView& array, const DenoiseOptions& options, const Layout& layout, int threads)
      : GridState(layout, threads),
        variance_(estimate.size()),
        side_(estimate.size()),
        models_(layout.series_count()) {
    if (const RowRules rules = rules_of(options.noise); rules.has_row_parameter()) {
      parameter_ = *rules.parameter;
    }
    require(!options.survey || options.survey->series.size() == models_.size(),
            "survey is of another number of series or axes than the array has");
    const bool small = cells_in(layout.extents()) < kSmallSeries && models_.size() > 1;
    const auto for_series = [&](const auto& job) {
      parallel_for(models_.size(), small ? threads : 1, [&](std::size_t series) {
        job(Source(array, options, layout, series), series, small ? 1 : threads);
      });
    };
    for_series([&](const Source& source, std::size_t series, int share) {
      std::optional<NoiseModel> model;
      if (options.survey) model = options.survey->series[series];
      if (!model) model = survey(source, options.noise, share);
      if (!model) layout.refuse_unobserved(series);
      models_[series] = std::move(*model);
    });
    range = models_[0].range;
    for (const NoiseModel& model : models_)
      range = {std::min(range.low, model.range.low), std::max(range.high, model.range.high)};
    if (options.weights || !parameter_.empty() ||
        std::any_of(models_.begin(), models_.end(), std::mem_fn(&NoiseModel::varies_with_place)))
      scale_ = Factors(estimate.size());
    for_series([&](const Source& source, std::size_t series, int share) {
      fit(source, std::get<Tilings>(options.method), models_[series], share);
    });
  }

  std::vector<double> std() const override {
    return tabulate([&](const NoiseModel& model, Offset i) { return sd_at(model, i); });
  }

  std::vector<double> bandwidth() const override {
    return tabulate(
        [&](const NoiseModel&, Offset i) { return simd::exp(kLog2 / kSideSteps * side_[i]); });
  }

  std::vector<double> noise_sd() const override {
    return tabulate([&](const NoiseModel& model, Offset i) { return noise_sd_at(model, i); });
  }

  Interval interval(double level) const override {
    const double z = normal::quantile((1 + level) / 2);
    const auto end = [&](double sds) {
      return tabulate([&](const NoiseModel& model, Offset i) {
        return std::clamp(estimate[i] + sds * sd_at(model, i), range.low, range.high);
      });
    };
    return {end(-z), end(z)};
  }

  Noise noise(std::size_t series) const override {
    const NoiseModel& model = models_[series];
    if (parameter_.empty() && model.findings.size_ratio == 1) return model.parameters;
    std::vector<double> values;
    layout.for_cells(series, [&](std::size_t, Offset i) {
      values.push_back(parameter_.empty() ? noise_sd_at(model, i) : parameter_[i]);
    });
    if (parameter_.empty()) return noise::Gaussian{std::nullopt, std::move(values)};
    return with_row_parameter(model.parameters, std::move(values));
  }

  NoiseFindings findings(std::size_t series) const override { return models_[series].findings; }
  bool is_regressed() const override { return false; }
  Fit series_fit(std::size_t /*series*/) const override {
    refuse("Tilings on two axes or more has results at the cells only");
  }

 private:
  double sd_at(const NoiseModel& model, Offset i) const {
    return std::abs(model.unit) * std::sqrt(unpack(variance_[i]));
  }

  double noise_sd_at(const NoiseModel& model, Offset i) const {
    const double least = model.findings.size_ratio > 1 ? model.variance.least : 0;
    const double z = std::clamp((estimate[i] - model.centre) / model.unit, -1e150, 1e150);
    const double variance = std::max(model.reported(z), least);
    const double factor = scale_.empty() ? 1 : scale_[i];
    return std::abs(model.unit) * std::sqrt(variance) * factor;
  }

  template <class Of>
  std::vector<double> tabulate(const Of& of) const {
    std::vector<double> values(estimate.size());
    for (std::size_t series = 0; series < models_.size(); ++series) {
      layout.for_cells(series, [&](std::size_t k, Offset i) {
        if (k % 65'536 == 0) checkpoint();
        values[i] = of(models_[series], i);
      });
    }
    return values;
  }

  void fit(const Source& source, const Tilings& method, NoiseModel& model, int share) {
    const MultiIndex& shape = source.shape();
    std::atomic<bool> holes = false;
    {
      const StagePlan plan = plan_for(shape, model, method);
      const MultiIndex margin(shape.size(), block_margin(shape.size()));
      const Partition blocks(shape, margin, shape.size() == 2 ? kPictureBlock : kVolumeBlock,
                             Partition::kInside);
      Workspace workspace(share);
      parallel_for(blocks.size(), 1, [&](std::size_t index) {
        const Region core = blocks[index];
        fit_region(source, core, core.widened(margin, shape), plan, model, workspace, holes);
      });
    }
    std::sort(model.findings.outliers.begin(), model.findings.outliers.end());
    if (!holes) return;
    fill_holes({shape, source.place(), estimate.data(), variance_.data(), model.unit},
               std::clamp(model.centre, model.range.low, model.range.high));
  }

  void fit_region(const Source& source, const Region& core, const Region& region,
                  const StagePlan& plan, NoiseModel& model, Workspace& workspace,
                  std::atomic<bool>& holes) {
    workspace.set_shape(region.size);
    Screened block = read_block(source, region, model, workspace);
    BoxAverage fit;
    if (!model.noiseless) fit = fit_block(std::move(block.readings), model, plan, workspace);

    const Layout::Placement place = place_in(region);
    const MultiIndex steps = steps_of(source.shape());
    std::mutex mutex;
    read_rows(source, core, workspace.threads(),
              [&](const MultiIndex& cell, const auto& y, const auto& root) {
                const Offset first = place(cell);
                Offset out = source.place()(cell);
                for (std::size_t k = 0; k < y.size(); ++k, out += source.place().steps.back()) {
                  const std::size_t i = first + k;
                  const bool outlier =
                      root[k] > 0 && !block.outlier.empty() && block.outlier[i] != 0;
                  const CellReading reading{y[k], root[k] > 0 ? model.relative_root(root[k]) : 1,
                                            root[k] > 0 && !outlier};
                  if (!scale_.empty())
                    scale_.set(out, (block.scale.empty() ? 1 : block.scale[i]) / reading.root);
                  if (outlier) {
                    const std::lock_guard lock(mutex);
                    model.findings.outliers.push_back(dot(cell, steps) + k);
                  }
                  if (!model.noiseless && fit.variance[i] < kUnknown &&
                      is_resolved(fit.mean[i], reading.root * reading.root, model)) {
                    keep_fit(fit, i, reading, model, steps.size(), out);
                  } else {
                    keep_reading(reading, model, out);
                    if (!reading.observed) holes = true;
                  }
                }
              });
  }

  void keep_fit(const BoxAverage& fit, std::size_t i, const CellReading& reading,
                const NoiseModel& model, std::size_t axes, Offset out) {
    const double f = model.centre + model.unit * fit.mean[i];
    estimate[out] = std::clamp(allowed(f, reading, model), model.range.low, model.range.high);
    variance_[out] = pack(fit.variance[i]);
    side_[out] = static_cast<std::uint8_t>(
        simd::clamp(fit.doublings[i] * (kSideSteps / axes) + 0.5F, 0.0F, 255.0F));
  }

  // Where there is no fit, the reading stands for itself or the cell lies in a hole.
  void keep_reading(const CellReading& reading, const NoiseModel& model, Offset out) {
    estimate[out] = reading.observed ? reading.y : kUnset;
    const double z = simd::clamp<double>((reading.y - model.centre) / model.unit, -kLargestReading,
                                         kLargestReading);
    const double variance = model.variance(static_cast<float>(z)) / (reading.root * reading.root);
    variance_[out] = model.noiseless ? 0 : pack(std::min<double>(variance, kUnknown));
    side_[out] = reading.observed ? 0 : 4 * kSideSteps;
  }

  Buffer<std::uint16_t> variance_;
  Buffer<std::uint8_t> side_;
  // The factor on the noise's sd, from the caller's precisions and from the place. It is empty if
  // that is 1 everywhere.
  Factors scale_;
  // The caller's sd, exposure or trials, if each cell has its own
  std::vector<double> parameter_;
  std::vector<NoiseModel> models_;
};

}  // namespace

std::shared_ptr<const Denoised::GridState> fit_pictures(const GridView& array,
                                                        const DenoiseOptions& options,
                                                        const Layout& layout, int threads) {
  check_tilings(std::get<Tilings>(options.method), /*is_curve=*/false);
  return std::make_shared<const Pictures>(array, options, layout, threads);
}

}  // namespace locbayes::grid
