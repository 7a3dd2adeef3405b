#include "local/posterior/edge/polygon.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "local/posterior/edge/sliding_hull.hpp"
#include "local/posterior/mixture.hpp"

namespace locbayes {
namespace {

using Corners = Span<const SlidingHull::Corner>;

class PolygonPosterior : public Posterior {
 public:
  PolygonPosterior(const Sample& sample, const LimitRule& rule, std::unique_ptr<Posterior> general)
      : rule_(rule),
        floors_(sample, rule, SlidingHull::HullSide::kLower),
        ceilings_(sample, rule, SlidingHull::HullSide::kUpper),
        general_(std::move(general)) {}

  WindowEstimate fit(const Neighbourhood& window) override {
    trace(window);
    if (!traced_) return general_->fit(window);
    const Spread spread = spread_of(0);
    return {rule_.offset + marginal_quantile(0, 0.5, spread), spread.sd};
  }

  double quantile(double probability) override {
    if (!traced_) return general_->quantile(probability);
    return rule_.offset + marginal_quantile(0, probability, spread_of(0));
  }

  double coefficient(int p) override {
    return traced_ ? marginal_quantile(p, 0.5, spread_of(p)) : general_->coefficient(p);
  }

  bool is_empty(const Neighbourhood& window) override {
    trace(window);
    return !traced_ && (widest_ < -thinnest_ || general_->is_empty(window));
  }

  bool surely_agrees(const Neighbourhood& /*window*/, double /*wider*/, double sds) override {
    return spans_convex_body(2, sds);
  }

 private:
  using PolygonVertex = std::array<double, 2>;

  void trace(const Neighbourhood& window) {
    if (window.centre == window_.centre && window.width == window_.width) return;
    window_ = window;
    const Corners floors = floors_.corners(window.first, window.last);
    const Corners ceilings = ceilings_.corners(window.first, window.last);
    outline_.clear();
    widest_ = 0;
    if (!floors.empty() && !ceilings.empty()) trace_polygon(floors, ceilings);
    double height = 0;
    for (const auto& corner : floors) height = simd::max(height, std::abs(corner.y));
    thinnest_ = rule_.thinnest(height);
    traced_ = widest_ > thinnest_ && outline_.size() >= 3;
  }

  // As the slope s rises, the floor that binds moves left along its hull and the ceiling moves
  // right. The gap between them, at the centre, is concave in s; the polygon is where it is open.
  void trace_polygon(Corners floors, Corners ceilings) {
    const auto slope = [](const SlidingHull::Corner* edge) {
      return (edge[1].y - edge[0].y) / (edge[1].x - edge[0].x);
    };
    const SlidingHull::Corner* floor = &floors.back();
    const SlidingHull::Corner* ceiling = &ceilings.front();
    const auto low_at = [&](double s) {
      return PolygonVertex{floor->y - s * (floor->x - window_.centre), s * window_.width};
    };
    const auto high_at = [&](double s) {
      return PolygonVertex{-ceiling->y - s * (ceiling->x - window_.centre), s * window_.width};
    };
    const auto meeting = [&] { return low_at((floor->y + ceiling->y) / (floor->x - ceiling->x)); };

    lows_.clear();
    widest_ = -kInfinity;
    double floor_turn = slope(floor - 1);
    double ceiling_turn = -slope(ceiling);
    for (bool open = false;;) {
      const double s = std::min(floor_turn, ceiling_turn);
      const double closing = ceiling->x - floor->x;
      const double gap = s < kInfinity ? -(ceiling->y + floor->y) - s * closing : -kInfinity;
      if (gap <= 0 && (open || closing >= 0)) {
        if (open) outline_.push_back(meeting());
        widest_ = std::max(widest_, gap);
        break;
      }
      widest_ = std::max(widest_, gap);
      if (gap > 0 && !open) outline_.push_back(meeting());
      open = gap > 0;
      if (floor_turn <= ceiling_turn) {
        if (open) lows_.push_back(low_at(s));
        floor_turn = --floor == floors.begin() ? kInfinity : slope(floor - 1);
      } else {
        if (open) outline_.push_back(high_at(s));
        ceiling_turn = ++ceiling == &ceilings.back() ? kInfinity : -slope(ceiling);
      }
    }
    outline_.insert(outline_.end(), lows_.rbegin(), lows_.rend());
  }

  // Calls visit(a₀, b₀, a₁, b₁) for each edge, with a coordinate p and b the other, both from the
  // first vertex. By Green's theorem, ∫∫ g(a) = ∮ g(a) b da, up to a sign that cancels.
  template <class Visit>
  void for_each_edge(int p, const Visit& visit) const {
    const PolygonVertex origin = outline_.front();
    PolygonVertex from = outline_.back();
    for (const PolygonVertex& to : outline_) {
      visit(from[p] - origin[p], from[1 - p] - origin[1 - p], to[p] - origin[p],
            to[1 - p] - origin[1 - p]);
      from = to;
    }
  }

  Spread spread_of(int p) {
    double first = 0;
    double second = 0;
    area_ = 0;
    for_each_edge(p, [&](double a0, double b0, double a1, double b1) {
      const double cross = a1 * b0 - a0 * b1;
      area_ += cross / 2;
      first += cross * (a0 + a1) / 6;
      second += cross * (a0 * a0 + a0 * a1 + a1 * a1) / 12;
    });
    const double mean = first / area_;
    return {mean, std::sqrt(std::max(second / area_ - mean * mean, 0.0))};
  }

  double marginal_quantile(int p, double probability, const Spread& spread) const {
    const auto cumulative = [&](double value) {
      Cumulative sum{0, 0};
      for_each_edge(p, [&](double a0, double b0, double a1, double b1) {
        const bool crosses = (a0 < value) != (a1 < value);
        const double b = b0 + (b1 - b0) * (crosses ? (value - a0) / (a1 - a0) : 0);
        const double run = simd::min(a1, value) - simd::min(a0, value);
        sum.probability += run * ((a0 < value ? b0 : b) + (a1 < value ? b1 : b)) / 2;
        sum.density += crosses ? (a0 < value ? b : -b) : 0;
      });
      return Cumulative{sum.probability / area_, sum.density / area_};
    };
    return outline_.front()[p] + invert(cumulative, probability, spread, true);
  }

  LimitRule rule_;
  SlidingHull floors_;
  SlidingHull ceilings_;
  std::unique_ptr<Posterior> general_;

  // Of the window in hand: its polygon of (θ₀, θ₁), and the polygon's greatest extent along θ₀.
  Neighbourhood window_;
  bool traced_ = false;
  double widest_ = 0;
  double thinnest_ = 0;
  double area_ = 0;
  std::vector<PolygonVertex> outline_, lows_;
};

}  // namespace

std::unique_ptr<Posterior> polygon_posterior(const Sample& sample, const LimitRule& rule,
                                             std::unique_ptr<Posterior> general) {
  return std::make_unique<PolygonPosterior>(sample, rule, std::move(general));
}

}  // namespace locbayes
