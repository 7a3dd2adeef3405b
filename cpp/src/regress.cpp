#include "locbayes/regress.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>
#include <optional>
#include <utility>

#include "changes/find_changes.hpp"
#include "data/inputs.hpp"
#include "data/queries.hpp"
#include "data/sample.hpp"
#include "data/table_coding.hpp"
#include "fit/effects.hpp"
#include "fit/fit.hpp"
#include "fit/reading_interval.hpp"
#include "fit/smoother_choice.hpp"
#include "noise/registry.hpp"
#include "series/fit_series.hpp"
#include "shape/fit_shaped.hpp"
#include "support/normal.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"
#include "support/thread_pool.hpp"

namespace locbayes {
namespace {

// What a curve knows at some points besides f, in the caller's order and units.
struct Details {
  Buffer<double> sd, bandwidth;
  Buffer<std::uint8_t> violated;
};

Sample read_sample(Values x, int dimensions, Values y, const RegressOptions& options, int threads) {
  Sample sample =
      apply_rules(rules_of(options.noise), make_table_sample(x, dimensions, y, options, threads));
  const auto* tilings = std::get_if<Tilings>(&options.method);
  if (tilings != nullptr && tilings->max_degree == kMaxDegree) choose_table(sample, threads);
  return sample;
}

// The sample must outlive the result.
Fitted fit(const Sample& sample, const RegressOptions& options, int threads) {
  Fitted fitted;
  if (sample.dimensions == 1) {
    series::FittedSeries series = options.shape.empty()
                                      ? series::fit_series(sample, options, threads)
                                      : shape::fit_shaped(sample, options, threads);
    fitted = {std::move(series.noise), std::move(series.function)};
  } else {
    require(!options.periods || options.periods->empty(), "periods are for curves, and x has ",
            sample.dimensions, " columns: give a periodic column as its sine and its cosine");
    require(options.shape.empty(), "shape is for curves, and x has ", sample.dimensions,
            " columns: give a direction for each column that has one");
    fitted = fit_sample(sample, options.noise, options.method, threads);
  }
  std::vector<std::size_t>& outliers = fitted.noise.findings.outliers;
  for (std::size_t& row : outliers) row = sample.caller_row(static_cast<Index>(row));
  std::sort(outliers.begin(), outliers.end());
  return fitted;
}

}  // namespace

struct Fit::State {
  State(Values x, int dimensions, Values y, const RegressOptions& options)
      : threads(resolve_threads(options.threads)),
        sample(read_sample(x, dimensions, y, options, threads)),
        fitted(fit(sample, options, threads)),
        given(x, y, sample, threads),
        inputs(Queries::at_inputs(x, sample)),
        noise(fitted.noise.law->parameters()),
        method(fitted.function->method()) {
    details_ = tabulate(inputs, estimate);
    if (fitted.noise.local_variance && std::holds_alternative<noise::Gaussian>(noise)) {
      noise = noise::Gaussian{
          std::nullopt, locbayes::noise_sd(fitted.noise, sample, {x, estimate, details().sd})};
      for (double& sd : std::get<noise::Gaussian>(noise).row_sd)
        sd = std::max(sd, std::numeric_limits<double>::denorm_min());
    }
    if (!details_) return;
    fitted.function->remember(inputs,
                              {estimate, details_->sd, details_->bandwidth, details_->violated});
  }

  // Takes results in the units of y back to the caller's order and unit.
  template <class Vector>
  void restore(Vector& results, const Queries& queries, std::size_t columns = 1) const {
    queries.restore_order(results, threads, columns);
    if (sample.y_unit == 1) return;
    for (double& result : results) result *= sample.y_unit;
  }

  // The same for f and its sd, which can overflow where a fit is made to ln f. They stay finite.
  template <class Vector>
  void restore_levels(Vector& levels, const Queries& queries) const {
    constexpr double kLargest = std::numeric_limits<double>::max();
    restore(levels, queries);
    if (sample.y_unit <= 1) return;
    for (double& level : levels) level = std::clamp(level, -kLargest, kLargest);
  }

  // Writes f. Returns the details if they come with it at little cost.
  template <class Vector>
  std::optional<Details> tabulate(const Queries& queries, Vector& value) const {
    value.resize(queries.size());
    std::optional<Details> details;
    if (!fitted.function->estimate_values(queries.x(), value, threads))
      details = detail(queries, value);
    restore_levels(value, queries);
    return details;
  }

