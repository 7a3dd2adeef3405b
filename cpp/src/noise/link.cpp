#include "noise/link.hpp"

#include "support/buffer.hpp"

namespace locbayes {
namespace {

LOCBAYES_VECTORISED void undo_values(Link link, Span<double> values) {
  with_link(link, [&](auto kind) LOCBAYES_INLINE_LAMBDA {
#pragma omp simd
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = kind.from(values[i]);
  });
}

// The slope is taken off the end of the range, where it would be 0 although f is uncertain.
LOCBAYES_VECTORISED void undo_both(Link link, Span<double> values, Span<double> sd) {
  with_link(link, [&](auto kind) LOCBAYES_INLINE_LAMBDA {
#pragma omp simd
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double inner = kind.inner(values[i], sd[i] * sd[i] / 2);
      values[i] = kind.from(values[i]);
      sd[i] = simd::min(sd[i] * kind.slope(inner, values[i]), 1e308);
    }
  });
}

// f and its derivatives by g
Derivatives inverse(Link link, double g) {
  switch (link.form) {
    case Link::kLog:
      return {simd::exp(g), simd::exp(g), simd::exp(g), simd::exp(g)};
    case Link::kRoot:
      return g > 0 ? Derivatives{g * g, 2 * g, 2, 0} : Derivatives{};
    case Link::kOddsRoot: {
      // f = ½ + v / (1 + v²), with v = 2g - 1
      const double v = 2 * g - 1;
      if (std::abs(v) >= 1) return {OddsRootLink::from(g), 0, 0, 0};
      const double r = 1 / (1 + v * v);
      return {OddsRootLink::from(g), 2 * (1 - v * v) * r * r, 8 * v * (v * v - 3) * r * r * r,
              -48 * (1 + v * v * (v * v - 6)) * r * r * r * r};
    }
    case Link::kAsinhRoot: {
      // f = knee (cosh 2g - 1) / 2
      const AsinhRootLink kind{link.knee};
      const double f = kind.from(g);
      const double slope = kind.slope(g, f);
      return g > 0 ? Derivatives{f, slope, 4 * f + 2 * link.knee, 4 * slope} : Derivatives{};
    }
    case Link::kFloored:
      return g > 0 ? Derivatives{g, 1, 0, 0} : Derivatives{};
    case Link::kLogit: {
      const double f = LogitLink::from(g);
      const double slope = f * (1 - f);
      return {f, slope, slope * (1 - 2 * f), slope * (1 - 6 * slope)};
    }
    case Link::kIdentity:
      break;
  }
  return {g, 1, 0, 0};
}

}  // namespace

void apply_link(Link link, Span<double> values) {
  with_link(link, [&](auto kind) {
    for (double& value : values) value = kind.to(value);
  });
}

void undo_link(Link link, Span<double> values) { undo_values(link, values); }
void undo_link(Link link, Span<double> values, Span<double> sd) { undo_both(link, values, sd); }

void undo_link_in_the_mean(Link link, Span<double> value, Span<double> sd) {
  if (link != Link::kOddsRoot && link != Link::kLogit) {
    return undo_link(link, value, sd);
  }
  // The three nodes of Gauss and Hermite
  Buffer<double> below(value.size()), above(value.size());
  for (std::size_t i = 0; i < value.size(); ++i) {
    below[i] = value[i] - std::sqrt(3.0) * sd[i];
    above[i] = value[i] + std::sqrt(3.0) * sd[i];
  }
  undo_link(link, below);
  undo_link(link, above);
  undo_link(link, value, sd);
  for (std::size_t i = 0; i < value.size(); ++i) {
    value[i] += ((below[i] - value[i]) + (above[i] - value[i])) / 6;
  }
}

Derivatives undo_link(Link link, const Derivatives& g) {
  if (link == Link::kIdentity) return g;
  const Derivatives f = inverse(link, g[0]);
  return {f[0], f[1] * g[1], f[1] * g[2] + f[2] * g[1] * g[1],
          f[1] * g[3] + g[1] * (3 * f[2] * g[2] + f[3] * g[1] * g[1])};
}

}  // namespace locbayes
