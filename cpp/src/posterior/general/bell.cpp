#include "posterior/general/bell.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "posterior/general/vertex.hpp"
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

// Where the likelihood only presses f against the walls, a barrier would creep along them. If it is
// convex, each corner has a tangent that may favour another.
void BellSearch::leap(Terms& terms, Vector& t) {
  constexpr int kMostLeaps = 6;
  for (int leaps = 1; leap_once(terms, t) > 2 * t.size() && terms.bends() && leaps < kMostLeaps;) {
    ++leaps;
  }
}

// Goes to the best corner under the tangent, and steps back by about a posterior sd. Returns what
// the tangent gains.
double BellSearch::leap_once(Terms& terms, Vector& t) {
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
void BellSearch::climb(Terms& terms, Bell& bell, double old_log_size) {
  constexpr int kMostRounds = 100, kManyRows = 4096;
  const int size = terms.problem().size();
  const int walls = terms.walls.count();
  Vector& t = bell.mean;
  double to_beat = -kInfinity;
  double enough = 0.02;
  double gap = 0;
  int calm_rounds = 0;
  int short_steps = 0;
  bool may_lift = terms.problem().sites.peaked();
  bell.free = false;
  for (int round = 0; round < kMostRounds; ++round) {
    if (terms.curved.count() + walls > kManyRows) checkpoint();
    terms.expand(t, widths_, expansion_);
    if (terms.curved.count() > kManyRows) checkpoint();
    const double value = expansion_.value;
    if (value < to_beat && terms.bends()) {
      for (int p = 0; p < size; ++p) t[p] = previous_[p] + (t[p] - previous_[p]) / 4;
      terms.slacks(t, slack_);
      continue;
    }
    if (!factor(terms, bell) && !barred_ && walls > 0) {
      raise_barrier(terms, 0);
      factor(terms, bell);
    }
    bell.root.solve(model_.slope, step_);
    const double gain = dot(model_.slope, step_);
    if (round == 0 && rough_) enough = std::max(enough, gain / 400);
    terms.walls.times(step_.data(), rate_);
    const double length =
        kBoldness / std::max(greatest_ratio(walls, -1, rate_.data(), slack_.data()), kBoldness);
    if (!barred_ && length < 0.7) {
      raise_barrier(terms, length * gain / walls);
      continue;
    }
    // Short steps in a row mean that t is creeping along the walls, far from the central path.
    short_steps = length < 0.3 ? short_steps + 1 : 0;
    if (barred_ && short_steps >= 2 && length * gain > gap + size) {
      const bool presses = !terms.problem().sites.peaked() && bell.pull != 0;
      if (presses) leap(terms, t);
      raise_barrier(terms, presses ? 0 : length * gain / walls);
      short_steps = 0;
      to_beat = -kInfinity;
      continue;
    }
    if (barred_) {
      terms.walls.deviations(bell.root, scratch_);
      gap = move_forces(walls, length, slack_.data(), rate_.data(), scratch_.data(),
                        stiffness_.data(), push_.data(), force_.data(), weight_.data());
    }
    // The average's peak is a little off the peak, and a barrier pushes further.
    to_beat = value - (1 + size + 3 * gap + expansion_.rounding + 1e-13 * std::abs(value));
    previous_ = t;
    for (int p = 0; p < size; ++p) t[p] += length * step_[p];
    terms.measure(bell.root, widths_);
    const double log_size = bell.root.log_determinant();
    const double growth = std::abs(log_size - old_log_size) / size;
    old_log_size = log_size;
    bell.log_mass = value + log_size;
    if (!(terms.slacks(t, slack_) > 0)) {
      t = previous_;  // the walls are within rounding error
      return;
    }

    calm_rounds += gain < size && gap < 2 * size ? 1 : 0;
    const bool rests = barred_ ? gain < 0.1 * size && growth < 0.12 && gap < 1.5 * size
                               : !terms.bends() || (gain < enough && growth < 0.04);
    if (!rests && calm_rounds < (barred_ ? 8 : 40)) continue;
    const double clear = bell.clearance = clearance(terms, bell);
    if (barred_ && may_lift && clear > 0.8 * kOutOfReach) {
      barred_ = may_lift = false;
      gap = calm_rounds = 0;
    } else if (!barred_ && clear < 1) {
      raise_barrier(terms, 0);
      may_lift = false;
      calm_rounds = 0;
    } else {
      bell.free = rests && !barred_ && clear >= kOutOfReach;
      return;
    }
  }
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
