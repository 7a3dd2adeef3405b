// The free fit is read at the nodes of a mesh, and projected on the curves of the shape. Those form
// a convex set, so the projection is nearer than the free fit to every one of them. The same is
// done to each draw.
#include "shape/fit_shaped.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "fit/error_warp.hpp"
#include "series/fit_series.hpp"
#include "shape/hull.hpp"
#include "shape/mesh.hpp"
#include "shape/projection.hpp"
#include "shape/quadratic_spline.hpp"
#include "support/parallel.hpp"
#include "support/random.hpp"

namespace locbayes::shape {
namespace {

// Past each end, nodes lie at distances that grow by √2, from 2⁻¹⁰ to 2¹⁰ spans.
constexpr std::size_t kOuterNodes = 41;

std::vector<double> widened(std::vector<double> mesh) {
  for (std::size_t k = 0; k < kOuterNodes; ++k) {
    const double distance = std::exp2(k / 2.0 - 10);
    mesh.insert(mesh.begin(), -distance);
    mesh.push_back(1 + distance);
  }
  return mesh;
}

// The hull and the free fit each count by their precision. The hull has no say beyond what the free
// fit holds possible, since at an end it may rest on one reading.
std::vector<double> shift_toward(const HullEstimate& hull, const CurveAtPoints& free,
                                 Values weight) {
  constexpr double kReach = 3;  // standard deviations
  const double total = std::accumulate(weight.begin(), weight.end(), 0.0);
  double variance = std::numeric_limits<double>::min();
  for (std::size_t i = 0; i < weight.size(); ++i)
    variance += weight[i] / total * free.sd[i] * free.sd[i];
  std::vector<double> shift(weight.size());
  for (std::size_t i = 0; i < shift.size(); ++i) {
    shift[i] = std::clamp(hull.value[i] - free.f[i], -kReach * free.sd[i], kReach * free.sd[i]) /
               (1 + hull.variance / variance);
  }
  return shift;
}

class ShapedSeries final : public series::SeriesFunction {
 public:
  ShapedSeries(std::unique_ptr<SeriesFunction> free, const NoiseEstimate& noise,
               const Sample& sample, Signs signs, int threads)
      : SeriesFunction(free->bounds()),
        free_(std::move(free)),
        signs_(signs),
        threads_(threads),
        span_{sample.x.front(), sample.x.back()},
        // Convex regression is quadratic at worst, and a curve that cannot jump needs few nodes.
        mesh_(make_mesh(*free_, sample, signs.bend == 0 ? 1U << 16U : 1U << 10U, threads)),
        wide_mesh_(widened(mesh_)),
        weight_(node_weights(mesh_, sample)),
        shift_(mesh_.size()) {
    const std::vector<double> x = span_.from_unit(mesh_);
    const CurveAtPoints at(*free_, x, threads);
    if (const auto hull = estimate_by_hull(sample, noise, signs, x))
      shift_ = shift_toward(*hull, at, weight_);
    fit_ = shaped(at.f);
  }

  Method method() const override { return free_->method(); }

  bool estimate_values(Values x, Span<double> out, int /*threads*/) const override {
    const std::vector<double> u = span_.to_unit(x);
    read(estimate_on(mesh_for(u)), signs_, u, out);
    return true;
  }

  void estimate(Values x, const Estimates& out, int threads) const override {
    free_->estimate(x, out, threads);
    estimate_values(x, out.value, threads);
  }

  Buffer<double> partial_sum(Values x, std::size_t /*cycles*/) const override {
    Buffer<double> f(x.size());
    estimate_values(x, f, threads_);
    return f;
  }

  void derivative(Values x, int order, Span<double> out, int /*threads*/) const override {
    require(order <= 2, "derivative must be at most 2 with a shape, whose curve is quadratic, got ",
            order, ": fit without the shape for a higher one");
    const std::vector<double> u = span_.to_unit(x);
    QuadraticSpline(mesh_for(u), estimate_on(mesh_for(u)), signs_).evaluate(u, order, out);
    for (int k = 0; k < order; ++k) {
      for (double& value : out) value = value / 2 / span_.half();
    }
  }

