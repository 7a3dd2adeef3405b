#include "shape/hull.hpp"

#include <algorithm>
#include <cmath>

namespace locbayes::shape {
namespace {

struct HullPoint {
  double x, y;
};

// Andrew's monotone chain, on points by rising x
std::vector<HullPoint> upper_hull(const std::vector<HullPoint>& points) {
  std::vector<HullPoint> hull;
  for (const HullPoint& point : points) {
    if (!hull.empty() && hull.back().x == point.x) {
      if (hull.back().y >= point.y) continue;
      hull.pop_back();
    }
    for (; hull.size() > 1; hull.pop_back()) {
      const HullPoint& a = hull[hull.size() - 2];
      const HullPoint& b = hull.back();
      if (b.y > a.y + (point.y - a.y) * ((b.x - a.x) / (point.x - a.x))) break;
    }
    hull.push_back(point);
  }
  return hull;
}

std::vector<double> heights(const std::vector<HullPoint>& hull, Values x) {
  std::vector<double> height;
  std::size_t k = 1;
  for (const double at : x) {
    while (k + 1 < hull.size() && hull[k].x < at) ++k;
    const double t = (at - hull[k - 1].x) / (hull[k].x - hull[k - 1].x);
    height.push_back(hull[k - 1].y + t * (hull[k].y - hull[k - 1].y));
  }
  return height;
}

}  // namespace

std::optional<HullEstimate> estimate_by_hull(const Sample& sample, const NoiseEstimate& noise,
                                             Signs signs, Values x) {
  const std::optional<Edge> edge = noise.law->edge();
  if (!edge || edge->side == 0 || edge->side != signs.bend) return std::nullopt;
  if (noise.findings.blur > 0 || !noise.findings.outliers.empty()) return std::nullopt;

  const int up = -edge->side;
  std::vector<HullPoint> points;
  double density = 0;  // of the readings just inside the edge, on the link's scale
  for (Index i = 0; i < sample.size(); ++i) {
    points.push_back({sample.x[i], up * sample.y[i]});
    density += std::sqrt(sample.weight_at(i)) / edge->scale;
  }
  const auto lower = [](const HullPoint& a, const HullPoint& b) { return a.y < b.y; };
  const double top = std::max_element(points.begin(), points.end(), lower)->y;
  if (signs.slope != 0) (up * signs.slope > 0 ? points.back() : points.front()).y = top;
  const std::vector<HullPoint> hull = upper_hull(points);

  // By Efron's identity, a hull misses as much of the law as the share of readings that span it.
  const double gap = (hull.size() - 1) / density;
  const auto unit = [&](double height) { return edge->link == Link::kLog ? height : 1; };
  HullEstimate estimate;
  for (const double height : heights(hull, x))
    estimate.value.push_back(up * (height + gap * unit(height)));

  // The gap at one x is about a sum of two exponentials. Near an end it is also the least gap of
  // the readings from there to that end, unless the slope's sign holds the end up.
  const std::vector<double> height = heights(hull, sample.x);
  const std::size_t count = height.size();
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t beyond =
        std::min(up * signs.slope < 0 ? count : i + 1, up * signs.slope > 0 ? count : count - i);
    const double least = count / (density * beyond);
    estimate.variance += (gap * gap / 2 + least * least) * std::pow(unit(height[i]), 2) / count;
  }
  return estimate;
}

}  // namespace locbayes::shape
