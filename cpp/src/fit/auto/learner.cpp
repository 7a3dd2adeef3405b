#include "fit/auto/learner.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include "fit/auto/describe.hpp"

#include "fit/auto/local_variance.hpp"
#include "fit/auto/outliers.hpp"
#include "fit/auto/tuning.hpp"
#include "fit/rescaled_function.hpp"
#include "noise/residual_sd.hpp"
#include "noise/spikes.hpp"
#include "noise/step_function.hpp"
#include "noise/tails.hpp"
#include "smooth/scattered/winsorise.hpp"

namespace locbayes::automatic {
namespace {

constexpr std::size_t kFewestRows = 9;
constexpr int kMostPasses = 8;

ReadingLimits support_of(const Sample& sample, const Atoms& atoms) {
  const double least_sd =
      std::max({4 * sample.y_rounding(), atoms.resolution / 30, atoms.rounding / 50});
  return {atoms.bounds, {}, atoms.resolution, least_sd * least_sd};
}

// A ceiling that the readings never reach, as 1 is for shares, depends on their unit. It only
// holds the result in.
Range near_bounds(const Sample& sample, const Range& bounds, double sd) {
  Range near;
  if (sample.lowest_y - bounds.low < sd) near.low = bounds.low;
  const bool is_firm = bounds.high == 0 || bounds.high == sample.highest_y;
  if (is_firm && bounds.high - sample.highest_y < sd) near.high = bounds.high;
  return near;
}

}  // namespace

NoiseLearner::NoiseLearner(const Sample& sample, const Atoms& atoms, Smoother& smoother,
                           int threads)
    : sample_(sample),
      smoother_(smoother),
      threads_(threads),
      series_(sample, sample.y, smoother.rows().weight),
      support_(support_of(sample, atoms)) {
  FirstGuess guess = series_.size() < kFewestRows
                         ? FirstGuess{}
                         : guess_variance(series_, support_.bounds, threads);
  shows_noise_ = guess.variance > 0;
  noise_.scale = std::max(shows_noise_ ? guess.variance : std::pow(residual_sd(sample), 2),
                          support_.least_variance);
  support_.near = near_bounds(sample, support_.bounds, std::sqrt(noise_.scale));
  // In several dimensions, neighbours are too far apart to tell how the noise follows the level.
  if (shows_noise_ && sample.dimensions == 1) guess_amounts();
  if (!rows_) guess_additive(guess);
}

// If the variance vanishes at a bound, the pilot is a step function, which keeps every total.
void NoiseLearner::guess_amounts() {
  if (support_.near.low == -kInfinity && support_.near.high == kInfinity) return;
  // On a lattice as coarse as the noise, a difference that is not 0 has one size at any level. The
  // readings are then taken for counts, or for outcomes.
  const auto [low, high] = support_.near;
  const double step = support_.resolution;
  ScaledVarianceFunction guess{{0, low, 1 / step, high - low == step ? -1.0 : 0.0}, step * step};
  if (low == -kInfinity || noise_.scale > 1.5 * step * step)
    guess = guess_by_level(series_, support_.near, step);
  const auto [function, scale] = guess;
  if (!function.vanishes()) return;
  noise_.by_level = function;
  noise_.scale = scale;
  make_residuals(sample_, {sample_.y, smoother_.rows().weight});
  Residuals& rows = *rows_;
  const ScaledLink link = link_of(function);
  Buffer<double> y(rows.size());
  for (std::size_t i = 0; i < y.size(); ++i) y[i] = (series_.y[i] - link.origin) / link.unit;
  const double linear = scale / (link.unit * link.unit);
  fit_step_function({y, series_.weight}, {0, linear, linear * function.curvature},
                    {0, function.curvature < 0 ? 1 : kInfinity}, rows.f, threads_);
  for (double& f : rows.f) f = link.origin + link.unit * f;
  std::fill(rows.f_sd.begin(), rows.f_sd.end(), 0.0);
  rows.standardise();
  next_ = mean_responses(rows, {}, noise_);
  learn_dependence({next_.rows.y, next_.rows.weight}, next_.rows.y, 1);
}

void NoiseLearner::guess_additive(const FirstGuess& guess) {
  const bool is_curve = sample_.dimensions == 1;
  FirstReadings first = first_readings(
      series_, smoother_, noise_.scale,
      is_curve ? guess : FirstGuess{support_.resolution > 0 ? 0 : guess.variance, {}}, threads_);
  if (const double variance = variance_of_sole_events(series_, first.spikes, first.y);
      variance > 0 && support_.resolution == 0) {
    noise_.scale = support_.least_variance = variance;
    first = {{series_.y.begin(), series_.y.end()}, {}, {}, true};
  }
  first_spikes_ = std::move(first.spikes);
  first_factor_ = std::move(first.factor);
  Buffer<double> precision;
  if (!first_factor_.empty()) {
    precision.resize(series_.size());
    for (std::size_t i = 0; i < series_.size(); ++i)
      precision[i] = series_.weight_at(i) / first_factor_[i];
  }
  const WeightedRows rows{first.y.empty() ? series_.y : Values(first.y),
                          precision.empty() ? series_.weight : Values(precision)};
  if (shows_noise_) learn_dependence(rows, rows.y, noise_.scale);
  const bool is_coarse =
      is_curve && support_.resolution > 0 && std::pow(residual_sd(sample_), 2) < 0.6 * noise_.scale;
  const bool is_known =
      shows_noise_ && (is_coarse || !precision.empty() || !noise_.is_independent() ||
                       (is_curve && first.is_winsorised));
  if (!is_known && first.y.empty()) return;
  next_.rows.y.assign(rows.y.begin(), rows.y.end());
  if (!is_known) return;
  next_.rows.weight.resize(series_.size());
  for (std::size_t i = 0; i < series_.size(); ++i)
    next_.rows.weight[i] = rows.weight_at(i) / noise_.scale;
}

void NoiseLearner::make_residuals(const Sample& sample, const WeightedRows& rows) {
  rows_ = std::make_unique<Residuals>(sample, rows, support_, threads_);
  rows_->by_level = noise_.by_level;
  for (std::size_t i = 0; i < rows_->size(); ++i) {
    rows_->factor[i] =
        noise_.scale * (first_factor_.empty() ? 1 : first_factor_[i]) / rows_->series.weight_at(i);
  }
  rows_->outliers = first_spikes_;
}

bool NoiseLearner::has_noise() { return rows_ || first_fit_leaves_noise(); }

bool NoiseLearner::first_fit_leaves_noise() {
  if (!first_fit_left_noise_) first_fit_left_noise_ = fit_first();
  return *first_fit_left_noise_;
}

// Where each reading mostly makes its own fit, the residuals show detail and not the noise.
bool NoiseLearner::interpolates() const {
  if (sample_.dimensions == 1) return false;
  if (std::sqrt(fitted_variance_) < 1e-5 * scattered::Bulk(sample_.y).range) return true;
  Buffer<double> mean(series_.size()), sd(series_.size());
  smoother_.read(0, 1, mean, sd);
  double leverage = 0;
  for (std::size_t i = 0; i < sd.size(); ++i) leverage += sd[i] * sd[i] * series_.weight_at(i);
  return leverage > 0.6 * fitted_variance_ * sd.size();
}

// Returns whether there is noise to learn.
bool NoiseLearner::fit_first() {
  if (!next_.rows.weight.empty()) {
    long_run_ /= std::pow(noise_.dependence.long_run, tuning::kFirstDoubt);
    smooth(Effort::kRough);
    return true;
  }
  const double start = noise_.scale;
  fitted_ = std::move(next_);
  smooth_plainly(fitted_.rows.y.empty() ? smoother_.rows()
                                        : WeightedRows{fitted_.rows.y, series_.weight});
  support_.near = near_bounds(sample_, support_.bounds, std::sqrt(noise_.scale));
  // Residuals far below the differences of the readings are those of a curve without noise.
  const bool is_exact =
      fitted_variance_ < std::max(1e-6 * start, support_.least_variance) || interpolates();
  if (!is_exact && series_.size() >= kFewestRows &&
      (shows_noise_ || count_turns(series_.y, 2) >= 2))
    return true;
  for (const std::size_t place : first_spikes_) outliers_.push_back(series_.row(place));
  return false;
}

// The scans of the first guess have seen every row. What else there may be shows in a few thousand.
bool NoiseLearner::thinned_rows_are_plain() {
  const std::size_t stride = series_.size() / 2048;
  if (sample_.dimensions > 1 || stride < 2 || !fitted_.rows.y.empty()) return false;
  const NoiseParameters first = noise_;
  thinned_ = sample_.pick(every_nth_row(sample_, stride));
  make_residuals(*thinned_, {thinned_->y, thinned_->weight});
  rows_->read(smoother_, {}, stride);
  for (std::size_t i = 0; i < rows_->size(); ++i) rows_->is_isolated[i] = 1;
  learn_noise();
  rows_->outliers.clear();
  const bool was_plain = is_plain();
  noise_ = first;
  if (!was_plain) rows_.reset();
  return was_plain;
}

void NoiseLearner::run() {
  if (!first_fit_leaves_noise() || thinned_rows_are_plain()) return;
  if (!rows_) make_residuals(sample_, {sample_.y, smoother_.rows().weight});
  Buffer<double> last_f;
  for (int pass = 1;; ++pass) {
    rows_->read(smoother_, fitted_.link, 1);
    rows_->find_isolated();
    const std::size_t set_aside = rows_->outliers.size();
    learn_noise();
    const bool was_plain = fitted_.rows.y.empty();
    if (!(was_plain && is_plain())) renew_responses();
    if (is_plain()) {
      fitted_ = {};
      if (!was_plain) smooth_plainly(smoother_.rows());
      noise_.scale = std::max(fitted_variance_, support_.least_variance);
      return;
    }
    // A few more outliers hardly show in the sums that decide whether the fit has settled.
    const bool is_unsettled = pass == 1 || rows_->outliers.size() > set_aside + set_aside / 8;
    if (pass == kMostPasses || (!is_unsettled && is_settled(last_f))) break;
    last_f = rows_->f;
    smooth(Effort::kFull);
  }
  for (const std::size_t place : rows_->outliers) outliers_.push_back(series_.row(place));
}

void NoiseLearner::learn_noise() {
  fine_ = fit_local_variance(*rows_, noise_);
  linked_ = linked_residuals(*rows_, link_of(noise_.by_level));
  fit_tails(*rows_, linked_, noise_);
  scale_freedom_ = fit_scale(*rows_, noise_);
}

void NoiseLearner::renew_responses() {
  next_ = mean_responses(*rows_, linked_, noise_);
  const double detail_gain =
      std::max(noise_.dependence.long_run / noise_.dependence.over_fine, 1.0);
  Buffer<double> residuals;
  if (!sample_.site.empty()) {
    residuals = rows_->level;
    next_.link.apply(residuals);
    for (std::size_t i = 0; i < residuals.size(); ++i)
      residuals[i] = next_.rows.y[i] - residuals[i];
  }
  learn_dependence({next_.rows.y, next_.rows.weight}, residuals, 1);
  // Correlated noise cannot explain a misfit beyond its own range.
  for (std::size_t i = 0; i < rows_->size() && detail_gain > 1; ++i) {
    if (rows_->is_detail[i] == 1) next_.rows.weight[i] *= detail_gain;
  }
}

// At weight 1 the responses have the `variance`.
void NoiseLearner::learn_dependence(const WeightedRows& responses, Values residuals,
                                    double variance) {
  const Series rows(series_.x, responses.y, responses.weight);
  const bool is_curve = sample_.dimensions == 1;
  Dependence& dependence = noise_.dependence;
  if (5 * sample_.distinct(0, sample_.size()) > 4 * sample_.size()) {
    dependence = is_curve ? fit_autoregression(rows, fine_ * variance) : Dependence{};
    long_run_ = noise_.is_independent() ? 1 : std::max(fine_ * dependence.long_run, 1.0);
    return;
  }
  const double shared =
      fit_shared_noise(TieMeans({series_.x, residuals, responses.weight}), variance);
  const TieMeans means(rows);
  dependence = is_curve && means.may_share_noise()
                   ? fit_autoregression(means.series(), shared * variance)
                   : Dependence{};
  dependence.over_fine = 1;
  dependence.shared = shared;
  long_run_ = shared * dependence.long_run;
}

// Overweight responses would make detail seem less sure than it is, and the band more so.
void NoiseLearner::smooth(Effort effort) {
  fitted_ = std::move(next_);
  fitted_variance_ = long_run_;
  const double share =
      (fitted_.link.is_identity() ? 1 : tuning::kVarianceForAmounts) / fitted_.overweight;
  smoother_.smooth({{fitted_.rows.y, fitted_.rows.weight}, long_run_ * share}, effort);
}

void NoiseLearner::smooth_plainly(const WeightedRows& rows) {
  fitted_variance_ =
      smoother_.smooth({rows, std::pow(residual_sd(sample_), 2), false}, Effort::kFull);
  noise_.scale = std::max(fitted_variance_, support_.least_variance);
}

bool NoiseLearner::is_plain() const {
  const Buffer<double>& reliability = rows_->reliability;
  const auto is_silent = [](double value) { return value < 0.05; };
  const auto has_constant_stretches = [&] {
    return 20 * std::count_if(reliability.begin(), reliability.end(), is_silent) >=
           static_cast<int>(reliability.size());
  };
  return noise_.is_steady() && noise_.is_independent() && !noise_.has_long_tail() &&
         rows_->outliers.empty() && !(support_.resolution > 0 && has_constant_stretches());
}

// Whether the last fit moved little, and the new responses ask for no more.
bool NoiseLearner::is_settled(Values last_f) const {
  constexpr double kLastMove = 2;       // squared, in the fit's variances
  constexpr double kLastChange = 0.15;  // about the mean of ln² of the weights' ratios
  const Residuals& rows = *rows_;
  if (!next_.link.link.same_as(fitted_.link.link)) return false;
  const double gain = fitted_variance_ / long_run_ * std::abs(fitted_.link.unit / next_.link.unit);
  double moved = 0, freedom = 0, changed = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double precision = 1 / (rows.variance[i] * long_run_);
    moved += precision * std::pow(rows.f[i] - last_f[i], 2);
    freedom += std::min(precision * rows.f_sd[i] * rows.f_sd[i], 1.0);
    const double ratio = gain * next_.rows.weight[i] / fitted_.rows.weight[i];
    changed += std::min(ratio + 1 / ratio - 2, 4.0);
  }
  return moved < std::min(kLastMove * freedom, 0.1 * rows.size()) &&
         changed < kLastChange * rows.size();
}

