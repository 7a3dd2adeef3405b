#include "series/fit_series.hpp"

#include <algorithm>
#include <cmath>

#include "fit/auto/atoms.hpp"
#include "fit/fit.hpp"
#include "noise/registry.hpp"
#include "series/adjustment.hpp"
#include "series/structural_series.hpp"
#include "series/trend_choice.hpp"
#include "structural/selection.hpp"

namespace locbayes::series {
namespace {

using structural::ModelRequest;
using structural::ModelTrial;
using structural::StructuralFit;

constexpr std::size_t kMostPeriods = 8;

void check_periods(const std::vector<Period>& periods, const char* name, double step) {
  require(periods.size() <= kMostPeriods, name, " has ", periods.size(),
          " entries, and the limit is ", kMostPeriods,
          ": a period's harmonics need none of their own");
  for (const auto& [length, clock] : periods) {
    require(length > 0 && length < kInfinity, name, " must be positive and finite, got ", length);
    require(length > 1.9 * step, name, " holds ", length, ", but the readings are about ", step,
            " apart: a period needs two of them, and is in the units of x");
    const auto rises = [](const std::vector<double>& knots) {
      return std::adjacent_find(knots.begin(), knots.end(), [](double a, double b) {
               return !(b - a > 0 && b - a < kInfinity);
             }) == knots.end();
    };
    require(clock.x.size() == clock.time.size() && rises(clock.x) && rises(clock.time),
            "a clock in ", name, " must have as many times as values of x, and both must rise");
  }
}

// The rows that a structural model is fitted to, and what is known of them
struct ModelRows {
  ModelRows(const Sample& whole, const Noise& noise) : sample(std::shared_ptr<void>(), &whole) {
    const RowRules rules = rules_of(noise);
    if (std::holds_alternative<noise::Auto>(noise)) {
      atoms = automatic::find_atoms(whole);
      if (atoms.distinct) sample = atoms.distinct;
      bounds = atoms.bounds;
      are_coarse = atoms.resolution > 0 || atoms.piled_at.low == 0;
      return;
    }
    are_coarse = rules.has_counts();
    if (are_coarse && whole.lowest_y == 0) atoms.piled_at.low = 0;
    if (rules.support >= Support::kNotNegative) bounds.low = 0;
    if (rules.support == Support::kSuccesses) bounds.high = 1 / whole.y_unit;
    link = bounds.high < kInfinity ? Link::kLogit : bounds.low == 0 ? Link::kLog : Link::kIdentity;
  }

  std::optional<ModelTrial> select(ModelRequest request, bool needs_cycle, int threads) const {
    if (sample->span() == 0 || sample->lowest_y == sample->highest_y) return std::nullopt;
    request.step = structural::usual_step(sample->x);
    request.link = link;
    request.are_coarse = are_coarse;
    return select_model(*sample, request, needs_cycle, threads);
  }

  // Makes an estimate for these rows one for the whole sample.
  void extend(NoiseEstimate& noise, const Sample& whole) const {
    noise.bounds = bounds;
    if (!atoms.distinct) return;
    NoiseFindings& findings = noise.findings;
    for (std::size_t& row : findings.outliers) row = sample->caller_row(static_cast<Index>(row));
    findings.outliers.insert(findings.outliers.end(), atoms.coded_rows.begin(),
                             atoms.coded_rows.end());
    for (const double code : atoms.codes) findings.codes.push_back(code * whole.y_unit);
    findings.copies += atoms.copies;
    noise.law = make_law(noise.law->parameters(), whole);
  }

