#include "local/posterior/edge/interpolated.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "support/parallel.hpp"

namespace locbayes {
namespace {

// How far a window may slide on one fit or rough fit.
struct SlideLimits {
  // A row matters if its limit is within so many sd of the posterior's mean.
  double sds;
  // The share of the window.
  double share;
  // Under a one-sided law every row tilts the posterior a little. The most tilt, in sd, from all
  // the rows that enter or leave, and from chance in their number where x is uneven.
  double tilt, jitter;
};

constexpr SlideLimits kForRoughFits{3, 1.0 / 16, 0.2, 0.5};
// Lines are held to a fifth of the error that higher degrees are.
constexpr SlideLimits kForLines{4.5, 1.0 / 32, 0.08, 0.015};
constexpr SlideLimits kForCurves{3.5, 1.0 / 32, 0.15, 0.035};
// Windows of fewer distinct x are always fitted.
constexpr Index kFewestDistinct = 256;

class Interpolated : public Posterior {
 public:
  Interpolated(const Sample& sample, const LimitRule& rule, int size,
               std::unique_ptr<PolytopePosterior> fitter,
               std::unique_ptr<PolytopePosterior> rough_fitter)
      : sample_(sample),
        rule_(rule),
        size_(size),
        limits_(size == 2 ? kForLines : kForCurves),
        fitter_(std::move(fitter)),
        rough_fitter_(std::move(rough_fitter)) {}

  WindowEstimate fit(const Neighbourhood& window) override {
    window_ = window;
    has_coefficients_ = false;
    between_ = covers(window) || (is_wide(window) && find_knots(window));
    if (!between_) return fitter_->fit(window);
    return {value_between(from_.summary.median, to_.summary.median),
            from_.summary.sd + share() * (to_.summary.sd - from_.summary.sd)};
  }

  // A band asks every window for the same quantiles, so each knot takes all that have been asked.
  double quantile(double probability) override {
    const auto k = static_cast<std::size_t>(
        std::find(probabilities_.begin(), probabilities_.end(), probability) -
        probabilities_.begin());
    if (between_ && k == probabilities_.size()) {
      probabilities_.push_back(probability);
      block_ = {};
      fit(window_);
    }
    if (!between_) return fitter_->quantile(probability);
    return value_between(from_.quantiles[k], to_.quantiles[k]);
  }

  double coefficient(int p) override {
    if (!between_) return fitter_->coefficient(p);
    if (!std::exchange(has_coefficients_, true)) rough_fitter_->fit(window_);
    return rough_fitter_->coefficient(p);
  }

  std::optional<RoughEstimate> rough_fit(const Neighbourhood& window) override {
    if (covers(window)) return RoughEstimate::exact(fit(window));
    if (rough_ && window.width == rough_window_.width && window.centre >= rough_window_.centre &&
        window.centre < rough_serves_until_) {
      constexpr double kDriftInSd = 0.5;
      RoughEstimate moved = *rough_;
      moved.summary.median +=
          height(rough_extent_, window.centre) - height(rough_extent_, rough_window_.centre);
      moved.error += kDriftInSd * moved.summary.sd;
      return moved;
    }
    rough_ = rough_fitter_->rough_fit(rough_window_ = window);
    rough_serves_until_ = -kInfinity;
    if (rough_ && window.count() * kForRoughFits.share >= 2) {
      if (const std::optional<PosteriorExtent> extent = rough_fitter_->extent()) {
        rough_serves_until_ = smooth_until(window, rough_extent_ = *extent, kForRoughFits);
      }
    }
    return rough_;
  }

  bool is_empty(const Neighbourhood& window) override {
    return !covers(window) && rough_fitter_->is_empty(window);
  }
  bool surely_agrees(const Neighbourhood& window, double wider, double sds) override {
    return rough_fitter_->surely_agrees(window, wider, sds);
  }

