#include "structural/trial.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fit/auto/slow_factor.hpp"
#include "structural/harmonics.hpp"
#include "structural/interventions.hpp"
#include "structural/parameters.hpp"
#include "structural/posterior.hpp"
#include "support/quantile.hpp"

namespace locbayes::structural {
namespace {

// A small reading, which stands in for 0 under a logarithm
double small_reading(const Sample& sample) {
  std::vector<double> positive;
  for (const double y : sample.y) {
    if (y > 0) positive.push_back(y);
  }
  return positive.empty() ? 1 : select_quantile(positive, 0.25) / 2;
}

// The filter's work on a long series leaves time for few.
int most_rounds(const Model& model, std::size_t rows) {
  const double work = rows * (400 + std::pow(model.size(), 2));
  return work < 3e6 ? 6 : work < 3e7 ? 3 : 1;
}

}  // namespace

ModelTrial::ModelTrial(const Sample& sample, double step, Link link, bool are_coarse, int threads)
    : link(link),
      rows(sample.y.size()),
      sample_(&sample),
      are_coarse_(are_coarse),
      threads_(threads) {
  Buffer<double> g = sample.y;
  if (link == Link::kLogit) offset = 0.1;
  if (link == Link::kLog && (are_coarse || sample.lowest_y <= 0)) offset = small_reading(sample);
  for (double& value : g) value = (value + offset) / (link == Link::kLogit ? 1 + 2 * offset : 1);
  apply_link(link, g);

  const auto count = static_cast<double>(g.size());
  centre = std::reduce(g.begin(), g.end()) / count;
  double squares = 0;
  for (const double value : g) squares += (value - centre) * (value - centre);
  spread = std::max(std::sqrt(squares / count), 1e-12 * std::abs(centre) + 1e-140);
  log_jacobian_ = -count * (std::log(spread) + (link == Link::kLog ? centre : 0));

  log_lowest_ = link == Link::kLog ? std::log(sample.lowest_y + offset) : kInfinity;

  if (!sample.weight.empty())
    usual_weight = std::reduce(sample.weight.begin(), sample.weight.end()) / count;
  double steps = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i] = {sample.x[i], (g[i] - centre) / spread,
               usual_weight / sample.weight_at(static_cast<Index>(i))};
    if (i > 0) steps += std::abs(rows[i].y - rows[i - 1].y);
  }
  model.origin = sample.x.front();
  model.step = step;
  // Zeros at some phases make a sharper shape in the end than the first responses show.
  if (sample.lowest_y == 0 && are_coarse) model.low_orders *= 2;
  model.steps = std::max(sample.span() / step, 1.0);
  start_parameters(model, std::pow(steps / count, 2) + 1e-8);
}

ModelTrial ModelTrial::with_link(Link other) const {
  ModelTrial made(*sample_, model.step, other, are_coarse_, threads_);
  made.model = model;
  for (Cycle& cycle : made.model.cycles) start_harmonics(model, cycle, made.rows);
  return made;
}

ModelTrial ModelTrial::with_sample(const Sample& whole) const {
  ModelTrial made(whole, model.step, link, are_coarse_, threads_);
  Model scaled = model;
  scaled.steps = made.model.steps;
  const double factor = std::pow(spread / made.spread, 2);
  scale_variances(scaled, factor);
  for (Cycle& cycle : scaled.cycles) {
    for (Harmonic& harmonic : cycle.harmonics) harmonic.variance *= factor;
  }
  made.model = std::move(scaled);
  return made;
}

bool ModelTrial::add(const Period& period, bool is_exact, bool regroups) {
  Cycle cycle{period, is_exact};
  start_parameters(model, cycle, model.white + model.shared + model.walk);
  const Buffer<double> left = standardised_innovations();
  if (regroups) absorb_harmonics(model, cycle);
  const bool has_room = choose_harmonics(model, cycle, rows, left);
  start_harmonics(model, cycle, rows);
  if (regroups && is_exact) split_off_short_cycle(model, cycle);
  model.cycles.push_back(std::move(cycle));
  return has_room;
}

Buffer<double> ModelTrial::standardised_innovations() const {
  Innovations left = innovations_of(model, rows);
  for (std::size_t i = 0; i < left.error.size(); ++i) left.error[i] *= std::sqrt(left.precision[i]);
  return std::move(left.error);
}

void ModelTrial::flatten() {
  model.walk = model.slope = model.long_run_slope = 0;
  for (Cycle& cycle : model.cycles) cycle.drift = cycle.renewal = 0;
}

// A gross outlier would spoil the first fit. Jumps must wait for it, lest they take the walk's
// place.
void ModelTrial::calibrate() {
  constexpr double kGross = 3;
  Buffer<RowScores> scores;
  const StatePosterior posterior(model, rows, &scores);
  if (are_coarse_) return;
  const double ratio = robust_variance_ratio(rows, scores);
  renew_interventions(rows, scores, kGross * ratio, true, false);
  scale_variances(model, ratio);
}

int ModelTrial::settle() {
  calibrate();
  refit();
  return renew();
}

