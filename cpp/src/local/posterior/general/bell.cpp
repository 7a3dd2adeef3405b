#include "local/posterior/general/bell.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "local/posterior/general/vertex.hpp"
#include "support/parallel.hpp"

namespace locbayes {
namespace {

// A wall this many sd away moves a median by 0.004 sd.
constexpr double kOutOfReach = 3;
// The share of the way to a wall that one step may go.
constexpr double kBoldness = 0.9;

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
// Then sets each weight to its wall's leverage, plus a share of the mean that is small after a full
// step and so follows the central path. Returns Σ force · slack.
LOCBAYES_VECTORISED double move_forces(int count, double length, const double* slack,
                                       const double* rate, const double* sd,
                                       const double* stiffness, double* push, double* force,
                                       double* weight) {
  double fastest = kBoldness;
#pragma omp simd reduction(max : fastest)
  for (int i = 0; i < count; ++i) {
    push[i] -= force[i] + stiffness[i] * rate[i];
    fastest = simd::max(fastest, -push[i] / force[i]);
  }
  const double dual_length = kBoldness / fastest;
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

LOCBAYES_VECTORISED Shape sum_shape(int count, const Expansion& expansion, const double* sd,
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

bool is_finite(const Bell& bell) {
  return std::isfinite(dot(bell.mean, bell.mean)) && (!bell.solid || bell.root.is_finite());
}

}  // namespace

// Readings, or a bound, that are scores of orders of magnitude apart can overflow the search.
void BellSearch::find(Terms& terms, const Bell* start, Bell& bell, bool rough) {
  rough_ = rough && start != nullptr;
  search(terms, start, bell);
  if (is_finite(bell)) return;
  const auto [low, high] = terms.constants();
  bell = {};
  bell.mean.assign(terms.problem().size(), 0);
  bell.mean[0] = std::min(std::max(likely_constant(terms), low), high);
}

void BellSearch::search(Terms& terms, const Bell* start, Bell& bell) {
  const Sites& sites = terms.problem().sites;
  bell.violation = 0;
  bell.solid = bell.free = true;
  bell.clearance = kInfinity;
  if (terms.walls.count() == 0 && !sites.curved()) {
    terms.problem().basis.quadratic_part(terms.digest.series, model_);
    bell.root.factor(model_.curvature, terms.problem().size());
    return bell.root.solve(model_.slope, bell.mean);
  }
  barred_ = false;
  const bool guided = start != nullptr && start->solid;
  if (guided && terms.slacks(start->mean, slack_) > 0) {
    bell.mean = start->mean;
    terms.measure(start->root, widths_);
    if (!sites.peaked() || (!start->free && clearance(terms, *start) < kOutOfReach)) {
      raise_barrier(terms, 0);
    }
    return climb(terms, bell, start->root.log_determinant());
  }
  if (!start_cold(terms, bell)) return;
  terms.spread_evenly(widths_);
  if (guided && sites.curved()) approach(terms, start->mean, bell.mean);
  if (!sites.peaked() && sites.form() != Likelihood::kBand) leap(terms, bell.mean);
  if (!sites.peaked() || (guided && sites.curved())) raise_barrier(terms, 0);
  climb(terms, bell, kInfinity);
}

// Starts from a constant if one keeps within the walls.
bool BellSearch::start_cold(Terms& terms, Bell& bell) {
  const Problem& problem = terms.problem();
  const Sites& sites = problem.sites;
  const auto [low, high] = terms.constants();
  double extent = 0;
  for (const double limit : {low, high}) extent += std::isfinite(limit) ? std::abs(limit) : 0;
  const double rounding = 1e-12 * sites.size() + 4e-16 * extent;

  // A peaked law keeps about a posterior sd from the walls, and the others well clear of them.
  const bool multiplicative = sites.form() == Likelihood::kCeiling;
  double room = multiplicative ? low / 4 : sites.size();
  if (sites.form() == Likelihood::kFamily) room = sites.law().variance().linear;
  if (sites.peaked()) room *= problem.model.m / terms.digest.count;
  room = std::min(std::max(room, 4e-16 * extent), (high - low) / 2);

  bell.mean.assign(problem.size(), 0);
  if (high - low > 1e-14 * extent && sites.form() != Likelihood::kBand) {
    const double likely = sites.peaked() ? likely_constant(terms) : sites.law().side() * kInfinity;
    bell.mean[0] = std::min(std::max(likely, low + room), high - room);
  } else {
    const double slack = find_deepest(terms, bell.mean);
    bell.violation = slack < -rounding ? -slack : 0;
    bell.solid = slack > rounding;
  }
  bell.solid = bell.solid && terms.slacks(bell.mean, slack_) > 0;
  return bell.free = bell.solid;
}

// Moves t toward a target beyond the walls, and stops as far short of them. A series is only good
// near there.
void BellSearch::approach(const Terms& terms, const Vector& target, Vector& t) {
  terms.slacks(target, rate_);
  double back = 1e-9;
  for (int i = 0; i < terms.walls.count(); ++i) {
    if (rate_[i] < 0) back = simd::max(back, 2 * rate_[i] / (rate_[i] - slack_[i]));
  }
  step_ = target;
  for (std::size_t p = 0; p < t.size(); ++p) step_[p] += std::min(back, 1.0) * (t[p] - target[p]);
  if (terms.slacks(step_, slack_) > 0) return t.swap(step_);
  terms.slacks(t, slack_);
}

// A barrier would creep along the walls, so this goes to the best place within them under one model
// of the likelihood after another.
void BellSearch::leap(Terms& terms, Vector& t) {
  constexpr int kMostLeaps = 6;
  for (int leaps = 0; leaps < kMostLeaps; ++leaps) {
    const double gain =
        terms.problem().sites.peaked() ? leap_to_peak(terms, t) : leap_to_corner(terms, t);
    if (!(gain > 2 * t.size()) || !terms.bends()) return;
  }
}

// Goes most of the way to the peak of the quadratic, or less if that does not gain.
double BellSearch::leap_to_peak(Terms& terms, Vector& t) {
  const int size = terms.problem().size();
  terms.expand(t, widths_, expansion_);
  const double value = expansion_.value;
  terms.problem().basis.quadratic_part(terms.series, model_);
  terms.curved.add_sums(expansion_.slope.data(), expansion_.firm.data(), model_);
  // Counts of 0 have no curvature.
  for (int p = 0; p < size; ++p) {
    model_.curvature[QuadraticForm::entry(p, p)] +=
        1e-4 * std::abs(model_.slope[0]) / terms.problem().sites.size();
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
double BellSearch::leap_to_corner(Terms& terms, Vector& t) {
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

double BellSearch::likely_constant(const Terms& terms) {
  const Readings& readings = terms.readings;
  if (readings.count() == 0) {
    terms.problem().basis.quadratic_part(terms.digest.series, model_);
    const double step = model_.curvature[0] > 0 ? model_.slope[0] / model_.curvature[0] : 0;
    return terms.digest.series.reference[0] + step;
  }
  if (terms.problem().sites.form() == Likelihood::kGeneral) {
    return readings.quantile(0.5);
  }
  return std::inner_product(readings.y.begin(), readings.y.end(), readings.weight.begin(), 0.0) /
         std::reduce(readings.weight.begin(), readings.weight.end());
}

// Beyond `weight` each, the walls share one unit for each coefficient, and the near ones get most.
void BellSearch::raise_barrier(const Terms& terms, double weight) {
  const int count = terms.walls.count();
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
bool BellSearch::factor(const Terms& terms, Bell& bell) {
  if (barred_) {
    barrier_terms(terms.walls.count(), slack_.data(), weight_.data(), force_.data(), push_.data(),
                  stiffness_.data());
  }
  for (const Buffer<double>* curvature : {&expansion_.curvature, &expansion_.firm}) {
    course_.timid = curvature == &expansion_.firm;
    if (course_.wary && !course_.timid) continue;
    terms.problem().basis.quadratic_part(terms.series, model_);
    // Rows that press f against walls are convex, if anything, so their tangent bounds them.
    const bool peaked = terms.problem().sites.peaked();
    if (!peaked) std::fill(model_.curvature.begin(), model_.curvature.end(), 0.0);
    terms.curved.add_sums(expansion_.slope.data(), peaked ? curvature->data() : nullptr, model_);
    bell.pull = std::pow(model_.slope[0], 2) > 4 * model_.curvature[0] ? model_.slope[0] : 0;
    if (barred_) terms.walls.add_sums(push_.data(), stiffness_.data(), model_);
    if (bell.root.factor(model_.curvature, terms.problem().size()) > 0) return true;
  }
  return false;
}

double BellSearch::clearance(const Terms& terms, const Bell& bell) {
  terms.walls.deviations(bell.root, scratch_);
  return 1 / greatest_ratio(terms.walls.count(), 1, scratch_.data(), slack_.data());
}

// `slack_` and `widths_` are those of the start.
void BellSearch::climb(Terms& terms, Bell& bell, double log_size) {
  constexpr int kMostRounds = 100, kManyRows = 4096;
  const Sites& sites = terms.problem().sites;
  const int size = terms.problem().size();
  const bool may_wander = sites.form() == Likelihood::kGeneral && terms.digest.count < 8 * size;
  Vector& t = bell.mean;
  bell.free = false;
  course_ = {};
  course_.may_lift = sites.peaked();
  for (int& round = course_.round; round < kMostRounds; ++round) {
    const bool many = terms.curved.count() + terms.walls.count() > kManyRows;
    if (many) checkpoint();
    terms.expand(t, widths_, expansion_);
    if (many) checkpoint();
    const double value = expansion_.value;
    // Few rows with heavy tails can throw Newton's method about for ever.
    course_.wary |= may_wander && round > 1 && value < course_.best - 0.3;
    if (value < course_.to_beat && terms.bends()) {
      for (int p = 0; p < size; ++p) t[p] = previous_[p] + (t[p] - previous_[p]) / 4;
      terms.slacks(t, slack_);
      continue;
    }
    const Step step = plan_step(terms, bell);
    if (is_blocked(terms, bell, step)) continue;
    if (barred_) {
      terms.walls.deviations(bell.root, scratch_);
      course_.gap = move_forces(terms.walls.count(), step.length, slack_.data(), rate_.data(),
                                scratch_.data(), stiffness_.data(), push_.data(), force_.data(),
                                weight_.data());
    }
    // The average's peak is a little off the peak, and a barrier pushes further.
    course_.to_beat =
        value - (1 + size + 3 * course_.gap + expansion_.rounding + 1e-13 * std::abs(value));
    previous_ = t;
    for (int p = 0; p < size; ++p) t[p] += step.length * step_[p];
    terms.measure(bell.root, widths_);
    const double old_log_size = std::exchange(log_size, bell.root.log_determinant());
    bell.log_mass = value + log_size;
    if (!(terms.slacks(t, slack_) > 0)) {
      t = previous_;  // the walls are within rounding error
      return;
    }
    if (has_arrived(terms, bell, step, std::abs(log_size - old_log_size) / size)) return;
  }
}

// Writes the direction into `step_`, and its effect on the slacks into `rate_`.
BellSearch::Step BellSearch::plan_step(const Terms& terms, Bell& bell) {
  constexpr double kLongestStride = 16;
  const int walls = terms.walls.count();
  if (!factor(terms, bell) && !barred_ && walls > 0) {
    raise_barrier(terms, 0);
    factor(terms, bell);
  }
  bell.root.solve(model_.slope, step_);
  const double gain = dot(model_.slope, step_);
  if (course_.round == 0 && rough_) course_.enough = std::max(course_.enough, gain / 400);
  // Where the log-posterior is not concave, steps are too short. They grow while they rise.
  const bool rises = !barred_ && expansion_.value > course_.best + kSlightGain;
  const bool strides = course_.timid && !course_.wary && rises && course_.round > 2;
  course_.best = std::max(course_.best, expansion_.value);
  course_.stride = strides ? std::min(2 * course_.stride, kLongestStride) : 1;
  for (double& part : step_) part *= course_.stride;
  terms.walls.times(step_.data(), rate_);
  const double closing = greatest_ratio(walls, -1, rate_.data(), slack_.data());
  return {gain, kBoldness / std::max(closing, kBoldness), rises};
}

// If walls stand in the way, raises a barrier, and first leaps along them if t has been creeping.
bool BellSearch::is_blocked(Terms& terms, Bell& bell, const Step& step) {
  constexpr int kPatience = 5;
  const int size = terms.problem().size();
  const double gain = step.length * step.gain;
  if (!barred_) {
    if (step.length < 0.7) raise_barrier(terms, gain / terms.walls.count());
    return barred_;
  }
  // The signs are short steps in a row, and gains that do not fade.
  const bool peaked = terms.problem().sites.peaked();
  course_.short_steps = step.length < 0.3 ? course_.short_steps + 1 : 0;
  if (course_.barred_rounds++ % kPatience == 0) course_.value_then = expansion_.value;
  const bool jammed = course_.short_steps >= 2 && gain > course_.gap + size;
  const bool creeps = peaked && course_.barred_rounds % kPatience == 0 &&
                      expansion_.value > course_.value_then + size;
  if (!jammed && !creeps) return false;
  const bool leaps = peaked || bell.pull != 0;
  if (leaps) leap(terms, bell.mean);
  raise_barrier(terms, leaps ? 0 : gain / terms.walls.count());
  course_.short_steps = course_.barred_rounds = course_.calm_rounds = 0;
  course_.to_beat = -kInfinity;
  return true;
}

// `growth` is the mean change in the logarithms of the bell's axes. A bell at rest may still have
// to try without its barrier, or with one.
bool BellSearch::has_arrived(const Terms& terms, Bell& bell, const Step& step, double growth) {
  constexpr int kMostCalmRounds = 8;
  const int size = terms.problem().size();
  const double gap = course_.gap;
  course_.calm_rounds += step.gain < size && gap < 2 * size && !step.rises ? 1 : 0;
  const bool rests = barred_ ? step.gain < 0.1 * size && growth < 0.12 && gap < 1.5 * size
                             : !terms.bends() || (step.gain < course_.enough && growth < 0.04);
  if (!rests && course_.calm_rounds < kMostCalmRounds) return false;
  bell.clearance = clearance(terms, bell);
  if (barred_ && course_.may_lift && bell.clearance > 0.8 * kOutOfReach) {
    barred_ = false;
    course_.gap = 0;
  } else if (!barred_ && bell.clearance < 1) {
    raise_barrier(terms, 0);
  } else {
    bell.free = rests && !barred_ && !course_.timid && bell.clearance >= kOutOfReach;
    return true;
  }
  course_.may_lift = false;
  course_.calm_rounds = 0;
  return false;
}

double BellSearch::ready(Terms& terms, Vector& start) {
  if (!(terms.slacks(start, slack_) > 0)) return -kInfinity;
  terms.spread_evenly(widths_);
  if (!terms.problem().sites.peaked()) leap(terms, start);
  terms.expand(start, widths_, expansion_);
  return expansion_.value;
}

void BellSearch::climb_from(Terms& terms, const Vector& start, Bell& bell) {
  bell = {};
  bell.mean = start;
  bell.solid = true;
  rough_ = barred_ = false;
  terms.slacks(start, slack_);
  terms.spread_evenly(widths_);
  if (!terms.problem().sites.peaked()) raise_barrier(terms, 0);
  climb(terms, bell, kInfinity);
  bell.solid = is_finite(bell);
}

double BellSearch::sds_apart(const Vector& a, const Vector& b) const {
  Vector apart = a, pulled(a.size(), 0);
  for (std::size_t p = 0; p < a.size(); ++p) apart[p] -= b[p];
  model_.add_product(1, apart, pulled);
  return std::sqrt(std::abs(dot(apart, pulled)));
}

void BellSearch::return_to(Terms& terms, const Bell& bell) {
  terms.measure(bell.root, widths_);
  terms.expand(bell.mean, widths_, expansion_);
}

Shape BellSearch::shape(const Terms& terms, const Bell& bell, const Vector& functional) {
  if (!terms.bends()) return {};
  bell.root.solve(functional, step_);
  const double per_sd = 1 / std::sqrt(dot(functional, step_));
  for (double& covariance : step_) covariance *= per_sd;
  terms.curved.times(step_.data(), scratch_);
  Shape shape = sum_shape(terms.curved.count(), expansion_, widths_.sd.data(), scratch_.data());
  shape.skew += terms.problem().basis.cubic_part(terms.series, step_);
  return shape;
}

}  // namespace locbayes