 private:
  // A fit that is centred on a row.
  struct FittedKnot {
    Neighbourhood window;
    WindowEstimate summary;
    PosteriorExtent extent;
    std::vector<double> quantiles;
  };
  // The rows whose x fall in one step of a fixed grid, and the next one, which is `last`.
  // Each block lays its knots from its first row on, so they do not depend on what was asked.
  struct Block {
    double width = 0;
    Index last = -1;
    // The stretch in hand, and how many more the block may have.
    Index from = 0, to = -1;
    int stretches_left = 0;
    // Whether its second knot has been fitted and serves, or has been and does not.
    bool fitted = false, failed = false;
  };

  bool is_wide(const Neighbourhood& window) const {
    return sample_.distinct(window.first, window.last) >= kFewestDistinct;
  }
  bool covers(const Neighbourhood& window) const {
    return block_.fitted && window.width == block_.width && window.centre >= from_.window.centre &&
           window.centre <= to_.window.centre && is_wide(window);
  }
  double height(const PosteriorExtent& extent, double x) const {
    return evaluate(extent.polynomial, size_, extent.frame(x));
  }
  double share() const {
    const double length = to_.window.centre - from_.window.centre;
    return length > 0 ? (window_.centre - from_.window.centre) / length : 0;
  }
  // Linear in the height above the polynomial.
  double value_between(double first, double last) const {
    const double start = height(from_.extent, from_.window.centre);
    const double rise = height(from_.extent, to_.window.centre) - start;
    return first + (height(from_.extent, window_.centre) - start) + share() * (last - first - rise);
  }

  // The centre at which a row that matters enters or leaves, or patience runs out.
  double smooth_until(const Neighbourhood& window, const PosteriorExtent& extent,
                      SlideLimits allowed) const {
    double rows = std::min(allowed.share * window.count(), extent.most_rows);
    for (const Spread& end : extent.ends) {
      if (rule_.below + rule_.above < kInfinity) break;
      const double tilt = end.sd / (rule_.scale > 0 ? rule_.scale : std::abs(end.mean));
      rows = std::min({rows, allowed.tilt / tilt, std::pow(allowed.jitter / tilt, 2)});
    }
    const auto most = static_cast<Index>(rows);
    const auto first_that_matters = [&](int end, Index row) {
      const Spread& spread = extent.ends[end];
      const double middle =
          spread.mean - evaluate(extent.polynomial, size_, PosteriorExtent::kEnds[end]);
      const double reach = allowed.sds * spread.sd;
      for (const Index stop = std::min(row + most, sample_.size()); row < stop; ++row) {
        const RowLimits limits = rule_(sample_, row);
        const double f = height(extent, limits.x) + middle;
        if (!(limits.low < f - reach && limits.high > f + reach)) break;
      }
      return row < sample_.size() ? sample_.x[row] : kInfinity;
    };
    const double half = window.width / 2;
    const double step = 2 * allowed.share * extent.frame.scale;
    const double leaving = first_that_matters(0, window.first);
    const double entering = first_that_matters(1, window.last);
    // Where x is uneven, a few rows can move an end of the window a long way.
    const double furthest = sample_.x[window.last - 1] + step;
    const bool jumps = window.last < sample_.size() && entering > furthest;
    const double last_entering =
        jumps ? *std::upper_bound(&sample_.x[window.last], &sample_.x.back(), furthest) : entering;
    return std::min({window.centre + step, leaving + half, last_entering - half}) -
           4 * x_rounding(sample_);
  }

  // False if the row's window is not one to interpolate from.
  bool lay(Index row, FittedKnot& knot) {
    checkpoint();
    knot.window = find_neighbourhood(sample_, sample_.x[row], block_.width);
    if (sample_.distinct(knot.window.first, knot.window.last) < kFewestDistinct / 2) return false;
    knot.summary = fitter_->fit(knot.window);
    const std::optional<PosteriorExtent> extent = fitter_->extent();
    if (!extent) return false;
    knot.extent = *extent;
    knot.quantiles.clear();
    for (const double probability : probabilities_) {
      knot.quantiles.push_back(fitter_->quantile(probability));
    }
    return true;
  }