  Details detail(const Queries& queries, Span<double> value) const {
    Details details{Buffer<double>(queries.size()), Buffer<double>(queries.x().size()),
                    Buffer<std::uint8_t>(queries.size())};
    fitted.function->estimate(queries.x(), {value, details.sd, details.bandwidth, details.violated},
                              threads);
    restore_levels(details.sd, queries);
    queries.restore_order(details.bandwidth, threads, sample.dimensions);
    queries.restore_order(details.violated, threads);
    return details;
  }

  struct MeanAndSd {
    Buffer<double> f, sd;
  };

  MeanAndSd moments(Values x) const {
    const Queries queries(x, sample);
    MeanAndSd at{Buffer<double>(queries.size()), {}};
    at.sd = detail(queries, at.f).sd;
    restore_levels(at.f, queries);
    return at;
  }

  // At the inputs. The work is done outside the lock, where a Watch may call anything.
  const Details& details() const {
    std::unique_lock lock(mutex_);
    if (details_) return *details_;
    lock.unlock();
    Buffer<double> value(inputs.size());
    Details made = detail(inputs, value);
    lock.lock();
    return details_ ? *details_ : details_.emplace(std::move(made));
  }

  const MainEffects& effects() const {
    std::unique_lock lock(mutex_);
    if (effects_) return *effects_;
    lock.unlock();
    MainEffects made(sample, estimate, fitted.noise.findings.outliers, threads);
    lock.lock();
    return effects_ ? *effects_ : effects_.emplace(std::move(made));
  }

  Interval interval(const Queries& queries, double level) const {
    require_level(level);
    Interval band{std::vector<double>(queries.size()), std::vector<double>(queries.size())};
    fitted.function->interval(queries.x(), level, band.low, band.high, threads);
    restore_levels(band.low, queries);
    restore_levels(band.high, queries);
    return band;
  }

  // Null for a surface
  const series::SeriesFunction* series() const {
    return dynamic_cast<const series::SeriesFunction*>(fitted.function.get());
  }

  const series::SeriesFunction& curve(const char* what) const {
    require(series() != nullptr, what, " for curves only, and x has ", sample.dimensions,
            " columns");
    return *series();
  }

  std::vector<double> partial_sum(std::size_t cycles) const {
    if (series() == nullptr || cycles == series()->periods().size())
      return {estimate.begin(), estimate.end()};
    Buffer<double> sum = series()->partial_sum(inputs.x(), cycles);
    restore_levels(sum, inputs);
    return {sum.begin(), sum.end()};
  }

  // Where neighbours share noise. `weight` is in the caller's order, or empty for the caller's 1.
  std::optional<Interval> conditional_interval(const Queries& queries, Values weight,
                                               double level) const {
    if (series() == nullptr) return std::nullopt;
    std::vector<double> own(queries.size(), 1 / sample.weight_unit);
    for (std::size_t i = 0; i < weight.size(); ++i) own[i] = weight[queries.caller_row(i)];
    std::optional<Interval> band = series()->reading_interval(queries.x(), own, level);
    if (band) {
      restore_levels(band->low, queries);
      restore_levels(band->high, queries);
      round_like_readings(*band, sample);
    }
    return band;
  }

  int threads;
  const Sample sample;
  Fitted fitted;
  Inputs given;
  Queries inputs;
  Buffer<double> estimate;
  Noise noise;
  Method method;

