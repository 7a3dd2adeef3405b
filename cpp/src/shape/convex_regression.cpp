// Lawson and Hanson's active set method, for f = a + Σ cₖ (x - xₖ)₊ with cₖ ≥ 0. The slope c₀ is
// free unless f must rise. Each trial is a linear spline, whose normal equations are tridiagonal.
#include "shape/convex_regression.hpp"

#include <algorithm>
#include <cmath>

#include "support/parallel.hpp"

namespace locbayes::shape {
namespace {

struct LinearSpline {
  std::vector<double> value;  // at every node
  std::vector<double> kink;   // cₖ, which is 0 off the knots
};

// The least-squares spline. It is flat up to its first knot, and the last node is always one.
LinearSpline fit_spline(const WeightedNodes& nodes, const std::vector<std::size_t>& knots) {
  const auto& [x, y, weight] = nodes;
  const std::size_t count = knots.size();
  std::vector<double> diagonal(count), beside(count), height(count);
  for (std::size_t i = 0; i <= knots[0]; ++i) {
    diagonal[0] += weight[i];
    height[0] += weight[i] * y[i];
  }
  for (std::size_t k = 1; k < count; ++k) {
    const double start = x[knots[k - 1]];
    const double per_width = 1 / (x[knots[k]] - start);
    for (std::size_t i = knots[k - 1] + 1; i <= knots[k]; ++i) {
      const double t = (x[i] - start) * per_width;
      diagonal[k - 1] += weight[i] * (1 - t) * (1 - t);
      beside[k] += weight[i] * t * (1 - t);
      diagonal[k] += weight[i] * t * t;
      height[k - 1] += weight[i] * (1 - t) * y[i];
      height[k] += weight[i] * t * y[i];
    }
    const double factor = beside[k] / diagonal[k - 1];
    diagonal[k] -= factor * beside[k];
    height[k] -= factor * height[k - 1];
  }
  for (std::size_t k = count; k-- > 0;)
    height[k] = (height[k] - (k + 1 < count ? beside[k + 1] * height[k + 1] : 0)) / diagonal[k];

  LinearSpline spline{std::vector<double>(x.size(), height[0]), std::vector<double>(x.size())};
  double before = 0;
  for (std::size_t k = 1; k < count; ++k) {
    const std::size_t start = knots[k - 1];
    const double slope = (height[k] - height[k - 1]) / (x[knots[k]] - x[start]);
    spline.kink[start] = slope - before;
    before = slope;
    for (std::size_t i = start + 1; i <= knots[k]; ++i)
      spline.value[i] = spline.value[start] + slope * (x[i] - x[start]);
  }
  return spline;
}

// Between each two knots, adds the node with the largest Σ wᵢ rᵢ (xᵢ - xₖ)₊, which is the gain from
// a small kink there. Returns whether any passed `least`.
bool add_knots(const WeightedNodes& nodes, const std::vector<double>& fit, double least,
               std::vector<std::size_t>& knots) {
  const std::size_t count = knots.size();
  std::size_t end = fit.size() - 1;
  double pull = 0;
  for (std::size_t k = count; k-- > 0;) {
    const std::size_t first = k > 0 ? knots[k - 1] + 1 : 0;
    std::size_t best = knots[k];
    double gain = 0;  // It vanishes at every knot.
    double most = least;
    for (; end > 0 && end >= first; --end) {
      pull += nodes.weight[end] * (nodes.y[end] - fit[end]);
      gain += pull * (nodes.x[end] - nodes.x[end - 1]);
      if (end == first || gain <= most) continue;
      most = gain;
      best = end - 1;
    }
    if (best != knots[k]) knots.push_back(best);
  }
  std::sort(knots.begin(), knots.end());
  return knots.size() > count;
}

// Moves from the convex `kinks` toward the spline on the knots, and drops each knot whose kink
// reaches 0 on the way.
LinearSpline convex_spline(const WeightedNodes& nodes, bool rises, std::vector<double> kinks,
                           std::vector<std::size_t>& knots) {
  while (true) {
    checkpoint();
    LinearSpline trial = fit_spline(nodes, knots);
    const auto reach = [&](std::size_t i) {
      const bool binds = trial.kink[i] < 0 && (i > 0 || rises);
      return binds ? std::max(kinks[i], 0.0) / (std::max(kinks[i], 0.0) - trial.kink[i]) : 2;
    };
    double step = 2;
    for (const std::size_t i : knots) step = std::min(step, reach(i));
    if (step > 1) return trial;
    knots.erase(
        std::remove_if(knots.begin(), knots.end(), [&](std::size_t i) { return reach(i) <= step; }),
        knots.end());
    for (const std::size_t i : knots) kinks[i] += step * (trial.kink[i] - kinks[i]);
  }
}

}  // namespace

std::vector<double> convex_regression(WeightedNodes nodes, bool rises) {
  constexpr int kMostRounds = 200;  // Each about doubles the knots, and leaves a convex fit.
  const double origin = *std::min_element(nodes.y.begin(), nodes.y.end());
  double size = 0;
  for (std::size_t i = 0; i < nodes.y.size(); ++i) size += nodes.weight[i] * (nodes.y[i] -= origin);
  const double least_gain = 1e-14 * size * (nodes.x.back() - nodes.x.front());

  std::vector<std::size_t> knots{0, nodes.x.size() - 1};
  LinearSpline fit = convex_spline(nodes, rises, std::vector<double>(nodes.x.size()), knots);
  for (int round = 0; round < kMostRounds; ++round) {
    const std::vector<std::size_t> before = knots;
    if (!add_knots(nodes, fit.value, least_gain, knots)) break;
    fit = convex_spline(nodes, rises, fit.kink, knots);
    if (knots == before) break;
  }
  for (double& value : fit.value) value += origin;
  return fit.value;
}

}  // namespace locbayes::shape
