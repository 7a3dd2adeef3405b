#include "shape/projection.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "shape/convex_regression.hpp"

namespace locbayes::shape {
namespace {

// Pools adjacent violators.
std::vector<double> isotonic_regression(const WeightedNodes& nodes) {
  struct Pooled {
    double mean, weight;
    std::size_t end;
  };
  std::vector<Pooled> pools;
  for (std::size_t i = 0; i < nodes.y.size(); ++i) {
    Pooled pool{nodes.y[i], nodes.weight[i], i + 1};
    for (; !pools.empty() && pools.back().mean > pool.mean; pools.pop_back()) {
      pool.weight += pools.back().weight;
      pool.mean += (pools.back().mean - pool.mean) * (pools.back().weight / pool.weight);
    }
    pools.push_back(pool);
  }
  std::vector<double> fit;
  for (const Pooled& pool : pools) fit.resize(pool.end, pool.mean);
  return fit;
}

// A convex curve is highest at an end, so an end that passes the ceiling is held there by a large
// weight. What little excess is left goes by scaling.
std::vector<double> convex_below(WeightedNodes nodes, bool rises, double ceiling) {
  constexpr double kHoldingWeight = 1e4;  // over that of all the nodes
  double total = 0;
  for (const double weight : nodes.weight) total += weight;
  std::vector<double> fit = convex_regression(nodes, rises);
  const auto higher_end = [&] { return fit.front() > fit.back() ? 0 : fit.size() - 1; };
  for (int ends = 0; ends < 2 && fit[higher_end()] > ceiling; ++ends) {
    nodes.y[higher_end()] = ceiling;
    nodes.weight[higher_end()] = kHoldingWeight * total;
    fit = convex_regression(nodes, rises);
  }
  const double top = fit[higher_end()];
  if (top <= ceiling) return fit;
  const double bottom = *std::min_element(fit.begin(), fit.end());
  const double factor = bottom < ceiling ? (ceiling - bottom) / (top - bottom) : 0;
  for (double& value : fit) value = ceiling - factor * (top - value);
  return fit;
}

void negate(std::vector<double>& values) {
  for (double& value : values) value = -value;
}

}  // namespace

// Reflections leave three cases: rising, convex, and both.
std::vector<double> project(WeightedNodes nodes, Signs signs, const Range& bounds) {
  std::vector<double> fit;
  if (signs.bend < 0) {
    negate(nodes.y);
    fit = project(std::move(nodes), {-signs.slope, 1}, {-bounds.high, -bounds.low});
    negate(fit);
    return fit;
  }
  if (signs.slope < 0) {
    negate(nodes.x);
    for (auto* values : {&nodes.x, &nodes.y, &nodes.weight})
      std::reverse(values->begin(), values->end());
    fit = project(std::move(nodes), {1, signs.bend}, bounds);
    std::reverse(fit.begin(), fit.end());
    return fit;
  }
  if (signs.bend > 0) {
    fit = convex_below(std::move(nodes), signs.slope > 0, bounds.high);
  } else {
    fit = signs.slope > 0 ? isotonic_regression(nodes) : std::move(nodes.y);
  }
  for (double& value : fit) value = std::clamp(value, bounds.low, bounds.high);
  return fit;
}

}  // namespace locbayes::shape
