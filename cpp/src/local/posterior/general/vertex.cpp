#include "local/posterior/general/vertex.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "support/simplex.hpp"

namespace locbayes {
namespace {

constexpr int kManyWalls = 4096;
constexpr int kMost = kMostIntegrated + 1;
using Unknowns = std::array<double, kMost>;

// What gives way to the slack s, which is the last unknown unless nothing does.
enum class Give { kNothing, kRows, kAll };

// The first wall whose value falls furthest short of limit + give s, or `count` if none does by
// more than `least`. It overwrites the values.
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

// Minimises cost · (t, s) under wallᵢ · t - s ≥ limitᵢ, and returns s.
double minimise_within(const Terms& terms, const Unknowns& cost, Give giving, Vector& t) {
  const int size = terms.problem().size();
  const int count = terms.walls.count();
  Buffer<double> give(count, giving == Give::kAll ? 1 : 0), slack;
  std::fill_n(give.data(), terms.digest.floors.size(), 1);
  std::fill_n(give.data() + terms.first_ceiling, terms.digest.ceilings.size(), 1);
  double largest = terms.problem().sites.size();
  for (int i = 0; i < count; ++i) largest = std::max(largest, give[i] * std::abs(terms.limits[i]));

  const auto most_violated = [&](const Unknowns& z, double worst, Unknowns& normal, double& bound) {
    if (count > kManyWalls) checkpoint();
    terms.walls.times(z.data(), slack);
    const int found =
        find_worst(count, terms.limits.data(), give.data(), z[size], worst, slack.data());
    if (found == count) return false;
    for (int p = 0; p < size; ++p) normal[p] = terms.walls(found, p);
    normal[size] = -give[found];
    bound = terms.limits[found];
    return true;
  };
  Unknowns z{};
  dual_simplex<kMost>(giving == Give::kNothing ? size : size + 1, cost.data(), 1e8 * largest,
                      1e-14 * terms.problem().sites.size(), most_violated, z);
  t.assign(z.begin(), z.begin() + size);
  return z[size];
}

// Goldfarb and Idnani's method. It starts at the form's own peak, and meets one wall after another.
class PeakWithinWalls {
 public:
  PeakWithinWalls(const QuadraticForm& form, Vector& step) : step_(step) {
    root_.factor(form.curvature, static_cast<int>(form.slope.size()));
    root_.solve(form.slope, step);
  }

  // Raises normal · step by `shortfall`, and lets go of the walls that then stop pushing.
  bool meet(Vector normal, double shortfall) {
    Wall wall{std::move(normal), {}, 0};
    root_.solve(wall.normal, wall.response);
    for (;;) {
      const Vector relief = relief_by(wall);
      Vector direction = wall.response;
      for (std::size_t j = 0; j < held_.size(); ++j) {
        for (std::size_t p = 0; p < step_.size(); ++p)
          direction[p] -= relief[j] * held_[j].response[p];
      }
      const double rate = held_.size() < step_.size() ? dot(wall.normal, direction) : 0;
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
      wall.force += force;
      shortfall -= force * rate;
      if (released == held_.end()) break;
      held_.erase(released);
    }
    held_.push_back(std::move(wall));
    return true;
  }

 private:
  struct Wall {
    Vector normal, response;  // how far a unit of its force moves the peak
    double force;
  };

  // How much less each held wall must push, for each unit of this one's force.
  Vector relief_by(const Wall& wall) {
    Vector gram, overlap, relief;
    for (std::size_t j = 0; j < held_.size(); ++j) {
      overlap.push_back(dot(held_[j].normal, wall.response));
      for (std::size_t k = 0; k <= j; ++k) gram.push_back(dot(held_[j].normal, held_[k].response));
    }
    gram_root_.factor(gram, static_cast<int>(held_.size()));
    gram_root_.solve(overlap, relief);
    return relief;
  }

  Vector& step_;
  InverseRoot root_, gram_root_;
  std::vector<Wall> held_;
};

}  // namespace

double find_deepest(const Terms& terms, Vector& t) {
  Unknowns cost{};
  cost[terms.problem().size()] = -1;
  const double slack = minimise_within(terms, cost, Give::kAll, t);
  const bool boxed =
      terms.limits.size() > terms.digest.floors.size() + terms.digest.ceilings.size();
  return slack < 0 && boxed ? minimise_within(terms, cost, Give::kRows, t) : slack;
}

void find_furthest(const Terms& terms, const Vector& slope, Vector& t) {
  Unknowns cost{};
  // On a symmetric window, rounding errors must not choose between equal corners.
  for (std::size_t p = 0; p < slope.size(); ++p) {
    cost[p] = std::abs(slope[p]) > 1e-12 * std::abs(slope[0]) ? -slope[p] / std::abs(slope[0]) : 0;
  }
  minimise_within(terms, cost, Give::kNothing, t);
}

void find_highest(const Terms& terms, const QuadraticForm& form, const Vector& t, Vector& step) {
  const int size = terms.problem().size();
  PeakWithinWalls peak(form, step);
  Buffer<double> slack;
  const double tolerance = 1e-3 * terms.slacks(t, slack);
  Vector reached(size), normal(size);
  for (int round = 0; round < 12 * size; ++round) {
    if (terms.walls.count() > kManyWalls) checkpoint();
    for (int p = 0; p < size; ++p) reached[p] = t[p] + step[p];
    const double least = terms.slacks(reached, slack);
    if (!(least < -tolerance)) return;
    const auto worst =
        static_cast<int>(std::find(slack.begin(), slack.end(), least) - slack.begin());
    for (int p = 0; p < size; ++p) normal[p] = terms.walls(worst, p);
    if (!peak.meet(normal, -least)) return;
  }
}

}  // namespace locbayes
