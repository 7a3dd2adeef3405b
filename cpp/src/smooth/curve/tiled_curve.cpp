#include "smooth/curve/tiled_curve.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "smooth/curve/tuning.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"

namespace locbayes::curve {
namespace {

// Where f leaves a bound in a straight line, its root rises abruptly. That is no jump of f, since
// the slope on one side spans the gap.
bool is_onset(const CubicPath& path, Link link, double before, double after) {
  const Jet left = undo_link(link, path.jet(before));
  const Jet right = undo_link(link, path.jet(after));
  const double across = (right[0] - left[0]) / (after - before);
  return std::max(left[1] / across, right[1] / across) > tuning::kOnsetSlope;
}

// A jump away and back within two readings is one jump, if the curve comes back elsewhere.
std::vector<Break> lasting_jumps(const std::vector<Break>& breaks, const CubicPath& path,
                                 Values x) {
  std::vector<Break> jumps;
  for (const Break& found : breaks) {
    if (!found.is_jump()) continue;
    if (jumps.empty() || found.cut > jumps.back().cut + 2 || found.size * jumps.back().size > 0) {
      jumps.push_back(found);
      continue;
    }
    const std::array ends{x[jumps.back().cut - 1], x[found.cut]};
    std::array<double, 2> f{}, sd{};
    path.evaluate(ends, 1, f.data(), sd.data(), nullptr);
    jumps.back().size = f[1] - f[0];
    if (std::abs(f[1] - f[0]) < 4 * std::hypot(sd[0], sd[1])) jumps.pop_back();
  }
  return jumps;
}

}  // namespace

TiledCurve::TiledCurve(const Tilings& method, TilingPosterior tiled, Values x, double x_scale,
                       Link link)
    : method_(method), path_(std::move(tiled.path)), x_scale_(x_scale), link_(link) {
  for (const Break& found : lasting_jumps(tiled.breaks, path_, x)) {
    const double location = position(x, found.cut);
    double size = found.size;
    if (link != Link::kIdentity) {
      if (is_onset(path_, link, x[found.cut - 1], x[found.cut])) continue;
      const double middle =
          path_.jet(std::nextafter(location, -kInfinity))[0] / 2 + path_.jet(location)[0] / 2;
      size =
          undo_link(link, Jet{middle + size / 2})[0] - undo_link(link, Jet{middle - size / 2})[0];
    }
    jumps_.push_back({location / x_scale, size, found.probability});
  }
}

void TiledCurve::estimate(Values x, const Estimates& out, int threads) const {
  in_chunks(x.size(), threads, [&](std::size_t first, std::size_t last) {
    path_.evaluate(x.subspan(first, last - first), x_scale_, &out.value[first], &out.sd[first],
                   &out.bandwidth[first]);
    std::fill_n(&out.violated[first], last - first, 0);
    undo_link(link_, out.value.subspan(first, last - first), out.sd.subspan(first, last - first));
  });
}

bool TiledCurve::estimate_values(Values x, Span<double> out, int threads) const {
  in_chunks(x.size(), threads, [&](std::size_t first, std::size_t last) {
    path_.evaluate(x.subspan(first, last - first), x_scale_, &out[first], nullptr, nullptr);
    undo_link(link_, out.subspan(first, last - first));
  });
  return true;
}

void TiledCurve::derivative(Values x, int order, Span<double> out, int threads) const {
  require(order <= 3, "derivative must be at most 3 under Tilings, whose curve is cubic, got ",
          order, ": use Lepski or Window with a higher degree");
  in_chunks(x.size(), threads, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i) {
      const Jet jet = path_.jet(x[i] * x_scale_);
      out[i] = std::ldexp(undo_link(link_, jet)[order], order * std::ilogb(x_scale_));
    }
  });
}

void TiledCurve::interval(Values x, double level, Span<double> low, Span<double> high,
                          int threads) const {
  in_chunks(x.size(), threads, [&](std::size_t first, std::size_t last) {
    path_.band(x.subspan(first, last - first), x_scale_, (1 - level) / 2, &low[first],
               &high[first]);
    undo_link(link_, low.subspan(first, last - first));
    undo_link(link_, high.subspan(first, last - first));
  });
}

std::vector<double> TiledCurve::coefficients(Values /*x*/, int /*threads*/) const {
  refuse("coefficients need one window for each point, and Tilings averages over many: use ",
         "predict with a derivative, or fit with Window, Minimax or Lepski");
}

}  // namespace locbayes::curve