int ModelTrial::renew() {
  int divisor = 0;
  Buffer<RowScores> scores;
  bool has_changed = true;
  for (int round = 0; has_changed && round < most_rounds(model, rows.size()); ++round) {
    const StatePosterior posterior(model, rows, &scores);
    const double ratio = robust_variance_ratio(rows, scores);
    has_changed = renew_interventions(rows, scores, are_coarse_ ? std::max(ratio, 1.0) : ratio,
                                      !are_coarse_, model.walk > 0 || model.slope > 0);
    divisor = shrink_harmonics(model, posterior.first_scores());
    if (has_changed) refit();
  }
  return divisor;
}

void ModelTrial::refit() { fit_parameters(model, rows, threads_); }

double ModelTrial::counting_factor(double level) const {
  return std::exp(-std::max(spread * level, log_lowest_ - centre));
}

// f is taken from the earlier readings alone, so that the likelihood stays one.
void ModelTrial::fit_counting_noise() {
  const Buffer<double> error = innovations_of(model, rows).error;
  for (std::size_t i = 0; i < rows.size(); ++i)
    rows[i].counting = rows[i].white * counting_factor(rows[i].y - error[i]);
  model.counting = model.white /= 2;
  refit();
}

void ModelTrial::fit_volatility(Buffer<double> innovations) {
  constexpr double kMostSquare = 16;
  constexpr double kWidestRatio = 1e-4;
  Buffer<double> square = std::move(innovations);
  Buffer<double> weight(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    square[i] = std::min(square[i] * square[i], kMostSquare);
    // The first readings only inform the prior.
    weight[i] = i < model.size() || rows[i].outlier > 0 ? 0 : 1;
  }
  const automatic::SlowFactor slow =
      automatic::fit_slow_factor({square, weight, 2.5}, *sample_, threads_);
  if (!slow.logarithm) return;
  const std::vector<double> factor = slow.at(sample_->x, rows.size());
  const double mean = std::reduce(factor.begin(), factor.end()) / factor.size();
  for (std::size_t i = 0; i < rows.size(); ++i)
    rows[i].volatility = std::max(factor[i] / mean, kWidestRatio);
  refit();
  renew();
}

// At a pilot μ, the response is g(μ) + (y - μ) g'(μ). Its variance has a part in proportion to
// g'(μ) / weight, as under the Poisson and binomial laws, and a constant part.
void ModelTrial::fit_mean() {
  const int passes = std::min(most_rounds(model, rows.size()) + 1, 4);
  constexpr double kIdle = 30;  // times the usual variance
  constexpr double kLongestRise = 1.5;
  constexpr double kFarthest = 6;  // sds, lest one reading take over
  const Sample& sample = *sample_;
  const bool is_share = link == Link::kLogit;
  const double least = (is_share ? 0.1 : offset) * 1e-3;
  Buffer<double> pilot(rows.size());
  for (int pass = 0; pass < passes; ++pass) {
    MeansAndVariances curve;
    Buffer<RowScores> scores;
    const StatePosterior posterior(model, rows, &scores, &curve);
    Buffer<double>& mean = curve.mean;
    if (pass > 0) {
      shrink_harmonics(model, posterior.first_scores());
      drop_doubtful_jumps(rows, scores);
    }
    for (std::size_t i = 0; i < mean.size(); ++i) {
      mean[i] = centre + spread * mean[i];
      if (pass > 0) mean[i] = std::clamp(mean[i], pilot[i] - kLongestRise, pilot[i] + kLongestRise);
    }
    undo_link(link, mean);
    for (double& value : mean) {
      if (pass == 0 && !is_share) value = std::max(value - offset / 2, offset / 4);
      value = std::clamp(value, least, is_share ? 1 - least : kInfinity);
    }
    pilot = mean;
    apply_link(link, pilot);

    double total = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const double slope = mean[i] * (is_share ? 1 - mean[i] : 1);
      double miss = sample.y[i] - mean[i];
      if (pass > 0 && !is_share) {
        const double sd = slope * spread * std::sqrt(model.white_variance(rows[i]) + model.shared);
        miss = std::min(miss, kFarthest * (sd + offset));
      }
      rows[i].y = (pilot[i] + miss / slope - centre) / spread;
      rows[i].white = 1;
      rows[i].counting = 1 / (slope * sample.weight_at(static_cast<Index>(i)));
      total += 1 / rows[i].counting;
    }
    for (Observation& row : rows) row.counting *= total / rows.size();
    if (pass == 0) model.counting = model.white;
    // Zeros where next to nothing is expected say nothing of the noise.
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (sample.y[i] == 0 && rows[i].counting > kIdle) rows[i].outlier = kInfinity;
    }
    refit();
    for (Observation& row : rows) row.outlier = row.outlier < kInfinity ? row.outlier : 0;
  }
  offset = 0;
  has_working_responses = true;
}

double ModelTrial::score() const {
  return innovations_of(model, rows).log_likelihood() + log_jacobian_ -
         count_interventions(rows) * std::log(rows.size());
}

}  // namespace locbayes::structural