  std::shared_ptr<const Sample> sample;
  automatic::Atoms atoms;
  Range bounds;
  std::optional<Link> link;
  bool are_coarse = false;
};

// The means of runs of rows, which keep the trend of a long curve
std::shared_ptr<const Sample> binned(const Sample& sample, std::size_t bins) {
  std::vector<double> x(bins), y(bins), weight(bins);
  for (Index i = 0; i < sample.size(); ++i) {
    const std::size_t bin = i * bins / sample.y.size();
    const double share = sample.weight_at(i) / (weight[bin] += sample.weight_at(i));
    x[bin] += share * (sample.x[i] - x[bin]);
    y[bin] += share * (sample.y[i] - y[bin]);
  }
  return std::make_shared<const Sample>(make_sample(x, y, weight, 1));
}

bool has_few_ties(const Sample& sample) {
  return 10.0 * sample.distinct(0, sample.size()) >= 9.0 * sample.size();
}

Continuation continue_curve(const Sample& sample, const Noise& noise, int threads) {
  constexpr std::size_t kMostRows = 4096;
  ModelRows rows(sample, noise);
  const bool is_long = rows.sample->y.size() > kMostRows && !looks_rough(*rows.sample);
  if (is_long) rows.sample = binned(*rows.sample, kMostRows / 4);
  // A probability goes on as it stands, and is held within its bounds.
  if (rows.link == Link::kLogit) rows.link = Link::kIdentity;
  std::optional<ModelTrial> trial = rows.select({}, false, threads);
  if (!trial) return {};
  const bool guides = std::holds_alternative<noise::Auto>(noise) && !is_long &&
                      rows.atoms.rounding == 0 && has_few_ties(sample) &&
                      judge_trend(*trial).predicts_better;
  const auto fit = std::make_shared<const StructuralFit>(std::move(*trial), threads);
  return fit->is_sound() ? Continuation{fit, guides} : Continuation{};
}

// Cycles are sought where they cannot cost a law or a method its own accuracy.
bool seeks_cycles(const RegressOptions& options) {
  const Noise& noise = options.noise;
  return !options.periods && std::holds_alternative<Tilings>(options.method) &&
         !std::holds_alternative<noise::Uniform>(noise) &&
         !std::holds_alternative<noise::Exponential>(noise) &&
         !std::holds_alternative<noise::MultiplicativeUniform>(noise) &&
         !std::holds_alternative<noise::Custom>(noise);
}

// The binomial law has no exposure by which to adjust its readings.
FittedSeries fit_shares(const std::shared_ptr<const StructuralFit>& fit, const Sample& sample,
                        const ModelRows& rows, const RegressOptions& options) {
  const auto* tilings = std::get_if<Tilings>(&options.method);
  require(tilings != nullptr,
          "periods under the binomial law need the method Tilings: leave out the method");
  FittedSeries series = structural_series(fit, sample, rows.bounds, *tilings);
  const std::shared_ptr<Law> law = make_law(options.noise, sample);
  const Buffer<double> f = series.function->partial_sum(sample.x, fit->periods().size());
  if (law->needs_pilot()) {
    law->refine({sample.y, sample.weight, f},
                std::min(0.5, 1.0 * fit->trial().model.size() / sample.size()));
  }
  series.noise = {law};
  return series;
}

// The continuation is made when it is needed, unless it is `known`.
FittedSeries fit_without_cycles(const Sample& sample, const RegressOptions& options,
                                const std::optional<Continuation>& known, int threads) {
  const Noise& noise = options.noise;
  FittedTrend trend{fit_sample(sample, noise, options.method, threads),
                    {std::shared_ptr<void>(), &sample}};
  NoiseEstimate found = trend.fitted.noise;
  const Range range = found.law->range();
  const Range bounds{std::max(found.bounds.low, range.low),
                     std::min(found.bounds.high, range.high)};
  const auto continuation = [&sample, noise, known, threads] {
    return known ? *known : continue_curve(sample, noise, threads);
  };
  return {std::move(found),
          continued_series(std::move(trend), bounds, false, continuation, threads)};
}

}  // namespace

FittedSeries fit_series(const Sample& sample, const RegressOptions& options, int threads) {
  const Noise& noise = options.noise;
  const bool is_auto = std::holds_alternative<noise::Auto>(noise);
  const auto* tilings = std::get_if<Tilings>(&options.method);
  ModelRequest request;
  const ModelRows rows(sample, noise);
  const double step = structural::usual_step(rows.sample->x);
  if (options.periods) {
    request.given = *options.periods;
    check_periods(request.given, "periods", structural::usual_step(sample.x));
  }
  if (seeks_cycles(options) && step > 0) {
    check_periods(options.calendar, "calendar", 0);
    request.usual = structural::usual_periods(options.calendar, step, sample.span());
    request.candidates =
        structural::find_periods(rows.sample->x, rows.sample->y, step, request.usual);
    request.min_width = tilings->min_width.value_or(0);
  }
  const bool may_be_structural = is_auto && tilings != nullptr &&
                                 tilings->max_degree == kMaxDegree && !tilings->min_width &&
                                 has_few_ties(sample);
  const bool is_rough = may_be_structural && !rows.are_coarse && looks_rough(*rows.sample);

  std::optional<Continuation> known;
  if (is_rough || !request.given.empty() || !request.candidates.empty()) {
    // The error of rounding a ramp repeats, and is no cycle.
    std::optional<ModelTrial> trial = rows.atoms.rounding > 0 && request.given.empty()
                                          ? std::nullopt
                                          : rows.select(request, !is_rough, threads);
    if (trial) {
      const bool has_cycles = !trial->model.cycles.empty();
      const bool is_constant = structural::is_periodic(sample, request.given);
      const TrendVerdict verdict =
          is_auto && has_few_ties(sample) && !is_constant ? judge_trend(*trial) : TrendVerdict{};
      const bool is_structural = may_be_structural && verdict.fits_better &&
                                 !trial->has_working_responses && !rows.are_coarse;
      const auto fit = std::make_shared<const StructuralFit>(
          std::move(*trial), threads,
          has_cycles && !is_structural ? structural::kCycles : structural::kCurve);
      if (!fit->is_sound()) return fit_without_cycles(sample, options, Continuation{}, threads);
      known = {fit, verdict.predicts_better};
      if (fit->link() == Link::kLogit) return fit_shares(fit, sample, rows, options);
      if (is_structural) {
        FittedSeries series = structural_series(fit, *rows.sample, rows.bounds, *tilings);
        rows.extend(series.noise, sample);
        return series;
      }
      if (has_cycles) {
        auto [trend, found] = fit_adjusted(fit, *rows.sample, rows.atoms.piled_at, noise,
                                           options.method, is_constant, threads);
        rows.extend(found, sample);
        return {std::move(found),
                continued_series(
                    std::move(trend), rows.bounds, true, [known] { return *known; }, threads)};
      }
    }
  }

  return fit_without_cycles(sample, options, known, threads);
}

}  // namespace locbayes::series