  void start_block(double width, Index row) {
    const double* x = sample_.x.data();
    const auto step_of = [&](double at) {
      return std::floor((at - x[0]) / (limits_.share * width));
    };
    const double own = step_of(x[row]);
    const auto first_after = [&](double step) {
      const auto before = [&](double at) { return step_of(at) <= step; };
      return static_cast<Index>(std::partition_point(x, x + sample_.size() - 1, before) - x);
    };
    const Index first = first_after(own - 1);
    const Index last = first_after(own);
    // Where every row matters, as with no noise, a lone centre must not cost a fit for each.
    const auto most_stretches = static_cast<int>(1 + 4 * std::sqrt(last - first));
    block_ = {width, last, first, first - 1, most_stretches};
  }

  // Finds and fits the knots on either side of a window's centre, and tells whether there are any.
  bool find_knots(const Neighbourhood& window) {
    const double* x = sample_.x.data();
    const double centre = window.centre;
    // The last knot of one block is the first of the next.
    const bool laid = block_.fitted && block_.width == window.width;
    if (window.width != block_.width || centre < x[block_.from] || centre >= x[block_.last]) {
      start_block(window.width,
                  static_cast<Index>(std::upper_bound(x, x + sample_.size(), centre) - x) - 1);
    }
    for (bool reusable = laid; block_.to < block_.from || centre > x[block_.to]; reusable = false) {
      const Index next = block_.to < block_.from ? block_.from : sample_.end_of_tie(block_.to);
      if (block_.stretches_left == 0 || centre < x[next]) return false;
      block_.fitted = block_.failed = false;
      block_.from = next;
      block_.to = next - 1;
      if (reusable && to_.window.centre == x[next]) {
        std::swap(from_, to_);
      } else if (!lay(next, from_)) {
        block_.stretches_left = 0;
        return false;
      }
      const double until = smooth_until(from_.window, from_.extent, limits_);
      block_.to =
          static_cast<Index>(std::lower_bound(x + next + 1, x + block_.last + 1, until) - x) - 1;
      --block_.stretches_left;
    }
    if (block_.failed) return false;
    if (block_.fitted) return true;
    if (x[block_.to] == x[block_.from]) to_ = from_;
    block_.fitted = x[block_.to] == x[block_.from] || (lay(block_.to, to_) && knots_agree());
    block_.failed = !block_.fitted;
    return block_.fitted;
  }

  // They do not if the posterior has passed from one mode to another.
  bool knots_agree() const {
    constexpr double kMostSds = 0.5;
    const double rise =
        height(from_.extent, to_.window.centre) - height(from_.extent, from_.window.centre);
    return std::abs(to_.summary.median - from_.summary.median - rise) <=
           kMostSds * from_.summary.sd;
  }

  const Sample& sample_;
  LimitRule rule_;
  int size_;
  SlideLimits limits_;
  std::unique_ptr<PolytopePosterior> fitter_, rough_fitter_;

  Block block_;
  FittedKnot from_, to_;
  std::vector<double> probabilities_;
  // The window last fitted, whether that was by interpolation, and whether the rough fitter has
  // fitted it.
  Neighbourhood window_;
  bool between_ = false;
  bool has_coefficients_ = false;

  Neighbourhood rough_window_;
  std::optional<RoughEstimate> rough_;
  PosteriorExtent rough_extent_;
  double rough_serves_until_ = -kInfinity;
};

}  // namespace

std::unique_ptr<Posterior> interpolated(const Sample& sample, const LimitRule& rule, int size,
                                        std::unique_ptr<PolytopePosterior> fitter,
                                        std::unique_ptr<PolytopePosterior> rough_fitter) {
  return std::make_unique<Interpolated>(sample, rule, size, std::move(fitter),
                                        std::move(rough_fitter));
}

}  // namespace locbayes