  // The free fit's band, moved to the estimate. Its ends can rise or fall as f does, but cannot
  // share its bend and still widen toward both ends of the data.
  void interval(Values x, double level, Span<double> low, Span<double> high,
                int threads) const override {
    const std::vector<double> u = span_.to_unit(x);
    const std::vector<double>& mesh = mesh_for(u);
    const std::vector<double> nodes = span_.from_unit(mesh);
    const std::vector<double> fit = estimate_on(mesh);
    const Buffer<double> free = free_->partial_sum(nodes, 0);
    std::vector<double> below(mesh.size()), above(mesh.size()), f(x.size());
    free_->interval(nodes, level, below, above, threads);
    const Signs signs{signs_.slope, 0};
    for (const int side : {-1, 1}) {
      std::vector<double>& end = side < 0 ? below : above;
      for (std::size_t i = 0; i < mesh.size(); ++i) end[i] += fit[i] - free[i];
      // Past the data a bent curve stays on one side of its tangent.
      const Signs outside = side == -signs_.bend ? signs_ : signs;
      read(extended(project({mesh_, inner(end), weight_}, signs, bounds()), end, outside), signs, u,
           side < 0 ? low : high);
    }
    read(fit, signs_, u, f);
    for (std::size_t i = 0; i < x.size(); ++i) {
      low[i] = std::min(low[i], f[i]);
      high[i] = std::max(high[i], f[i]);
    }
  }

  std::vector<double> draws(Values x, std::size_t count, std::uint64_t seed) const override {
    const std::size_t batch = 1 + (1U << 22U) / wide_mesh_.size();
    const std::vector<double> u = span_.to_unit(x);
    const std::vector<double> nodes = span_.from_unit(mesh_for(u));
    std::vector<double> curves(count * x.size()), free;
    for (std::size_t k = 0; k < count && !x.empty(); ++k) {
      checkpoint();
      if (k % batch == 0) free = free_->draws(nodes, std::min(batch, count - k), mix(seed, k));
      const Values own(&free[k % batch * nodes.size()], nodes.size());
      read(extended(shaped(own), own, signs_), signs_, u, {&curves[k * x.size()], x.size()});
    }
    return curves;
  }

  std::vector<double> derivative_sd(Values x, int order) const override {
    return free_->derivative_sd(x, order);
  }
  Range derivative_bounds(int order) const override {
    const int sign = order == 1 ? signs_.slope : signs_.bend;
    return {sign > 0 ? 0 : -kInfinity, sign < 0 ? 0 : kInfinity};
  }
  double pointwise_level(double level) const override { return free_->pointwise_level(level); }

  std::vector<double> coefficients(Values /*x*/, int /*threads*/) const override {
    refuse("coefficients belong to one window, and a shape ties the windows together: use predict ",
           "with a derivative, or fit without the shape");
  }

  // A jump keeps its size, unless the projection has cut into it.
  std::vector<Jump> jumps() const override {
    std::vector<Jump> kept;
    for (Jump jump : free_->jumps()) {
      if (signs_.bend != 0 || signs_.slope * jump.size < 0) continue;
      const double u = span_.to_unit({&jump.location, 1})[0];
      const std::size_t after = std::lower_bound(mesh_.begin(), mesh_.end(), u) - mesh_.begin();
      const std::size_t from = std::max<std::size_t>(after, 2) - 2;
      const std::size_t to = std::min(after + 1, mesh_.size() - 1);
      const Buffer<double> free =
          free_->partial_sum(span_.from_unit(std::vector{mesh_[from], mesh_[to]}), 0);
      const double share = (fit_[to] - fit_[from]) / (free[1] - free[0]);
      jump.size *= std::min(share, 1.0);
      if (share > 0) kept.push_back(jump);
    }
    return kept;
  }

