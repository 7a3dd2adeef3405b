// Windows in several dimensions. A window of width w is the box of sides w plan.sides.
#include <algorithm>
#include <cmath>
#include <tuple>

#include "local/lazy_rule.hpp"
#include "local/local_curve.hpp"
#include "support/parallel.hpp"
#include "support/sort.hpp"

namespace locbayes {
namespace {

// Chooses windows for one thread, a point at a time.
class BoxSelector {
 public:
  BoxSelector(const PosteriorFactory& posteriors, const BandwidthPlan& plan, double narrowest)
      : bandwidths_(posteriors, plan, narrowest), rule_(bandwidths_) {}

  LocalFit::ChosenWindow choose(const double* point) {
    point_ = point;
    find_depth();
    if (depth_ == 0) return widen();
    windows_.clear();
    for (int level = 0; level < depth_; ++level) windows_.push_back(window(level));
    const auto [level, summary] = rule_.choose(windows_, {});
    return {summary, windows_[level], bandwidths_.posterior(level)};
  }

  /// A choice that was made earlier.
  LocalFit::ChosenWindow take(const double* point, double width, const WindowEstimate& summary) {
    point_ = point;
    const int level = std::ilogb(bandwidths_.width(0) / width);
    return {summary, window(level), bandwidths_.posterior(level)};
  }

 private:
  Neighbourhood window(int level) const {
    return {0, std::ldexp(bandwidths_.width(0), -level), 0, 0, point_};
  }
  Determinacy support(int level) { return bandwidths_.posterior(level).support(window(level)); }

  // The levels end at the last window that is enough, or at the first that holds one distinct x.
  // The search starts where the last point's ended.
  void find_depth() {
    const auto ends_before = [](Determinacy found, int level) {
      return found == Determinacy::kTooFew || (found == Determinacy::kNeedsBound && level > 0);
    };
    int level = std::max(depth_ - 1, 0);
    Determinacy found = support(level);
    while (found != Determinacy::kEnough && level > 0) found = support(--level);
    while (found == Determinacy::kEnough && level + 1 < bandwidths_.size())
      found = support(++level);
    depth_ = ends_before(found, level) ? level : level + 1;
  }

  // In a corner or a gap, even the widest level may hold too few points.
  LocalFit::ChosenWindow widen() {
    int level = -1;
    while (support(level) == Determinacy::kTooFew) --level;
    Posterior& posterior = bandwidths_.posterior(level);
    return {posterior.fit(window(level)), window(level), posterior};
  }

  Bandwidths bandwidths_;
  LazyRule rule_;
  const double* point_ = nullptr;
  int depth_ = 0;
  std::vector<Neighbourhood> windows_;
};

class LocalSurface : public LocalFit {
 public:
  LocalSurface(const Method& method, const BandwidthPlan& plan, const Sample& sample,
               const Law& law)
      : LocalFit(method, plan, sample, general_posteriors(sample, law, plan.model, plan.sides)) {
    double widest = 0;
    for (int a = 0; a < sample.dimensions; ++a) {
      narrowest_ = std::min(narrowest_, x_rounding(sample, a) / plan.sides[a]);
      widest = std::max(widest, 4 * (sample.highest(a) - sample.lowest(a)) / plan.sides[a]);
    }
    const Determinacy support =
        posteriors_->single()->support({0, widest + 1, 0, 0, sample.point(0)});
    require(support != Determinacy::kTooFew, "the points do not determine a polynomial of degree ",
            plan.model.degree, ": they are too few, or a column of x is constant, takes too few ",
            "values or follows from the others; lower the degree, or drop that column");
  }

  /// Whether a window of the plan's width determines the polynomial at any of some rows.
  bool serves() const {
    const std::unique_ptr<Posterior> posterior = posteriors_->single();
    for (Index i = 0; i < sample_.size(); i += sample_.size() / 2048 * 2 + 1) {
      if (posterior->support({0, plan_.h_max, 0, 0, sample_.point(i)}) != Determinacy::kTooFew)
        return true;
    }
    return false;
  }

  void estimate(Values x, const Estimates& out, int threads) const override {
    const std::size_t axes = plan_.sides.size();
    for_each_point(x, threads, [&](BoxSelector& selector, std::size_t i) {
      const ChosenWindow choice = selector.choose(&x[i * axes]);
      out.value[i] = choice.summary.median;
      out.sd[i] = choice.summary.sd;
      out.violated[i] = choice.summary.violated ? 1 : 0;
      for (std::size_t a = 0; a < axes; ++a) {
        out.bandwidth[i * axes + a] = choice.window.width * plan_.sides[a];
      }
    });
  }

 private:
  void for_each_choice(Values x, int threads, const Visit& visit) const override {
    const bool known = remembers(x);
    for_each_point(x, threads, [&](BoxSelector& selector, std::size_t i) {
      const double* point = &x[i * plan_.sides.size()];
      visit(i, known ? selector.take(point, remembered_width(i), remembered_summary(i))
                     : selector.choose(point));
    });
  }

  // A task starts its selector afresh, which costs a few passes over each window.
  void for_each_point(Values x, int threads,
                      const std::function<void(BoxSelector&, std::size_t)>& visit) const {
    constexpr std::size_t kMostTasks = 32;
    const std::size_t axes = plan_.sides.size();
    const std::size_t count = x.size() / axes;
    struct SortKey {
      double x;
      std::size_t point;
    };
    Buffer<SortKey> order(count);
    in_chunks(count, threads, [&](std::size_t first, std::size_t last) {
      for (std::size_t i = first; i < last; ++i) {
        order[i] = {static_cast<double>(posteriors_->locate(&x[i * axes])), i};
      }
    });
    const auto precedes = [](const SortKey& a, const SortKey& b) {
      return std::tie(a.x, a.point) < std::tie(b.x, b.point);
    };
    sort_by_x(order, precedes, threads);
    const std::size_t length = std::max<std::size_t>(128, (count + kMostTasks - 1) / kMostTasks);
    parallel_for((count + length - 1) / length, threads, [&](std::size_t task) {
      BoxSelector selector(*posteriors_, plan_, narrowest_);
      for (std::size_t k = task * length; k < std::min(count, (task + 1) * length); ++k) {
        visit(selector, order[k].point);
      }
    });
  }

  double narrowest_ = kInfinity;
};

}  // namespace

std::unique_ptr<FittedFunction> local_surface(const Method& method, const BandwidthPlan& plan,
                                              const Sample& sample, const Law& law) {
  auto surface = std::make_unique<LocalSurface>(method, plan, sample, law);
  require(!plan.given || surface->serves(), "too few points for degree ", plan.model.degree,
          ": the windows of this h do not determine its ", plan.model.size, " coefficients; ",
          "widen h or lower the degree");
  return surface;
}

}  // namespace locbayes