 private:
  mutable std::mutex mutex_;
  mutable std::optional<Details> details_;
  mutable std::optional<MainEffects> effects_;
};

Fit regress(Values x, Values y, const RegressOptions& options) { return regress(x, 1, y, options); }

Fit regress(Values x, int dimensions, Values y, const RegressOptions& options) {
  const ThreadPool pool;
  return Fit(std::make_shared<const Fit::State>(x, dimensions, y, options));
}

Fit::Fit(std::shared_ptr<const State> state) : state_(std::move(state)) {}

int Fit::dimensions() const { return state_->sample.dimensions; }
Values Fit::estimate() const { return state_->estimate; }
Values Fit::std() const { return state_->details().sd; }
Values Fit::bandwidth() const { return state_->details().bandwidth; }
Span<const std::uint8_t> Fit::violated() const { return state_->details().violated; }
const Noise& Fit::noise() const { return state_->noise; }
const NoiseFindings& Fit::findings() const { return state_->fitted.noise.findings; }
const Method& Fit::method() const { return state_->method; }

std::vector<double> Fit::noise_sd() const {
  const State& state = *state_;
  const Values sd = state.fitted.noise.local_variance ? std() : Values{};
  return locbayes::noise_sd(state.fitted.noise, state.sample,
                            {inputs().x, estimate(), sd, caller_weights(state.sample)});
}

std::vector<double> Fit::noise_sd(Values x) const {
  const State::MeanAndSd at = state_->moments(x);
  return locbayes::noise_sd(state_->fitted.noise, state_->sample, {x, at.f, at.sd});
}

std::vector<double> Fit::residuals() const {
  std::vector<double> residuals = inputs().y;
  const RowRules rules = rules_of(noise());
  for (std::size_t row = 0; row < residuals.size(); ++row) {
    if (rules.has_counts()) residuals[row] /= rules.parameter_at(row);
    residuals[row] -= estimate()[row];
  }
  return residuals;
}

Interval Fit::reading_interval(double level) const {
  require_level(level);
  const std::vector<double> x = inputs().x;
  const std::vector<double> weight = caller_weights(state_->sample);
  if (auto band = state_->conditional_interval(state_->inputs, weight, level)) return *band;
  const FitAtPoints own{x, estimate(), std(), weight};
  return locbayes::reading_interval(state_->fitted.noise, state_->sample, own, own, level);
}

Interval Fit::reading_interval(Values x, double level) const {
  require_level(level);
  if (auto band = state_->conditional_interval(Queries(x, state_->sample), {}, level)) return *band;
  const State::MeanAndSd at = state_->moments(x);
  return locbayes::reading_interval(state_->fitted.noise, state_->sample,
                                    {inputs().x, estimate(), std(), caller_weights(state_->sample)},
                                    {x, at.f, at.sd}, level);
}

Points Fit::inputs() const { return state_->given.restore(); }

Points Fit::data() const {
  const Sample& sample = state_->sample;
  const Buffer<double>& x = sample.coordinates();
  Points points{{x.begin(), x.end()}, {sample.y.begin(), sample.y.end()}};
  for (double& y : points.y) y *= sample.y_unit;
  for (std::size_t at = 0; sample.table && at < x.size(); ++at) {
    if (x[at] == sample.table->columns[at % sample.dimensions].missing) points.x[at] = std::nan("");
  }
  return points;
}

std::vector<double> Fit::predict(Values x, int derivative) const {
  require(derivative >= 0, "derivative must be 0 or more, got ", derivative);
  const Sample& sample = state_->sample;
  const Queries queries(x, sample);
  if (derivative == 0) {
    std::vector<double> value;
    state_->tabulate(queries, value);
    return value;
  }
  require(derivative == 1 || dimensions() == 1, "derivative must be 0 or 1 where x has several ",
          "columns, got ", derivative, ": 1 gives the gradient");
  std::vector<double> result(x.size());
  state_->fitted.function->derivative(queries.x(), derivative, result, state_->threads);
  state_->restore(result, queries, dimensions());
  for (int k = 0; k < sample.dimensions && sample.dimensions > 1; ++k) {
    for (std::size_t i = k; i < x.size(); i += sample.dimensions) {
      if (x[i] < sample.lowest(k) || x[i] > sample.highest(k)) result[i] = 0;
    }
  }
  return result;
}

Interval Fit::interval(double level) const { return state_->interval(state_->inputs, level); }

Interval Fit::interval(Values x, double level) const {
  return state_->interval(Queries(x, state_->sample), level);
}

std::vector<double> Fit::coefficients(Values x) const {
  const Queries queries(x, state_->sample);
  std::vector<double> result = state_->fitted.function->coefficients(queries.x(), state_->threads);
  if (!x.empty()) state_->restore(result, queries, result.size() / queries.size());
  for (const double coefficient : result) {
    require(std::isfinite(coefficient),
            "a coefficient overflows, since x has a gap far wider than "
            "the rest: drop the far points, or lower the degree");
  }
  return result;
}

Effect Fit::effect(int column) const {
  require(dimensions() > 1, "effects are for several columns, and x has one: see the estimate");
  require(column >= 0 && column < dimensions(), "column is ", column, ", but x has ", dimensions(),
          " columns: count them from 0");
  return state_->effects().of(*this, column);
}

Effect Fit::effect(int column, int other) const {
  static constexpr std::size_t kMostLevels = 64;
  require(column != other, "an interaction needs two different columns, got ", column, " twice");
  const auto values = [this](int k) {
    std::vector<double> all = effect(k).x;
    if (state_->sample.table && state_->sample.table->columns[k].is_category) {
      require(all.size() <= kMostLevels, "column ", k, " has ", all.size(),
              " levels, and only one of up to ", kMostLevels, " interacts: see its main effect");
      return all;
    }
    std::vector<double> some;
    for (std::size_t i = 0; i < all.size(); i += all.size() > 4 ? 4 : 1) some.push_back(all[i]);
    return some;
  };
  return interaction(*this, column, values(column), other, values(other));
}

std::vector<double> Fit::importance() const { return total_indices(*this); }

std::vector<Jump> Fit::jumps() const {
  require(dimensions() == 1, "jumps are listed for curves only, and x has ", dimensions(),
          " columns: look for a large gradient, predict(x, derivative=1)");
  std::vector<Jump> found = state_->fitted.function->jumps();
  for (Jump& jump : found) jump.size *= state_->sample.y_unit;
  return found;
}

std::vector<double> Fit::predict_reading(Values x) const {
  const Queries queries(x, state_->sample);
  std::optional<std::vector<double>> guess =
      state_->series() != nullptr ? state_->series()->guess_readings(queries.x()) : std::nullopt;
  if (!guess) return predict(x);
  state_->restore_levels(*guess, queries);
  return *guess;
}

std::vector<double> Fit::periods() const {
  return state_->series() != nullptr ? state_->series()->periods() : std::vector<double>{};
}

std::vector<double> Fit::trend() const { return state_->partial_sum(0); }

std::vector<double> Fit::cycle(std::size_t index) const {
  require(index < periods().size(), "index is ", index, ", but the fit has ", periods().size(),
          " cycles");
  std::vector<double> part = state_->partial_sum(index + 1);
  const std::vector<double> without = state_->partial_sum(index);
  for (std::size_t i = 0; i < part.size(); ++i) part[i] -= without[i];
  return part;
}

std::vector<Change> Fit::changes() const {
  const series::SeriesFunction& curve = state_->curve("changes are listed");
  Sample adjusted = state_->sample;
  curve.adjust(adjusted);
  return find_changes(adjusted);
}

Interval Fit::derivative_interval(Values x, int order, double level) const {
  require_level(level);
  require(order >= 1, "order must be 1 or more, got ", order, ": interval gives that of f itself");
  const series::SeriesFunction& curve = state_->curve("a derivative has an interval");
  const std::vector<double> centre = predict(x, order);
  const Queries queries(x, state_->sample);
  std::vector<double> sd = curve.derivative_sd(queries.x(), order);
  state_->restore(sd, queries);
  const double z = -normal::quantile((1 - level) / 2);
  const Range bounds = curve.derivative_bounds(order);
  Interval band{centre, centre};
  for (std::size_t i = 0; i < sd.size(); ++i) {
    band.low[i] = std::max(centre[i] - z * sd[i], bounds.low);
    band.high[i] = std::min(centre[i] + z * sd[i], bounds.high);
  }
  return band;
}

Interval Fit::simultaneous_interval(Values x, double level) const {
  require_level(level);
  return interval(
      x, std::min(state_->curve("a simultaneous band is").pointwise_level(level), 1 - 1e-15));
}

std::vector<double> Fit::draws(Values x, std::size_t count, std::uint64_t seed) const {
  const series::SeriesFunction& curve = state_->curve("draws are");
  require(static_cast<double>(count) * x.size() <= kMaxRows, count, " draws at ", x.size(),
          " points pass the limit of ", kMaxRows, " values: ask for fewer");
  const Queries queries(x, state_->sample);
  const std::vector<double> rising = curve.draws(queries.x(), count, seed);
  std::vector<double> curves(rising.size());
  for (std::size_t first = 0; first < rising.size(); first += x.size()) {
    for (std::size_t i = 0; i < x.size(); ++i)
      curves[first + queries.caller_row(i)] = rising[first + i] * state_->sample.y_unit;
  }
  return curves;
}

}  // namespace locbayes
