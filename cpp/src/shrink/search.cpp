#include "shrink/search.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/simd.hpp"

namespace locbayes::shrinkage {
namespace {

constexpr int kMostSteps = 200;

// Narrows a bracket whose middle is its highest point, by the vertices of parabolas through it.
Peak refine(const Function& f, Peak left, Peak best, Peak right, double tolerance) {
  constexpr double kGolden = 0.3819660112501051;
  double last_width = kInfinity, width_before = kInfinity;
  for (int iteration = 0; iteration < kMostSteps; ++iteration) {
    const double to_left = best.place - left.place, to_right = right.place - best.place;
    const double width = to_left + to_right;
    const double rise = (best.height - left.height) / to_left;
    const double fall = (best.height - right.height) / to_right;
    const double curvature = (rise + fall) / width;
    if (!(curvature > 0)) break;
    double step = rise / (2 * curvature) - to_left / 2;
    // Over this distance from its vertex the parabola drops by the tolerance.
    const double near = std::sqrt(tolerance / curvature);
    if (width < 6 * near) return {best.place + step, best.height + curvature * step * step};

    // Between equal sides the vertex decides, so that a mirrored function gives mirrored steps.
    const bool rightward = to_right - to_left + std::copysign(1e-6 * width, step) > 0;
    const double wider_side = rightward ? to_right : -to_left;
    if (std::abs(step) < near) {
      step = std::copysign(2 * near, wider_side);
    } else if (width > width_before / 2) {
      step = kGolden * wider_side;
    }
    width_before = std::exchange(last_width, width);
    const double place = best.place + step;
    if (place == best.place || place <= left.place || place >= right.place) break;
    const Peak trial{place, f(place)};
    if (trial.height > best.height) {
      (step > 0 ? left : right) = std::exchange(best, trial);
    } else {
      (step > 0 ? right : left) = trial;
    }
  }
  return best;
}

}  // namespace

Peak maximise(const Function& f, double start, double step, Range range, double tolerance) {
  const auto visit = [&](double place) {
    place = std::clamp(place, range.low, range.high);
    return Peak{place, f(place)};
  };
  Peak best = visit(start);
  Peak left = visit(best.place - step), right = visit(best.place + step);
  for (int iteration = 0; iteration < kMostSteps; ++iteration) {
    if (std::max(left.height, right.height) <= best.height) break;
    const bool rightward = right.height > left.height;
    Peak& ahead = rightward ? right : left;
    (rightward ? left : right) = std::exchange(best, ahead);
    step *= 2.5;
    ahead = visit(best.place + (rightward ? step : -step));
  }
  // At an end of the range, look for a higher point ever closer to it.
  while (best.place == left.place || best.place == right.place) {
    Peak& inner = best.place == left.place ? right : left;
    const Peak trial = visit(best.place + (inner.place - best.place) / 4);
    if (trial.height > best.height) {
      best = trial;
    } else if (!(best.height - trial.height > tolerance) || trial.place == inner.place) {
      return best;
    } else {
      inner = trial;
    }
  }
  return refine(f, left, best, right, tolerance);
}

std::vector<WeightedPlace> discretise(const Function& log_density, double mode, double step,
                                      Range range) {
  constexpr int kNodes = 16;
  constexpr double kNegligibleDrop = 6;
  double top = log_density(mode);
  const auto edge = [&](double limit) {
    double distance = step;
    while (distance < std::abs(limit - mode)) {
      const double place = mode + std::copysign(distance, limit - mode);
      const double height = log_density(place);
      top = std::max(top, height);
      if (height < top - kNegligibleDrop) return place;
      distance *= 1.6;
    }
    return limit;
  };
  const double low = edge(range.low), high = edge(range.high);

  std::vector<WeightedPlace> nodes;
  top = -kInfinity;
  for (int j = 0; j < kNodes; ++j) {
    const double place = low + (high - low) * (j + 0.5) / kNodes;
    nodes.push_back({place, log_density(place)});
    top = std::max(top, nodes.back().weight);
  }
  double total = 0;
  for (WeightedPlace& node : nodes) total += node.weight = std::exp(node.weight - top);
  for (WeightedPlace& node : nodes) node.weight /= total;
  return nodes;
}

double median(const std::vector<WeightedPlace>& nodes) {
  const double spacing = nodes[1].place - nodes[0].place;
  double below = 0;
  for (const WeightedPlace& node : nodes) {
    if (below + node.weight >= 0.5)
      return node.place + spacing * ((0.5 - below) / node.weight - 0.5);
    below += node.weight;
  }
  return nodes.back().place;
}

}  // namespace locbayes::shrinkage