 private:
  const structural::StructuralFit* cycle_model() const override { return nullptr; }
  const structural::StructuralFit* reading_model() const override { return nullptr; }

  // The free fit's course past the data is costly, and is asked for only if it is needed.
  const std::vector<double>& mesh_for(const std::vector<double>& u) const {
    return u.empty() || (u.front() >= 0 && u.back() <= 1) ? mesh_ : wide_mesh_;
  }

  // From values on either mesh
  std::vector<double> inner(Values values) const {
    const auto* first = values.begin() + (values.size() - mesh_.size()) / 2;
    return {first, first + mesh_.size()};
  }

  std::vector<double> shaped(Values free) const {
    std::vector<double> y = inner(free);
    for (std::size_t i = 0; i < y.size(); ++i) y[i] += shift_[i];
    return project({mesh_, y, weight_}, signs_, bounds());
  }

  std::vector<double> estimate_on(const std::vector<double>& mesh) const {
    if (mesh.size() == mesh_.size()) return fit_;
    if (signs_.bend != 0) return extended(fit_, mesh, signs_);
    return extended(fit_, free_->partial_sum(span_.from_unit(mesh), 0), signs_);
  }

  // Takes `values` to the mesh that `guide` is on. With a bend they go on straight. Otherwise they
  // follow the guide wherever it goes the right way, after one straight step that leaves the
  // rounding of the last corner as it was.
  std::vector<double> extended(std::vector<double> values, Values guide, Signs signs) const {
    if (guide.size() == values.size()) return values;
    values.insert(values.begin(), kOuterNodes, 0);
    values.resize(guide.size());
    const std::vector<double>& u = wide_mesh_;
    const Range range = harmless(bounds(), signs_);
    for (const int way : {-1, 1}) {
      const std::size_t edge = way < 0 ? kOuterNodes : values.size() - 1 - kOuterNodes;
      const double slope = (values[edge] - values[edge - way]) / (u[edge] - u[edge - way]);
      for (std::size_t i = edge + way; i < values.size(); i += way) {
        const bool is_straight = signs.bend != 0 || i == edge + way;
        values[i] =
            values[edge] + (is_straight ? slope * (u[i] - u[edge]) : guide[i] - guide[edge]);
        if (way * signs.slope * (values[i] - values[i - way]) < 0) values[i] = values[i - way];
        values[i] = std::clamp(values[i], range.low, range.high);
      }
    }
    return values;
  }

  void read(const std::vector<double>& values, Signs signs, Values u, Span<double> out) const {
    QuadraticSpline(values.size() == mesh_.size() ? mesh_ : wide_mesh_, values, signs)
        .evaluate(u, 0, out);
    const Range range = harmless(bounds(), signs_);
    for (double& f : out)
      f = std::clamp(f, std::max(range.low, -1e300), std::min(range.high, 1e300));
  }

  std::unique_ptr<SeriesFunction> free_;
  Signs signs_;
  int threads_;
  UnitSpan span_;
  std::vector<double> mesh_, wide_mesh_, weight_;
  std::vector<double> shift_;  // of the free fit, toward the hull
  std::vector<double> fit_;    // on the mesh
};

}  // namespace

series::FittedSeries fit_shaped(const Sample& sample, RegressOptions options, int threads) {
  const Signs signs = signs_of(options.shape);
  require(!options.periods || options.periods->empty(),
          "a curve with a shape has no cycles: leave out either periods or shape");
  options.periods.emplace();
  series::FittedSeries free = series::fit_series(sample, options, threads);
  // Readings at a single x give a constant, which has every shape.
  if (UnitSpan{sample.x.front(), sample.x.back()}.half() > 0) {
    free.function = std::make_unique<ShapedSeries>(std::move(free.function), free.noise, sample,
                                                   signs, threads);
  }
  return free;
}

}  // namespace locbayes::shape
