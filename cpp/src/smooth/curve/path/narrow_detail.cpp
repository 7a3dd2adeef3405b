#include "smooth/curve/path/narrow_detail.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "smooth/curve/path/spline.hpp"
#include "support/parallel.hpp"

namespace locbayes::curve {
namespace {

constexpr double kPi = 3.141592653589793;

// The trapezoid rule, in widths. The points at the edges of a gap do not speak for all of it.
double quadrature_weight(Values x, std::size_t i, double width) {
  const auto half = [&](double interval) { return std::min(interval / width, 1.0 / 8) / 2; };
  return (i > 0 ? half(x[i] - x[i - 1]) : 0) + (i + 1 < x.size() ? half(x[i + 1] - x[i]) : 0);
}

// The weights taper, or a wave would pull each end toward its last phase.
double filter_weight(Values x, std::size_t i, double width) {
  const double weight = quadrature_weight(x, i, width);
  return weight * std::min(std::min(x[i] - x.front(), x.back() - x[i]) / width + weight, 1.0);
}

// f less the spline s that minimises ∫ (f - s)² + (width / π)⁶ s'''², whose gain at the period p is
// 1 / (1 + (2 width / p)⁶).
Buffer<double> high_pass(Values x, Values f, double width) {
  Buffer<SplineNode> nodes(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double interval = i + 1 < x.size() ? (x[i + 1] - x[i]) / width : 1;
    nodes[i] = {(x[i] - x.front()) / width, f[i], filter_weight(x, i, width), 0, 0,
                std::pow(kPi, 6) / interval};
  }
  checkpoint();
  Buffer<Jet> jets(x.size());
  fit_spline(nodes.data(), nodes.size(), jets.data(), nullptr);
  checkpoint();
  Buffer<double> detail(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) detail[i] = f[i] - jets[i][0];
  return detail;
}

// Whether other jumps undo most of this one within the width, as at the two sides of a pulse.
bool is_undone(Values x, const std::vector<Break>& breaks, std::size_t index, double width) {
  const auto is_near = [&](std::size_t k) {
    return std::abs(position(x, breaks[k].cut) - position(x, breaks[index].cut)) < width;
  };
  for (const int step : {-1, 1}) {
    double left = 1;
    for (std::size_t k = index + step; k < breaks.size() && is_near(k); k += step) {
      left += breaks[k].size / breaks[index].size;
      if (left < 0.5) return true;
    }
  }
  return false;
}

// Whether the curve itself undoes most of a jump, as after the sharp rise of a narrow peak. At t
// widths from a lasting jump, the detail is about its size times sign(t) / 2 - t. The two are
// compared under the weight sin 2πt, to which faster waves are nearly orthogonal.
bool fades(Values x, Values detail, const Break& jump, double width) {
  const double place = position(x, jump.cut);
  double seen = 0;
  double expected = 0;
  for (std::size_t i = std::lower_bound(x.begin(), x.end(), place - width / 2) - x.begin();
       i < x.size() && x[i] < place + width / 2; ++i) {
    const double t = (x[i] - place) / width;
    const double weight = quadrature_weight(x, i, width) * std::sin(2 * kPi * t);
    seen += weight * detail[i] / jump.size;
    expected += weight * (std::copysign(0.5, t) - t);
  }
  return seen < expected / 2;
}

// At each cut, the size of the step whose removal would leave the broad curve s least rough. It is
// -∫ high_pass(s) up to there, over what a unit step gives. Waves as narrow as the width hardly
// move it, but a rough curve does.
std::vector<double> broad_steps(Values x, Buffer<double> f, Values detail, double width) {
  constexpr double kOfUnitStep = 1 / (18 * kPi);  // ∫ v⁴ / (1 + v⁶)² dv / π², from 0
  for (std::size_t i = 0; i < x.size(); ++i) f[i] -= detail[i];
  const Buffer<double> band = high_pass(x, f, width);
  std::vector<double> steps(x.size());
  for (std::size_t i = 1; i < x.size(); ++i)
    steps[i] = steps[i - 1] - filter_weight(x, i - 1, width) * band[i - 1] / kOfUnitStep;
  return steps;
}

Buffer<double> evaluate(const CubicPath& path, Values x) {
  Buffer<double> f(x.size());
  path.evaluate(x, 1, f.data(), nullptr, nullptr);
  return f;
}

}  // namespace

// Beyond these limits the result is the same, and powers of the width would overflow.
NarrowDetail::NarrowDetail(Values x, const TilingPosterior& tiled, double width)
    : x_(x),
      width_(std::clamp(width, 1e-12 * (x.back() - x.front()), 10 * (x.back() - x.front()))),
      f_(evaluate(tiled.path, x)) {
  keep_jumps(tiled);
}

void NarrowDetail::keep_jumps(const TilingPosterior& tiled) {
  if (tiled.breaks.empty()) return;
  const Buffer<double> f = evaluate(tiled.path, x_);
  const Buffer<double> detail = high_pass(x_, f, width_);
  const std::vector<double> steps = broad_steps(x_, f, detail, width_);
  std::map<std::size_t, double> found;
  for (std::size_t k = 0; k < tiled.breaks.size(); ++k) {
    checkpoint();
    const Break& jump = tiled.breaks[k];
    const double place = x_[jump.cut];
    const auto known =
        jumps_.lower_bound(std::lower_bound(x_.begin(), x_.end(), place - width_) - x_.begin());
    if (known != jumps_.end() && x_[known->first] <= place + width_) continue;
    if (jump.is_jump() && !is_undone(x_, tiled.breaks, k, width_) &&
        (steps[jump.cut] / jump.size > 0.5 || !fades(x_, detail, jump, width_))) {
      found[jump.cut] = jump.size;
    }
  }
  jumps_.merge(found);
}

Buffer<double> NarrowDetail::values() const {
  Buffer<double> continuous(x_.size());
  auto jump = jumps_.begin();
  double level = 0;
  for (std::size_t i = 0; i < x_.size(); ++i) {
    if (jump != jumps_.end() && jump->first == i) level += jump++->second;
    continuous[i] = f_[i] - level;
  }
  return high_pass(x_, continuous, width_);
}

}  // namespace locbayes::curve