// Weights that fall with the level, or rise in a tail, leave the total of the residuals free. So
// amounts are scaled, and other readings shifted, to make it 0.
void NoiseLearner::keep_total() {
  ScaledLink& link = fitted_.link;
  Buffer<double> f(series_.size()), sd(series_.size());
  smoother_.read(0, 1, f, sd);
  link.undo(f, sd);
  double seen = 0;
  double fitted = 0;
  double total = 0;
  auto outlier = rows_->outliers.begin();
  for (std::size_t i = 0; i < f.size(); ++i) {
    if (outlier != rows_->outliers.end() && *outlier == i) {
      ++outlier;
      continue;
    }
    const double weight = link.is_identity() ? 1 / rows_->variance[i] : series_.weight_at(i);
    seen += weight * (series_.y[i] - link.origin) / link.unit;
    fitted += weight * (f[i] - link.origin) / link.unit;
    total += weight;
  }
  if (link.is_identity()) {
    link.origin = (seen - fitted) / total;
  } else if (seen > 0 && fitted > 0) {
    link.unit *= seen / fitted;
  }
}

std::unique_ptr<FittedFunction> NoiseLearner::finish() {
  const ScaledLink& link = fitted_.link;
  const bool has_tail = link.is_identity() && noise_.has_long_tail();
  if (link.link == Link::kRoot || has_tail) keep_total();
  double inflation = 1;
  if (!fitted_.rows.weight.empty()) {
    // Student's quantile is wider than the normal one by about 1.2 / freedom, and more below 10.
    inflation = (1 + std::min(3.6 / scale_freedom_, 1.0)) * std::pow(fitted_.overweight, 2) /
                (link.is_identity() ? 1 : tuning::kVarianceForAmounts);
  }
  return rescaled(smoother_.finish(link.link, inflation), {link.origin, link.unit, support_.bounds},
                  sample_);
}

}  // namespace locbayes::automatic
