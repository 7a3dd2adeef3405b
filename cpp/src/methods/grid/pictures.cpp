// Takes each series through the stages, one overlapping block at a time, so that the memory needed
// does not grow with the array.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <utility>

#include "methods/grid/block.hpp"
#include "methods/grid/holes.hpp"
#include "methods/grid/screening.hpp"
#include "methods/grid/state.hpp"
#include "methods/grid/survey.hpp"
#include "support/normal.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"

namespace locbayes::grid {
namespace {

// A block takes about 100 bytes a cell. A volume's margins ask for larger ones.
constexpr Offset kBlockCells = 1'200'000;
// A window's side is kept as so many steps to each doubling.
constexpr float kSideSteps = 16;
constexpr double kUnset = std::numeric_limits<double>::quiet_NaN();

// Beyond this, in standard deviations of the noise, a float no longer resolves the noise.
bool is_resolved(double z, double weight, const NoiseModel& noise) {
  constexpr double kMost = kLargestReading / 2;
  return std::abs(z) < kMost &&
         z * z * weight < kMost * kMost * noise.variance(static_cast<float>(z));
}

// A local size is kept as one of 256 equal ratios between the model's least and most.
std::uint8_t code_of_size(float size, const NoiseModel& model) {
  const auto [least, most] = model.local_size;
  return static_cast<std::uint8_t>(
      std::lrint(255 * std::log(size / least) / std::log(most / least)));
}

double size_of_code(std::uint8_t code, const NoiseModel& model) {
  const auto [least, most] = model.local_size;
  return least * std::pow(static_cast<double>(most) / least, code / 255.0);
}

class Pictures : public Denoised::State {
 public:
  Pictures(const GridView& array, const DenoiseOptions& options, const Layout& layout, int threads)
      : State(layout, threads),
        variance_(estimate.size()),
        side_(estimate.size()),
        models_(layout.series_count()) {
    if (const std::vector<double>* values = cell_parameter(options.noise)) parameter_ = *values;
    require(!options.survey || options.survey->series.size() == models_.size(),
            "survey is of another number of series or axes than the array has");
    // Small series take a thread each, and large ones share them all.
    const bool small = cells_in(layout.extents()) < kBlockCells / 8 && models_.size() > 1;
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
    if (options.weights || !parameter_.empty()) given_size_.assign(estimate.size(), 1);
    if (std::any_of(models_.begin(), models_.end(), std::mem_fn(&NoiseModel::varies_with_place)))
      local_size_.resize(estimate.size());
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
    return with_cell_parameter(model.parameters, std::move(values));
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
    const double variance =
        std::max(model.reported((estimate[i] - model.centre) / model.unit), least);
    const double local = model.varies_with_place() ? size_of_code(local_size_[i], model) : 1;
    return std::abs(model.unit) * std::sqrt(variance) * local *
           (given_size_.empty() ? 1 : given_size_[i]);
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
    const Shape& shape = source.shape();
    std::atomic<bool> holes = false;
    {
      const Plan plan = plan_for(shape, model, method);
      const Shape margin(shape.size(), block_margin(shape.size()));
      const Partition blocks(shape, margin, (shape.size() == 2 ? 1 : 2) * kBlockCells,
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

  void fit_region(const Source& source, const Region& core, const Region& region, const Plan& plan,
                  NoiseModel& model, Workspace& workspace, std::atomic<bool>& holes) {
    workspace.set_shape(region.size);
    Screened block = read_block(source, region, model, workspace);
    BoxAverage fit;
    if (!model.noiseless) fit = fit_block(std::move(block.readings), model, plan, workspace);

    const Layout::Place place = place_in(region);
    const Shape steps = steps_of(source.shape());
    const float side_steps = kSideSteps / static_cast<float>(steps.size());
    std::mutex mutex;
    read_rows(
        source, core, workspace.threads(), [&](const Shape& cell, const auto& y, const auto& root) {
          const Offset first = place(cell);
          Offset out = source.place()(cell);
          for (std::size_t k = 0; k < y.size(); ++k, out += source.place().steps.back()) {
            const std::size_t i = first + k;
            const double relative = root[k] > 0 ? root[k] / model.root_unit : 1;
            if (!given_size_.empty()) given_size_[out] = 1 / relative;
            if (!block.size.empty()) local_size_[out] = code_of_size(block.size[i], model);
            const bool outlier = root[k] > 0 && !block.outlier.empty() && block.outlier[i] != 0;
            const bool observed = root[k] > 0 && !outlier;
            if (outlier) {
              const std::lock_guard lock(mutex);
              model.findings.outliers.push_back(dot(cell, steps) + k);
            }
            const bool fitted = !model.noiseless && fit.variance[i] < kUnknown &&
                                is_resolved(fit.mean[i], relative * relative, model);
            if (fitted) {
              const double f = model.centre + model.unit * fit.mean[i];
              estimate[out] = std::clamp(observed ? allowed(f, y[k], relative, model) : f,
                                         model.range.low, model.range.high);
              variance_[out] = pack(fit.variance[i]);
              side_[out] = static_cast<std::uint8_t>(
                  simd::clamp(fit.doublings[i] * side_steps + 0.5F, 0.0F, 255.0F));
              continue;
            }
            estimate[out] = observed ? y[k] : kUnset;
            const double z = simd::clamp<double>((y[k] - model.centre) / model.unit,
                                                 -kLargestReading, kLargestReading);
            const double variance = model.variance(static_cast<float>(z)) / (relative * relative);
            variance_[out] = model.noiseless ? 0 : pack(std::min<double>(variance, kUnknown));
            side_[out] = observed ? 0 : 4 * kSideSteps;
            if (!observed) holes = true;
          }
        });
  }

  // Under a law with sharp edges, a reading rules out some values of f at its own cell.
  static double allowed(double f, double y, double root, const NoiseModel& model) {
    if (model.summary == Summary::kMean) return f;
    if (model.summary == Summary::kBand)
      return std::clamp(f, y - model.unit / root, y + model.unit / root);
    return model.summary == Summary::kFloor && model.unit > 0 ? std::min(f, y) : std::max(f, y);
  }

  Buffer<std::uint16_t> variance_;
  Buffer<std::uint8_t> side_;
  // Factors on the noise's sd at each cell, unless they are 1 everywhere: from the caller's
  // precisions, and from the place
  std::vector<float> given_size_;
  std::vector<std::uint8_t> local_size_;
  // The caller's sd, exposure or trials, if each cell has its own
  std::vector<double> parameter_;
  std::vector<NoiseModel> models_;
};

}  // namespace

std::shared_ptr<const Denoised::State> fit_pictures(const GridView& array,
                                                    const DenoiseOptions& options,
                                                    const Layout& layout, int threads) {
  const int degree = std::get<Tilings>(options.method).max_degree;
  require(degree >= 0 && degree <= kMaxDegree, "max_degree must be between 0 and ", kMaxDegree,
          ", got ", degree);
  return std::make_shared<const Pictures>(array, options, layout, threads);
}

}  // namespace locbayes::grid
