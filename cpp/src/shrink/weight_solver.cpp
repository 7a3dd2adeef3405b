#include "shrink/weight_solver.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/parallel.hpp"

namespace locbayes::shrinkage {
namespace {

double longest_step(const std::vector<double>& value, const std::vector<double>& change) {
  constexpr double kShortOfBorder = 0.995;
  return kShortOfBorder / std::max(kShortOfBorder, dense::steepest_fall(value, change));
}

// The indices of the points, band by band. A few components gain nothing from more than one.
std::vector<std::vector<std::size_t>> split_by_error(const WeightedPoints& sample,
                                                     std::size_t components) {
  constexpr std::size_t kFewComponents = 96;
  constexpr std::size_t kFewestPoints = 192;
  constexpr double kWidestVariances = 3;
  std::vector<std::size_t> order(sample.size());
  std::iota(order.begin(), order.end(), 0);
  if (components <= kFewComponents) return {order};
  std::sort(order.begin(), order.end(),
            [&](std::size_t a, std::size_t b) { return sample.variance[a] < sample.variance[b]; });
  std::vector<std::vector<std::size_t>> bands(1);
  for (const std::size_t i : order) {
    if (bands.back().size() >= kFewestPoints &&
        sample.variance[i] > kWidestVariances * sample.variance[bands.back().front()]) {
      bands.emplace_back();
    }
    bands.back().push_back(i);
  }
  for (auto& group : bands) std::sort(group.begin(), group.end());
  return bands;
}

}  // namespace

WeightSolver::WeightSolver(const WeightedPoints& sample, PriorMixture components)
    : rows_(sample.rows),
      components_(std::move(components)),
      w_(components_.size(), 1.0 / components_.size()),
      y_(sample.size()),
      z_(components_.size()) {
  for (const auto& points : split_by_error(sample, components_.size())) add_group(sample, points);
  for (const PriorComponent& component : components_) pseudo_total_ += component.weight;
  // A few steps of EM, which cost little, at a level where the path is easy to find.
  constexpr int kWarmUpSteps = 3;
  const double level = std::max(1.0, 0.02 * sample.rows / pseudo_total_);
  for (int step = 0;; ++step) {
    mix(w_, f_);
    for (std::size_t i = 0; i < y_.size(); ++i) y_[i] = count_[i] / f_[i];
    if (step == kWarmUpSteps) break;
    const Entries gradient = project(y_);
    for (std::size_t k = 0; k < w_.size(); ++k) {
      w_[k] = (w_[k] * gradient[k] + level * components_[k].weight) / sample.rows;
    }
  }
  for (std::size_t k = 0; k < w_.size(); ++k) z_[k] = level * components_[k].weight / w_[k];
}

void WeightSolver::add_group(const WeightedPoints& sample, const std::vector<std::size_t>& points) {
  const std::size_t size = points.size(), start = count_.size();
  Measurements own(sample.law);
  for (const std::size_t i : points) {
    own.push_back(sample.row(i));
    count_.push_back(sample.count[i]);
  }
  own.finish();
  ErrorGroup& group =
      groups_.emplace_back(ErrorGroup{start, ComponentDensities(own, components_), {}});
  for (std::size_t k = 0; k < components_.size(); ++k) {
    const double* column = group.likelihood.column(k);
    std::size_t first = 0, last = size;
    while (first < last && column[first] == 0) ++first;
    while (first < last && column[last - 1] == 0) --last;
    group.spans.emplace_back(first, last);
  }
}

void WeightSolver::mix(const Entries& weights, Entries& mixed) const {
  mixed.assign(count_.size(), 0);
  for (const ErrorGroup& group : groups_) {
    for (std::size_t k = 0; k < weights.size(); ++k) {
      const auto [first, last] = group.spans[k];
      if (first == last) continue;
      dense::add_multiple(&mixed[group.first + first], weights[k],
                          group.likelihood.column(k) + first, last - first);
    }
  }
}

WeightSolver::Entries WeightSolver::project(const Entries& per_point) const {
  Entries sums(w_.size());
  for (const ErrorGroup& group : groups_) {
    for (std::size_t k = 0; k < sums.size(); ++k) {
      const auto [first, last] = group.spans[k];
      if (first == last) continue;
      sums[k] += dense::dot(&per_point[group.first + first], group.likelihood.column(k) + first,
                            last - first);
    }
  }
  return sums;
}

bool WeightSolver::is_centred(double level) const {
  // Below level 1 only the likelihood matters, and a neighbour of the path has the same.
  const double slack = level < 1 ? 1 : 0.05;
  if (infeasible_ * rows_ > level * pseudo_total_) return false;
  for (std::size_t k = 0; k < w_.size(); ++k) {
    if (std::abs(w_[k] * z_[k] / (level * components_[k].weight) - 1) > slack) return false;
  }
  double misfit = 0;
  for (std::size_t i = 0; i < y_.size(); ++i) {
    misfit += std::pow(y_[i] * f_[i] - count_[i], 2) / count_[i];
  }
  return misfit < 0.01 * level * pseudo_total_;
}

// Lᵀ diag(y/f) L + diag(z/w)
void WeightSolver::factorise() {
  Entries root(y_.size());
  for (std::size_t i = 0; i < root.size(); ++i) root[i] = std::sqrt(y_[i] / f_[i]);
  hessian_.reset(w_.size());
  for (const ErrorGroup& group : groups_) {
    hessian_.add(group.likelihood.column(0), {&root[group.first], group.likelihood.points()},
                 group.spans);
  }
  for (std::size_t k = 0; k < w_.size(); ++k) {
    double& diagonal = hessian_.diagonal(k);
    // Neighbouring columns are equal to within rounding, which must not make a pivot negative.
    diagonal = diagonal * (1 + 1e-13) + z_[k] / w_[k];
  }
  hessian_.factorise();
}

// Linearises the three equations. Mehrotra's correction takes their second-order terms, the
// products of two changes, from a predicted step.
WeightSolver::InteriorPointStep WeightSolver::newton_step(
    double level, const InteriorPointStep* predicted) const {
  InteriorPointStep step{{}, {}, count_, Entries(w_.size())};
  const double trust = predicted ? predicted->primal * predicted->dual : 0;
  for (std::size_t i = 0; i < y_.size(); ++i) {
    if (predicted) step.y[i] -= trust * predicted->y[i] * predicted->f[i];
    step.y[i] /= f_[i];
  }
  step.w = project(step.y);
  for (std::size_t k = 0; k < w_.size(); ++k) {
    const double product = predicted ? trust * predicted->w[k] * predicted->z[k] : 0;
    step.z[k] = (level * components_[k].weight - product) / w_[k];
    step.w[k] += step.z[k] - rows_;
  }
  hessian_.solve(step.w);
  mix(step.w, step.f);
  for (std::size_t i = 0; i < y_.size(); ++i) step.y[i] -= y_[i] * (1 + step.f[i] / f_[i]);
  for (std::size_t k = 0; k < w_.size(); ++k) step.z[k] -= z_[k] * (1 + step.w[k] / w_[k]);
  step.primal = longest_step(w_, step.w);
  step.dual = std::min(longest_step(y_, step.y), longest_step(z_, step.z));
  return step;
}

void WeightSolver::descend_to(double level) {
  constexpr int kMostSteps = 100;
  for (int iteration = 0; iteration < kMostSteps && !is_centred(level); ++iteration) {
    checkpoint();
    factorise();
    const InteriorPointStep predicted = newton_step(level, nullptr);
    // The further the predicted step could go, the lower the next level.
    double now = 0, then = 0;
    for (std::size_t k = 0; k < w_.size(); ++k) {
      now += w_[k] * z_[k];
      then +=
          (w_[k] + predicted.primal * predicted.w[k]) * (z_[k] + predicted.dual * predicted.z[k]);
    }
    const double aim = std::min(1.0, std::pow(then / now, 3)) * now / pseudo_total_;
    InteriorPointStep step = newton_step(std::max(level, aim), &predicted);
    // The correction is a guess, which can lead into the border.
    if (step.length() < std::min(0.9, predicted.length())) {
      step = newton_step(std::max(level, aim), nullptr);
    }
    const double length = step.length();
    dense::add_multiple(w_.data(), length, step.w.data(), w_.size());
    dense::add_multiple(f_.data(), length, step.f.data(), f_.size());
    dense::add_multiple(y_.data(), length, step.y.data(), y_.size());
    dense::add_multiple(z_.data(), length, step.z.data(), z_.size());
    infeasible_ *= 1 - length;
  }
}

PriorMixture WeightSolver::mixture() const {
  PriorMixture mixture = components_;
  const double total = std::accumulate(w_.begin(), w_.end(), 0.0);
  for (std::size_t k = 0; k < w_.size(); ++k) mixture[k].weight = w_[k] / total;
  return mixture;
}

double WeightSolver::log_likelihood() const {
  const double total = std::accumulate(w_.begin(), w_.end(), 0.0);
  double sum = -rows_ * std::log(total);
  for (const ErrorGroup& group : groups_) {
    const std::size_t size = group.likelihood.points();
    sum += group.likelihood.log_likelihood({&f_[group.first], size}, {&count_[group.first], size});
  }
  return sum;
}

}  // namespace locbayes::shrinkage
