#include "methods/tilings/tiled_curve.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/parallel.hpp"
#include "support/require.hpp"

namespace locbayes::tilings {
namespace {

LOCBAYES_VECTORISED void exponentiate(Span<double> values) {
#pragma omp simd
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = simd::exp(values[i]);
}

// The derivatives of exp g, from those of g
Jet exponential(const Jet& g) {
  const double f = simd::exp(g[0]);
  return {f, f * g[1], f * (g[2] + g[1] * g[1]), f * (g[3] + g[1] * (3 * g[2] + g[1] * g[1]))};
}

}  // namespace

TiledCurve::TiledCurve(const Tilings& method, Tiled tiled, Values x, double x_scale,
                       bool logarithmic)
    : method_(method), path_(std::move(tiled.path)), x_scale_(x_scale), logarithmic_(logarithmic) {
  for (const Break& found : tiled.breaks) {
    if (!found.is_jump()) continue;
    const double location = position(x, found.cut);
    double size = found.size;
    if (logarithmic) {
      const double middle =
          path_.jet(std::nextafter(location, -kInfinity))[0] / 2 + path_.jet(location)[0] / 2;
      size = 2 * std::exp(middle) * std::sinh(size / 2);
    }
    jumps_.push_back({location / x_scale, size, found.probability});
  }
}

void TiledCurve::estimate(Values x, const Estimates& out, int threads) const {
  in_chunks(x.size(), threads, [&](std::size_t first, std::size_t last) {
    path_.evaluate(x.subspan(first, last - first), x_scale_, &out.value[first], &out.sd[first],
                   &out.bandwidth[first]);
    std::fill_n(&out.violated[first], last - first, 0);
    if (!logarithmic_) return;
    exponentiate(out.value.subspan(first, last - first));
    for (std::size_t i = first; i < last; ++i) out.sd[i] *= out.value[i];
  });
}

void TiledCurve::derivative(Values x, int order, Span<double> out, int threads) const {
  require(order <= 3, "derivative must be at most 3 under Tilings, whose curve is cubic, got ",
          order, ": use Lepski or Window with a higher degree");
  in_chunks(x.size(), threads, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i) {
      const Jet jet = path_.jet(x[i] * x_scale_);
      out[i] =
          std::ldexp((logarithmic_ ? exponential(jet) : jet)[order], order * std::ilogb(x_scale_));
    }
  });
}

void TiledCurve::interval(Values x, double level, Span<double> low, Span<double> high,
                          int threads) const {
  in_chunks(x.size(), threads, [&](std::size_t first, std::size_t last) {
    path_.band(x.subspan(first, last - first), x_scale_, (1 - level) / 2, &low[first],
               &high[first]);
    if (!logarithmic_) return;
    exponentiate(low.subspan(first, last - first));
    exponentiate(high.subspan(first, last - first));
  });
}

std::vector<double> TiledCurve::coefficients(Values /*x*/, int /*threads*/) const {
  refuse("coefficients need one window for each point, and Tilings averages over many: use ",
         "predict with a derivative, or fit with Window, Minimax or Lepski");
}

}  // namespace locbayes::tilings
