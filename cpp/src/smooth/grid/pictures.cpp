// Takes each group of sheets through the stages, one overlapping block at a time, so that the
// memory needed does not grow with the array.
#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>
#include <utility>

#include "smooth/check_tilings.hpp"
#include "smooth/grid/factors.hpp"
#include "smooth/grid/holes.hpp"
#include "smooth/grid/screening.hpp"
#include "smooth/grid/stages/channels.hpp"
#include "smooth/grid/state.hpp"
#include "support/normal.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"

namespace locbayes::grid {
namespace {

// A block takes about 100 bytes a cell. A volume's margins ask for larger ones.
constexpr Offset kPictureBlock = 800'000;
constexpr Offset kVolumeBlock = 2'400'000;
// The blocks of many channels have together at most so many times those cells.
constexpr Offset kMostBlocks = 12;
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

// What the results need to know of a sheet
struct FittedSheet {
  std::size_t series;
  MultiIndex shape;
  Layout::Placement place;
  // Its outliers are indices in the array.
  NoiseModel model;
  bool has_holes = false;

  template <class Visit>
  void for_cells(const Visit& visit) const {
    whole(shape).for_rows([&](const MultiIndex& cell) {
      checkpoint();
      const Offset first = place(cell);
      for (Offset k = 0; k < shape.back(); ++k) visit(first + k * place.steps.back());
    });
  }
};

class Pictures : public Denoised::GridState {
 public:
  Pictures(const GridView& array, const DenoiseOptions& options, const Layout& layout, int threads)
      : GridState(layout, threads), variance_(estimate.size()), side_(estimate.size()) {
    if (const RowRules rules = rules_of(options.noise); rules.has_row_parameter()) {
      parameter_ = *rules.parameter;
    }
    DividedArray divided = divide(array, options, layout, threads);
    bool scales = options.weights || !parameter_.empty();
    range = {kInfinity, -kInfinity};
    for (Sheet& sheet : divided.survey.sheets) {
      if (!sheet.model) layout.refuse_unobserved(sheet.series);
      range = {std::min(range.low, sheet.model->range.low),
               std::max(range.high, sheet.model->range.high)};
      scales = scales || sheet.model->varies_with_place();
      const Source& source = divided.sources[sheets_.size()];
      sheets_.push_back({sheet.series, source.shape(), source.place(), std::move(*sheet.model)});
    }
    if (scales) scale_ = Factors(estimate.size());
    const std::vector<SheetGroup>& groups = divided.survey.groups;
    share_threads(groups.size(), static_cast<Offset>(estimate.size() / groups.size()), threads,
                  [&](std::size_t k, int share) {
                    fit(divided.sources, groups[k], std::get<Tilings>(options.method), share);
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
    const Span<const FittedSheet> own = sheets_of(series);
    const Noise& first = own[0].model.parameters;
    if (parameter_.empty() && (own.size() == 1 || !own[0].model.is_estimated) &&
        own[0].model.findings.size_ratio == 1)
      return first;
    std::vector<double> values(cells_in(layout.extents()));
    if (!parameter_.empty()) {
      layout.for_cells(series, [&](std::size_t k, Offset i) { values[k] = parameter_[i]; });
      return with_row_parameter(first, std::move(values));
    }
    if (own.size() == 1) {
      layout.for_cells(series,
                       [&](std::size_t k, Offset i) { values[k] = noise_sd_at(own[0].model, i); });
    } else {
      const std::vector<double> all = noise_sd();
      layout.for_cells(series, [&](std::size_t k, Offset i) { values[k] = all[i]; });
    }
    return noise::Gaussian{std::nullopt, std::move(values)};
  }

  // Those of the first sheet, with the outliers of all
  NoiseFindings findings(std::size_t series) const override {
    const Span<const FittedSheet> own = sheets_of(series);
    NoiseFindings found = own[0].model.findings;
    found.outliers.clear();
    for (const FittedSheet& sheet : own) {
      for (const std::size_t index : sheet.model.findings.outliers)
        found.outliers.push_back(layout.index_in_series(static_cast<Offset>(index)));
    }
    std::sort(found.outliers.begin(), found.outliers.end());
    return found;
  }

  bool is_regressed() const override { return false; }
  Fit series_fit(std::size_t /*series*/) const override {
    refuse("Tilings on two axes or more has results at the cells only");
  }

 private:
  Span<const FittedSheet> sheets_of(std::size_t series) const {
    const auto from = [&](std::size_t least) {
      return std::partition_point(sheets_.begin(), sheets_.end(),
                                  [&](const FittedSheet& sheet) { return sheet.series < least; });
    };
    return {&*from(series), static_cast<std::size_t>(from(series + 1) - from(series))};
  }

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
    for (const FittedSheet& sheet : sheets_)
      sheet.for_cells([&](Offset i) { values[i] = of(sheet.model, i); });
    return values;
  }

  void fit(const std::vector<Source>& sources, const SheetGroup& group, const Tilings& method,
           int share) {
    const MultiIndex& shape = sheets_[group.sheets[0]].shape;
    {
      const MultiIndex margin(shape.size(), block_margin(shape.size()));
      const Offset most = shape.size() == 2 ? kPictureBlock : kVolumeBlock;
      const Offset crowd = (static_cast<Offset>(group.sheets.size()) - 1) / kMostBlocks + 1;
      const Partition blocks(shape, margin, most / crowd, Partition::kInside);
      Workspace workspace(share);
      parallel_for(blocks.size(), 1, [&](std::size_t index) {
        const Region core = blocks[index];
        fit_region(sources, group, core, core.widened(margin, shape), method, workspace);
      });
    }
    for (const std::size_t k : group.sheets) {
      const auto& [series, own_shape, place, model, has_holes] = sheets_[k];
      if (!has_holes) continue;
      fill_holes({own_shape, place, estimate.data(), variance_.data(), model.unit},
                 std::clamp(model.centre, model.range.low, model.range.high), model.range);
    }
  }

  void fit_region(const std::vector<Source>& sources, const SheetGroup& group, const Region& core,
                  const Region& region, const Tilings& method, Workspace& workspace) {
    workspace.set_shape(region.size);
    std::vector<Screened> blocks;
    std::vector<BlockReadings> readings;
    std::vector<const NoiseModel*> models;
    for (const std::size_t k : group.sheets) {
      models.push_back(&sheets_[k].model);
      blocks.push_back(read_block(sources[k], region, *models.back(), workspace));
      readings.push_back(std::move(blocks.back().readings));
    }
    const MultiIndex& shape = sheets_[group.sheets[0]].shape;
    std::vector<BoxAverage> fits(1);
    if (group.components) {
      fits = fit_channels(std::move(readings), models, *group.components, shape, method, workspace);
    } else if (!models[0]->noiseless) {
      fits[0] = fit_block(readings[0], *models[0], plan_for(shape, *models[0], method), workspace);
    }
    for (std::size_t k = 0; k < fits.size(); ++k) {
      keep(sources[group.sheets[k]], core, place_in(region), blocks[k], fits[k],
           sheets_[group.sheets[k]], workspace.threads());
    }
  }

  void keep(const Source& source, const Region& core, const Layout::Placement& place,
            const Screened& block, const BoxAverage& fit, FittedSheet& sheet, int share) {
    NoiseModel& model = sheet.model;
    std::mutex mutex;
    read_rows(source, core, share, [&](const MultiIndex& cell, const auto& y, const auto& root) {
      const Offset first = place(cell);
      std::vector<std::size_t> outliers;
      bool has_holes = false;
      Offset out = source.place()(cell);
      for (std::size_t k = 0; k < y.size(); ++k, out += source.place().steps.back()) {
        const std::size_t i = first + k;
        const bool is_code = root[k] > 0 && model.is_code(y[k]);
        const bool outlier =
            root[k] > 0 && !is_code && !block.outlier.empty() && block.outlier[i] != 0;
        const CellReading reading{y[k], root[k] > 0 ? model.relative_root(root[k]) : 1,
                                  root[k] > 0 && !outlier};
        if (!scale_.empty())
          scale_.set(out, (block.scale.empty() ? 1 : block.scale[i]) / reading.root);
        if (outlier) outliers.push_back(out);
        if (!model.noiseless && !is_code && fit.variance[i] < kUnknown &&
            is_resolved(fit.mean[i], reading.root * reading.root, model)) {
          keep_fit(fit, i, reading, model, cell.size(), out);
        } else {
          keep_reading(reading, model, out);
          if (is_code) variance_[out] = 0;
          has_holes = has_holes || !reading.observed;
        }
      }
      const std::lock_guard lock(mutex);
      sheet.has_holes = sheet.has_holes || has_holes;
      model.findings.outliers.insert(model.findings.outliers.end(), outliers.begin(),
                                     outliers.end());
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
    const double variance = model.variance(model.to_z(reading.y)) / (reading.root * reading.root);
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
  std::vector<FittedSheet> sheets_;
};

}  // namespace

std::shared_ptr<const Denoised::GridState> fit_pictures(const GridView& array,
                                                        const DenoiseOptions& options,
                                                        const Layout& layout, int threads) {
  check_tilings(std::get<Tilings>(options.method), /*is_curve=*/false);
  return std::make_shared<const Pictures>(array, options, layout, threads);
}

}  // namespace locbayes::grid
