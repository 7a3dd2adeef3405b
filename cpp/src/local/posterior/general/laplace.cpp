#include "local/posterior/general/laplace.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "local/posterior/general/vertex.hpp"
#include "support/parallel.hpp"

namespace locbayes {
namespace {

// A constraint this many sd away moves a median by 0.004 sd.
constexpr double kOutOfReach = 3;
// The share of the way to a constraint that one step may go.
constexpr double kToBoundary = 0.9;

LOCBAYES_VECTORISED void barrier_terms(int count, const double* slack, const double* weight,
                                       const double* force, double* push, double* stiffness) {
#pragma omp simd
  for (int i = 0; i < count; ++i) {
    const double inverse = 1 / slack[i];
    push[i] = weight[i] * inverse;
    stiffness[i] = force[i] * inverse;
  }
}

// The greatest of sign rateᵢ / valueᵢ, and 0.
LOCBAYES_VECTORISED double greatest_ratio(int count, double sign, const double* rate,
                                          const double* value) {
  double greatest = 0;
#pragma omp simd reduction(max : greatest)
  for (int i = 0; i < count; ++i) greatest = simd::max(greatest, sign * rate[i] / value[i]);
  return greatest;
}

// Moves the forces toward force · slack = weight, as the slacks move by `length` times `rate`.
// Then sets each weight to its constraint's leverage, plus a share of the mean that is small after
// a full step and so follows the central path. Returns Σ force · slack.
LOCBAYES_VECTORISED double move_forces(int count, double length, const double* slack,
                                       const double* rate, const double* sd,
                                       const double* stiffness, double* push, double* force,
                                       double* weight) {
  double fastest = kToBoundary;
#pragma omp simd reduction(max : fastest)
  for (int i = 0; i < count; ++i) {
    push[i] -= force[i] + stiffness[i] * rate[i];
    fastest = simd::max(fastest, -push[i] / force[i]);
  }
  const double dual_length = kToBoundary / fastest;
  double gap = 0;
#pragma omp simd reduction(+ : gap)
  for (int i = 0; i < count; ++i) {
    force[i] += dual_length * push[i];
    gap += force[i] * (slack[i] + length * rate[i]);
  }
  const double lag = 1 - simd::min(length, dual_length);
  const double least = simd::min(0.1 + lag * lag, 1.0) * gap / count;
#pragma omp simd
  for (int i = 0; i < count; ++i) weight[i] = least + simd::min(stiffness[i] * sd[i] * sd[i], 1.0);
  return gap;
}

LOCBAYES_VECTORISED NonNormality sum_shape(int count, const Expansion& expansion, const double* sd,
                                           const double* covariance) {
  const double* third = expansion.third.data();
  const double* fourth = expansion.fourth.data();
  double skew = 0, kurtosis = 0, squares = 0;
#pragma omp simd reduction(+ : skew, kurtosis, squares)
  for (int i = 0; i < count; ++i) {
    const double c = covariance[i];
    const double cube = sd[i] * sd[i] * sd[i];
    const double cubic = third[i] * cube, quartic = fourth[i] * cube * sd[i];
    skew += third[i] * c * c * c;
    kurtosis += fourth[i] * c * c * c * c;
    squares += cubic * cubic / 6 + quartic * quartic / 24;
  }
  return {skew, kurtosis, std::sqrt(squares)};
}

bool is_finite(const LaplaceApproximation& laplace) {
  return std::isfinite(dot(laplace.mean, laplace.mean)) &&
         (!laplace.solid || laplace.root.is_finite());
}

}  // namespace

// Readings, or a bound, that are scores of orders of magnitude apart can overflow the search.
void LaplaceSearch::find(PosteriorTerms& terms, const LaplaceApproximation* start,
                         LaplaceApproximation& laplace, bool rough) {
  rough_ = rough && start != nullptr;
  search(terms, start, laplace);
  if (is_finite(laplace)) return;
  const auto [low, high] = terms.constants();
  laplace = {};
  laplace.mean.assign(terms.problem().size(), 0);
  laplace.mean[0] = std::min(std::max(likely_constant(terms), low), high);
}

void LaplaceSearch::search(PosteriorTerms& terms, const LaplaceApproximation* start,
                           LaplaceApproximation& laplace) {
  const RowLikelihoods& likelihood = terms.problem().likelihood;
  laplace.violation = 0;
  laplace.solid = laplace.free = true;
  laplace.clearance = kInfinity;
  if (terms.constraints.count() == 0 && !likelihood.curved()) {
    terms.problem().basis.quadratic_part(terms.statistics.series, model_);
    laplace.root.factor(model_.curvature, terms.problem().size());
    return laplace.root.solve(model_.slope, laplace.mean);
  }
  barred_ = false;
  const bool guided = start != nullptr && start->solid;
  if (guided && terms.slacks(start->mean, slack_) > 0) {
    laplace.mean = start->mean;
    terms.measure(start->root, widths_);
    if (!likelihood.peaked() || (!start->free && clearance(terms, *start) < kOutOfReach)) {
      raise_barrier(terms, 0);
    }
    return climb(terms, laplace, start->root.log_determinant());
  }
  if (!start_cold(terms, laplace)) return;
  terms.spread_evenly(widths_);
  if (guided && likelihood.curved()) approach(terms, start->mean, laplace.mean);
  if (!likelihood.peaked() && likelihood.form() != Likelihood::kBand) leap(terms, laplace.mean);
  if (!likelihood.peaked() || (guided && likelihood.curved())) raise_barrier(terms, 0);
  climb(terms, laplace, kInfinity);
}

// Starts from a constant if one keeps within the constraints.
bool LaplaceSearch::start_cold(PosteriorTerms& terms, LaplaceApproximation& laplace) {
  const Problem& problem = terms.problem();
  const RowLikelihoods& likelihood = problem.likelihood;
  const auto [low, high] = terms.constants();
  double extent = 0;
  for (const double limit : {low, high}) extent += std::isfinite(limit) ? std::abs(limit) : 0;
  const double rounding = 1e-12 * likelihood.scale() + 4e-16 * extent;

  // A peaked law keeps about a posterior sd from the constraints, and the others well clear of
  // them.
  const bool multiplicative = likelihood.form() == Likelihood::kCeiling;
  double room = multiplicative ? low / 4 : likelihood.scale();
  if (likelihood.form() == Likelihood::kFamily) room = likelihood.law().variance().linear;
  if (likelihood.peaked()) room *= problem.model.m / terms.statistics.count;
  room = std::min(std::max(room, 4e-16 * extent), (high - low) / 2);

  laplace.mean.assign(problem.size(), 0);
  if (high - low > 1e-14 * extent && likelihood.form() != Likelihood::kBand) {
    const double likely =
        likelihood.peaked() ? likely_constant(terms) : likelihood.law().side() * kInfinity;
    laplace.mean[0] = std::min(std::max(likely, low + room), high - room);
  } else {
    const double slack = find_deepest(terms, laplace.mean);
    laplace.violation = slack < -rounding ? -slack : 0;
    laplace.solid = slack > rounding;
  }
  laplace.solid = laplace.solid && terms.slacks(laplace.mean, slack_) > 0;
  return laplace.free = laplace.solid;
}

// Moves t toward a target beyond the constraints, and stops as far short of them. A series is only
// good near there.
void LaplaceSearch::approach(const PosteriorTerms& terms, const Vector& target, Vector& t) {
  terms.slacks(target, rate_);
  double back = 1e-9;
  for (int i = 0; i < terms.constraints.count(); ++i) {
    if (rate_[i] < 0) back = simd::max(back, 2 * rate_[i] / (rate_[i] - slack_[i]));
  }
  step_ = target;
  for (std::size_t p = 0; p < t.size(); ++p) step_[p] += std::min(back, 1.0) * (t[p] - target[p]);
  if (terms.slacks(step_, slack_) > 0) return t.swap(step_);
  terms.slacks(t, slack_);
}

// A barrier would creep along the constraints, so this goes to the best place within them under one
// model of the likelihood after another.
void LaplaceSearch::leap(PosteriorTerms& terms, Vector& t) {
  constexpr int kMostLeaps = 6;
  for (int leaps = 0; leaps < kMostLeaps; ++leaps) {
    const double gain =
        terms.problem().likelihood.peaked() ? leap_to_peak(terms, t) : leap_to_corner(terms, t);
    if (!(gain > 2 * t.size()) || !terms.is_curved()) return;
  }
}

// Goes most of the way to the peak of the quadratic, or less if that does not gain.
double LaplaceSearch::leap_to_peak(PosteriorTerms& terms, Vector& t) {
  const int size = terms.problem().size();
  terms.expand(t, widths_, expansion_);
  const double value = expansion_.value;
  terms.problem().basis.quadratic_part(terms.series, model_);
  terms.curved.add_sums(expansion_.slope.data(), expansion_.positive.data(), model_);
  // Counts of 0 have no curvature.
  for (int p = 0; p < size; ++p) {
    model_.curvature[QuadraticForm::entry(p, p)] +=
        1e-4 * std::abs(model_.slope[0]) / terms.problem().likelihood.scale();
  }
  find_highest(terms, model_, t, step_);
  const double gain = dot(model_.slope, step_);
  Vector next(size);
  double length = 1 - size / std::max(gain, 2.0 * size);
  for (int halvings = 0; halvings < 6; ++halvings, length /= 2) {
    for (int p = 0; p < size; ++p) next[p] = t[p] + length * step_[p];
    if (!(terms.slacks(next, slack_) > 0)) continue;
    terms.expand(next, widths_, expansion_);
    if (!(expansion_.value > value)) continue;
    t.swap(next);
    return expansion_.value - value;
  }
  terms.slacks(t, slack_);
  return 0;
}

// Goes to the best corner under the tangent, and steps back by about a posterior sd.
double LaplaceSearch::leap_to_corner(PosteriorTerms& terms, Vector& t) {
  const int size = terms.problem().size();
  terms.expand(t, widths_, expansion_);
  terms.problem().basis.quadratic_part(terms.series, model_);
  terms.curved.add_sums(expansion_.slope.data(), nullptr, model_);
  Vector corner;
  find_furthest(terms, model_.slope, corner);
  const double gain = dot(model_.slope, corner) - dot(model_.slope, t);
  const double back = 0.5 / std::max(gain, 1.0);
  for (int p = 0; p < size; ++p) corner[p] += back * (t[p] - corner[p]);
  for (const double retreat : {size / model_.slope[0], 0.0}) {
    step_ = corner;
    step_[0] -= retreat;
    if (!(terms.slacks(step_, slack_) > 0)) continue;
    t.swap(step_);
    return gain;
  }
  terms.slacks(t, slack_);
  return 0;
}

double LaplaceSearch::likely_constant(const PosteriorTerms& terms) {
  const Readings& readings = terms.readings;
  if (readings.count() == 0) {
    terms.problem().basis.quadratic_part(terms.statistics.series, model_);
    const double step = model_.curvature[0] > 0 ? model_.slope[0] / model_.curvature[0] : 0;
    return terms.statistics.series.reference[0] + step;
  }
  if (terms.problem().likelihood.form() == Likelihood::kGeneral) {
    return readings.quantile(0.5);
  }
  return std::inner_product(readings.y.begin(), readings.y.end(), readings.weight.begin(), 0.0) /
         std::reduce(readings.weight.begin(), readings.weight.end());
}

// Beyond `weight` each, the constraints share one unit for each coefficient, and the near ones get
// most.
void LaplaceSearch::raise_barrier(const PosteriorTerms& terms, double weight) {
  const int count = terms.constraints.count();
  barred_ = count > 0;
  for (Buffer<double>* column : {&weight_, &force_, &push_, &stiffness_})
    resize_column(*column, count);
  double nearest = kInfinity, total = 0;
  for (int i = 0; i < count; ++i) nearest = simd::min(nearest, slack_[i]);
  for (int i = 0; i < count; ++i) total += weight_[i] = std::pow(nearest / slack_[i], 2);
  const double unit = std::min(terms.problem().size() / total, 1.0);
  for (int i = 0; i < count; ++i) {
    weight_[i] = weight + 0.1 / count + unit * weight_[i];
    force_[i] = weight_[i] / slack_[i];
  }
}

// Writes the gradient into `model_`, and factors a positive curvature. False if there is none.
bool LaplaceSearch::factor(const PosteriorTerms& terms, LaplaceApproximation& laplace) {
  if (barred_) {
    barrier_terms(terms.constraints.count(), slack_.data(), weight_.data(), force_.data(),
                  push_.data(), stiffness_.data());
  }
  for (const Buffer<double>* curvature : {&expansion_.curvature, &expansion_.positive}) {
    state_.substituted = curvature == &expansion_.positive;
    if (state_.must_substitute && !state_.substituted) continue;
    terms.problem().basis.quadratic_part(terms.series, model_);
    // Rows that press f against constraints are convex, if anything, so their tangent bounds them.
    const bool peaked = terms.problem().likelihood.peaked();
    if (!peaked) std::fill(model_.curvature.begin(), model_.curvature.end(), 0.0);
    terms.curved.add_sums(expansion_.slope.data(), peaked ? curvature->data() : nullptr, model_);
    laplace.pull = std::pow(model_.slope[0], 2) > 4 * model_.curvature[0] ? model_.slope[0] : 0;
    if (barred_) terms.constraints.add_sums(push_.data(), stiffness_.data(), model_);
    if (laplace.root.factor(model_.curvature, terms.problem().size()) > 0) return true;
  }
  return false;
}

double LaplaceSearch::clearance(const PosteriorTerms& terms, const LaplaceApproximation& laplace) {
  terms.constraints.deviations(laplace.root, scratch_);
  return 1 / greatest_ratio(terms.constraints.count(), 1, scratch_.data(), slack_.data());
}

// `slack_` and `widths_` are those of the start.
void LaplaceSearch::climb(PosteriorTerms& terms, LaplaceApproximation& laplace, double log_size) {
  constexpr int kMostRounds = 100, kManyRows = 4096;
  const RowLikelihoods& likelihood = terms.problem().likelihood;
  const int size = terms.problem().size();
  const bool may_wander =
      likelihood.form() == Likelihood::kGeneral && terms.statistics.count < 8 * size;
  Vector& t = laplace.mean;
  laplace.free = false;
  state_ = {};
  state_.may_lift = likelihood.peaked();
  for (int& round = state_.round; round < kMostRounds; ++round) {
    const bool many = terms.curved.count() + terms.constraints.count() > kManyRows;
    if (many) checkpoint();
    terms.expand(t, widths_, expansion_);
    if (many) checkpoint();
    const double value = expansion_.value;
    // Few rows with heavy tails can throw Newton's method about for ever.
    state_.must_substitute |= may_wander && round > 1 && value < state_.best - 0.3;
    if (value < state_.to_beat && terms.is_curved()) {
      for (int p = 0; p < size; ++p) t[p] = previous_[p] + (t[p] - previous_[p]) / 4;
      terms.slacks(t, slack_);
      continue;
    }
    const NewtonStep step = plan_step(terms, laplace);
    if (is_blocked(terms, laplace, step)) continue;
    if (barred_) {
      terms.constraints.deviations(laplace.root, scratch_);
      state_.gap = move_forces(terms.constraints.count(), step.length, slack_.data(), rate_.data(),
                               scratch_.data(), stiffness_.data(), push_.data(), force_.data(),
                               weight_.data());
    }
    // The average's peak is a little off the peak, and a barrier pushes further.
    state_.to_beat =
        value - (1 + size + 3 * state_.gap + expansion_.rounding + 1e-13 * std::abs(value));
    previous_ = t;
    for (int p = 0; p < size; ++p) t[p] += step.length * step_[p];
    terms.measure(laplace.root, widths_);
    const double old_log_size = std::exchange(log_size, laplace.root.log_determinant());
    laplace.log_mass = value + log_size;
    if (!(terms.slacks(t, slack_) > 0)) {
      t = previous_;  // the constraints are within rounding error
      return;
    }
    if (has_arrived(terms, laplace, step, std::abs(log_size - old_log_size) / size)) return;
  }
}

// Writes the direction into `step_`, and its effect on the slacks into `rate_`.
LaplaceSearch::NewtonStep LaplaceSearch::plan_step(const PosteriorTerms& terms,
                                                   LaplaceApproximation& laplace) {
  constexpr double kLongestStride = 16;
  const int constraints = terms.constraints.count();
  if (!factor(terms, laplace) && !barred_ && constraints > 0) {
    raise_barrier(terms, 0);
    factor(terms, laplace);
  }
  laplace.root.solve(model_.slope, step_);
  const double gain = dot(model_.slope, step_);
  if (state_.round == 0 && rough_) state_.enough = std::max(state_.enough, gain / 400);
  // Where the log-posterior is not concave, steps are too short. They grow while they rise.
  const bool rises = !barred_ && expansion_.value > state_.best + kSlightGain;
  const bool strides = state_.substituted && !state_.must_substitute && rises && state_.round > 2;
  state_.best = std::max(state_.best, expansion_.value);
  state_.stride = strides ? std::min(2 * state_.stride, kLongestStride) : 1;
  for (double& part : step_) part *= state_.stride;
  terms.constraints.times(step_.data(), rate_);
  const double closing = greatest_ratio(constraints, -1, rate_.data(), slack_.data());
  return {gain, kToBoundary / std::max(closing, kToBoundary), rises};
}

// If constraints stand in the way, raises a barrier, and first leaps along them if t has been
// creeping.
bool LaplaceSearch::is_blocked(PosteriorTerms& terms, LaplaceApproximation& laplace,
                               const NewtonStep& step) {
  constexpr int kPatience = 5;
  const int size = terms.problem().size();
  const double gain = step.length * step.gain;
  if (!barred_) {
    if (step.length < 0.7) raise_barrier(terms, gain / terms.constraints.count());
    return barred_;
  }
  // The signs are short steps in a row, and gains that do not fade.
  const bool peaked = terms.problem().likelihood.peaked();
  state_.short_steps = step.length < 0.3 ? state_.short_steps + 1 : 0;
  if (state_.barred_rounds++ % kPatience == 0) state_.value_then = expansion_.value;
  const bool jammed = state_.short_steps >= 2 && gain > state_.gap + size;
  const bool creeps = peaked && state_.barred_rounds % kPatience == 0 &&
                      expansion_.value > state_.value_then + size;
  if (!jammed && !creeps) return false;
  const bool leaps = peaked || laplace.pull != 0;
  if (leaps) leap(terms, laplace.mean);
  raise_barrier(terms, leaps ? 0 : gain / terms.constraints.count());
  state_.short_steps = state_.barred_rounds = state_.quiet_rounds = 0;
  state_.to_beat = -kInfinity;
  return true;
}

// `growth` is the mean change in the logarithms of the Laplace approximation's axes. A Laplace
// approximation at rest may still have to try without its barrier, or with one.
bool LaplaceSearch::has_arrived(const PosteriorTerms& terms, LaplaceApproximation& laplace,
                                const NewtonStep& step, double growth) {
  constexpr int kMostQuietRounds = 8;
  const int size = terms.problem().size();
  const double gap = state_.gap;
  state_.quiet_rounds += step.gain < size && gap < 2 * size && !step.rises ? 1 : 0;
  const bool rests = barred_ ? step.gain < 0.1 * size && growth < 0.12 && gap < 1.5 * size
                             : !terms.is_curved() || (step.gain < state_.enough && growth < 0.04);
  if (!rests && state_.quiet_rounds < kMostQuietRounds) return false;
  laplace.clearance = clearance(terms, laplace);
  if (barred_ && state_.may_lift && laplace.clearance > 0.8 * kOutOfReach) {
    barred_ = false;
    state_.gap = 0;
  } else if (!barred_ && laplace.clearance < 1) {
    raise_barrier(terms, 0);
  } else {
    laplace.free = rests && !barred_ && !state_.substituted && laplace.clearance >= kOutOfReach;
    return true;
  }
  state_.may_lift = false;
  state_.quiet_rounds = 0;
  return false;
}

double LaplaceSearch::ready(PosteriorTerms& terms, Vector& start) {
  if (!(terms.slacks(start, slack_) > 0)) return -kInfinity;
  terms.spread_evenly(widths_);
  if (!terms.problem().likelihood.peaked()) leap(terms, start);
  terms.expand(start, widths_, expansion_);
  return expansion_.value;
}

void LaplaceSearch::climb_from(PosteriorTerms& terms, const Vector& start,
                               LaplaceApproximation& laplace) {
  laplace = {};
  laplace.mean = start;
  laplace.solid = true;
  rough_ = barred_ = false;
  terms.slacks(start, slack_);
  terms.spread_evenly(widths_);
  if (!terms.problem().likelihood.peaked()) raise_barrier(terms, 0);
  climb(terms, laplace, kInfinity);
  laplace.solid = is_finite(laplace);
}

double LaplaceSearch::sds_apart(const Vector& a, const Vector& b) const {
  Vector apart = a, pulled(a.size(), 0);
  for (std::size_t p = 0; p < a.size(); ++p) apart[p] -= b[p];
  model_.add_product(1, apart, pulled);
  return std::sqrt(std::abs(dot(apart, pulled)));
}

void LaplaceSearch::return_to(PosteriorTerms& terms, const LaplaceApproximation& laplace) {
  terms.measure(laplace.root, widths_);
  terms.expand(laplace.mean, widths_, expansion_);
}

NonNormality LaplaceSearch::shape(const PosteriorTerms& terms, const LaplaceApproximation& laplace,
                                  const Vector& functional) {
  if (!terms.is_curved()) return {};
  laplace.root.solve(functional, step_);
  const double per_sd = 1 / std::sqrt(dot(functional, step_));
  for (double& covariance : step_) covariance *= per_sd;
  terms.curved.times(step_.data(), scratch_);
  NonNormality shape =
      sum_shape(terms.curved.count(), expansion_, widths_.sd.data(), scratch_.data());
  shape.skew += terms.problem().basis.cubic_part(terms.series, step_);
  return shape;
}

}  // namespace locbayes
