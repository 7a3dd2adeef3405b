#include "local/posterior/general/vertex.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "support/simplex.hpp"

namespace locbayes {
namespace {

constexpr int kManyConstraints = 4096;
constexpr int kMost = kMostIntegrated + 1;
using Unknowns = std::array<double, kMost>;

// What gives way to the slack s, which is the last unknown unless nothing does.
enum class Give { kNothing, kRows, kAll };

// The first constraint whose value falls furthest short of limit + give s, or `count` if none does
// by more than `least`. It overwrites the values.
LOCBAYES_VECTORISED int find_worst(int count, const double* limits, const double* give, double s,
                                   double least, double* values) {
  double worst = least;
#pragma omp simd reduction(max : worst)
  for (int i = 0; i < count; ++i) {
    values[i] = limits[i] + give[i] * s - values[i];
    worst = simd::max(values[i], worst);
  }
  if (!(worst > least)) return count;
  int first = count;
#pragma omp simd reduction(min : first)
  for (int i = 0; i < count; ++i) first = simd::min(values[i] == worst ? i : count, first);
  return first;
}

// Minimises cost · (t, s) under aᵢ · t - s ≥ limitᵢ, and returns s.
double minimise_within(const PosteriorTerms& terms, const Unknowns& cost, Give giving, Vector& t) {
  const int size = terms.problem().size();
  const int count = terms.constraints.count();
  Buffer<double> give(count, giving == Give::kAll ? 1 : 0), slack;
  std::fill_n(give.data(), terms.statistics.floors.size(), 1);
  std::fill_n(give.data() + terms.first_ceiling, terms.statistics.ceilings.size(), 1);
  double largest = terms.problem().likelihood.scale();
  for (int i = 0; i < count; ++i) largest = std::max(largest, give[i] * std::abs(terms.limits[i]));

  const auto most_violated = [&](const Unknowns& z, double worst, Unknowns& normal, double& bound) {
    if (count > kManyConstraints) checkpoint();
    terms.constraints.times(z.data(), slack);
    const int found =
        find_worst(count, terms.limits.data(), give.data(), z[size], worst, slack.data());
    if (found == count) return false;
    for (int p = 0; p < size; ++p) normal[p] = terms.constraints(found, p);
    normal[size] = -give[found];
    bound = terms.limits[found];
    return true;
  };
  Unknowns z{};
  dual_simplex<kMost>(giving == Give::kNothing ? size : size + 1, cost.data(), 1e8 * largest,
                      1e-14 * terms.problem().likelihood.scale(), most_violated, z);
  t.assign(z.begin(), z.begin() + size);
  return z[size];
}

// Goldfarb and Idnani's method. It starts at the form's own peak, and meets one constraint after
// another.
class ConstrainedPeak {
 public:
  ConstrainedPeak(const QuadraticForm& form, Vector& step) : step_(step) {
    root_.factor(form.curvature, static_cast<int>(form.slope.size()));
    root_.solve(form.slope, step);
  }

  // Raises normal · step by `shortfall`, and lets go of the constraints that then stop pushing.
  bool meet(Vector normal, double shortfall) {
    ActiveConstraint constraint{std::move(normal), {}, 0};
    root_.solve(constraint.normal, constraint.response);
    for (;;) {
      const Vector relief = relief_by(constraint);
      Vector direction = constraint.response;
      for (std::size_t j = 0; j < held_.size(); ++j) {
        for (std::size_t p = 0; p < step_.size(); ++p)
          direction[p] -= relief[j] * held_[j].response[p];
      }
      const double rate = held_.size() < step_.size() ? dot(constraint.normal, direction) : 0;
      double force = rate > 0 ? shortfall / rate : kInfinity;
      auto released = held_.end();
      for (auto other = held_.begin(); other != held_.end(); ++other) {
        const double limit = other->force / relief[other - held_.begin()];
        if (relief[other - held_.begin()] > 0 && limit < force) {
          force = limit;
          released = other;
        }
      }
      if (!(force < kInfinity)) return false;
      for (std::size_t p = 0; p < step_.size(); ++p) step_[p] += force * direction[p];
      for (std::size_t j = 0; j < held_.size(); ++j) held_[j].force -= force * relief[j];
      constraint.force += force;
      shortfall -= force * rate;
      if (released == held_.end()) break;
      held_.erase(released);
    }
    held_.push_back(std::move(constraint));
    return true;
  }

 private:
  struct ActiveConstraint {
    Vector normal, response;  // how far a unit of its force moves the peak
    double force;
  };

  // How much less each held constraint must push, for each unit of this one's force.
  Vector relief_by(const ActiveConstraint& constraint) {
    Vector gram, overlap, relief;
    for (std::size_t j = 0; j < held_.size(); ++j) {
      overlap.push_back(dot(held_[j].normal, constraint.response));
      for (std::size_t k = 0; k <= j; ++k) gram.push_back(dot(held_[j].normal, held_[k].response));
    }
    gram_root_.factor(gram, static_cast<int>(held_.size()));
    gram_root_.solve(overlap, relief);
    return relief;
  }

  Vector& step_;
  InverseRoot root_, gram_root_;
  std::vector<ActiveConstraint> held_;
};

}  // namespace

double find_deepest(const PosteriorTerms& terms, Vector& t) {
  Unknowns cost{};
  cost[terms.problem().size()] = -1;
  const double slack = minimise_within(terms, cost, Give::kAll, t);
  const bool boxed =
      terms.limits.size() > terms.statistics.floors.size() + terms.statistics.ceilings.size();
  return slack < 0 && boxed ? minimise_within(terms, cost, Give::kRows, t) : slack;
}

void find_furthest(const PosteriorTerms& terms, const Vector& slope, Vector& t) {
  Unknowns cost{};
  // On a symmetric window, rounding errors must not choose between equal corners.
  for (std::size_t p = 0; p < slope.size(); ++p) {
    cost[p] = std::abs(slope[p]) > 1e-12 * std::abs(slope[0]) ? -slope[p] / std::abs(slope[0]) : 0;
  }
  minimise_within(terms, cost, Give::kNothing, t);
}

void find_highest(const PosteriorTerms& terms, const QuadraticForm& form, const Vector& t,
                  Vector& step) {
  const int size = terms.problem().size();
  ConstrainedPeak peak(form, step);
  Buffer<double> slack;
  const double tolerance = 1e-3 * terms.slacks(t, slack);
  Vector reached(size), normal(size);
  for (int round = 0; round < 12 * size; ++round) {
    if (terms.constraints.count() > kManyConstraints) checkpoint();
    for (int p = 0; p < size; ++p) reached[p] = t[p] + step[p];
    const double least = terms.slacks(reached, slack);
    if (!(least < -tolerance)) return;
    const auto worst =
        static_cast<int>(std::find(slack.begin(), slack.end(), least) - slack.begin());
    for (int p = 0; p < size; ++p) normal[p] = terms.constraints(worst, p);
    if (!peak.meet(normal, -least)) return;
  }
}

}  // namespace locbayes
