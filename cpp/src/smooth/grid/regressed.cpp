// Hands each series to `regress`, with the cells' coordinates as its points.
#include <algorithm>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <utility>

#include "noise/dispersed_law.hpp"
#include "smooth/grid/state.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"

namespace locbayes::grid {
namespace {

// A fit takes several times the memory of its readings. Past so many cells in all, a series is
// fitted again whenever more than its estimate is asked for.
constexpr std::size_t kMostKeptCells = 1 << 22;

class Regressed : public Denoised::GridState {
 public:
  Regressed(const GridView& array, const DenoiseOptions& options, const Layout& layout, int threads,
            bool is_survey = false)
      : GridState(layout, threads), method_(options.method), cells_(cells_in(layout.extents())) {
    place_points(Source(array, options, layout, 0).shape());
    require(!options.survey || options.survey->laws.size() == layout.series_count(),
            "survey is of another number of series or axes than the array has");
    const bool keep = is_survey || estimate.size() <= kMostKeptCells || layout.series_count() == 1;
    (keep ? fits_.resize(layout.series_count()) : inputs_.resize(layout.series_count()));
    for_series([&](std::size_t series) {
      SeriesInputs inputs = read(Source(array, options, layout, series), options, series);
      if (!inputs.any_observed()) {
        if (is_survey) return;
        layout.refuse_unobserved(series);
      }
      if (options.survey && options.survey->laws[series])
        inputs.noise = *options.survey->laws[series];
      const Fit fit = run(inputs, series);
      spread(fit.estimate(), series, estimate);
      if (keep) {
        fits_[series] = fit;
      } else {
        inputs_[series] = std::move(inputs);
      }
    });
  }

  std::vector<double> std() const override { return gather(std::mem_fn(&Fit::std)); }
  std::vector<double> noise_sd() const override {
    return gather([](const Fit& fit) { return fit.noise_sd(); });
  }

  std::vector<double> bandwidth() const override {
    return gather([&](const Fit& fit) {
      const Values widths = fit.bandwidth();
      std::vector<double> means(cells_, 1);
      for (std::size_t i = 0; i < widths.size(); ++i) means[i / dimensions_] *= widths[i];
      for (double& mean : means) mean = dimensions_ == 1 ? mean : std::pow(mean, 1.0 / dimensions_);
      return means;
    });
  }

  Interval interval(double level) const override {
    Interval band{std::vector<double>(estimate.size()), std::vector<double>(estimate.size())};
    for_series([&](std::size_t series) {
      const Interval own = series_fit(series).interval(level);
      spread(own.low, series, band.low);
      spread(own.high, series, band.high);
    });
    return band;
  }

  Noise noise(std::size_t series) const override { return series_fit(series).noise(); }
  NoiseFindings findings(std::size_t series) const override {
    return series_fit(series).findings();
  }
  bool is_regressed() const override { return true; }

  Fit series_fit(std::size_t series) const override {
    const std::optional<Fit> kept = fits_.empty() ? std::nullopt : fits_[series];
    return kept ? *kept : run(inputs_[series], series);
  }

  std::vector<std::optional<Noise>> steady_laws() const {
    std::vector<std::optional<Noise>> laws(fits_.size());
    for (std::size_t series = 0; series < laws.size(); ++series) {
      const std::optional<Fit>& fit = fits_[series];
      if (!fit || rules_of(fit->noise()).has_row_parameter()) continue;
      // An estimated dispersion is a mean, which need not suit any one piece of the curve.
      if (dispersion_of(fit->noise()) > 1.0) continue;
      // A law that is given would be taken at its word, and lose what "auto" found beyond it.
      const NoiseFindings& found = fit->findings();
      if (found.outliers.empty() && found.correlation == 0 && found.rounding == 0)
        laws[series] = fit->noise();
    }
    return laws;
  }

 private:
  struct SeriesInputs {
    std::vector<double> y, weights;
    Noise noise;

    bool any_observed() const {
      for (std::size_t i = 0; i < y.size(); ++i) {
        if (!std::isnan(y[i]) && (weights.empty() || weights[i] != 0)) return true;
      }
      return false;
    }
  };

  void place_points(const MultiIndex& shape) {
    dimensions_ = shape.size();
    x_.reserve(cells_ * dimensions_);
    whole(shape).for_rows([&](MultiIndex cell) {
      for (; cell.back() < shape.back(); ++cell.back())
        x_.insert(x_.end(), cell.begin(), cell.end());
    });
  }

  SeriesInputs read(const Source& source, const DenoiseOptions& options, std::size_t series) const {
    SeriesInputs inputs{std::vector<double>(cells_), std::vector<double>(cells_), {}};
    const MultiIndex& shape = source.shape();
    Offset first = 0;
    whole(shape).for_rows([&](const MultiIndex& cell) {
      source.read_raw(cell, shape.size() - 1, shape.back(), &inputs.y[first],
                      &inputs.weights[first]);
      first += shape.back();
    });
    if (!options.weights) inputs.weights = std::vector<double>();
    if (const RowRules rules = rules_of(options.noise); rules.has_row_parameter()) {
      std::vector<double> own;
      layout.for_cells(series,
                       [&](std::size_t, Offset i) { own.push_back(rules.parameter_at(i)); });
      inputs.noise = with_row_parameter(options.noise, std::move(own));
    } else {
      inputs.noise = options.noise;
    }
    // A picture's texture would pass for extra scatter.
    if (std::count_if(shape.begin(), shape.end(), [](auto extent) { return extent > 1; }) > 1)
      inputs.noise = literal_by_default(std::move(inputs.noise));
    return inputs;
  }

  bool shares_threads() const {
    return layout.series_count() < 2 * static_cast<std::size_t>(threads) && cells_ > 50'000;
  }

  template <class Job>
  void for_series(const Job& job) const {
    parallel_for(layout.series_count(), shares_threads() ? 1 : threads, job);
  }

  Fit run(const SeriesInputs& inputs, std::size_t series) const {
    const bool alone = layout.series_count() == 1;
    try {
      return regress(
          x_, static_cast<int>(dimensions_), inputs.y,
          {inputs.noise, method_, inputs.weights, alone || shares_threads() ? threads : 1});
    } catch (const std::invalid_argument& error) {
      if (alone) throw;
      refuse("in the series array", layout.name_of(series), ": ", error.what());
    }
  }

  void spread(Values own, std::size_t series, Span<double> all) const {
    layout.for_cells(series, [&](std::size_t k, Offset i) { all[i] = own[k]; });
  }

  template <class Of>
  std::vector<double> gather(const Of& of) const {
    std::vector<double> all(estimate.size());
    for_series([&](std::size_t series) { spread(of(series_fit(series)), series, all); });
    return all;
  }

  Method method_;
  std::size_t cells_;
  std::size_t dimensions_ = 1;
  std::vector<double> x_;
  std::vector<std::optional<Fit>> fits_;
  std::vector<SeriesInputs> inputs_;
};

}  // namespace

std::vector<std::optional<Noise>> steady_laws(const GridView& array, const DenoiseOptions& options,
                                              const Layout& layout, int threads) {
  return Regressed(array, options, layout, threads, true).steady_laws();
}

std::shared_ptr<const Denoised::GridState> regress_each(const GridView& array,
                                                        const DenoiseOptions& options,
                                                        const Layout& layout, int threads) {
  return std::make_shared<const Regressed>(array, options, layout, threads);
}

}  // namespace locbayes::grid
