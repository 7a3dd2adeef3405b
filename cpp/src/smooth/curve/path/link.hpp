// The scale g on which tiles are polynomials. It keeps f in range, and the noise about steady.
#pragma once

#include <cmath>

#include "locbayes/span.hpp"
#include "noise/law.hpp"
#include "smooth/curve/path/spline.hpp"

namespace locbayes::curve {

enum class Link { kIdentity, kLog, kRoot, kOddsRoot };

// Each link has g(f), f(g), df/dg, and `inner`: about g(E f) where g is in doubt, which stays off
// the ends of the range.

struct LogLink {
  static LOCBAYES_INLINE double to(double f) { return simd::log(f); }
  static LOCBAYES_INLINE double from(double g) { return simd::exp(g); }
  static LOCBAYES_INLINE double slope(double /*g*/, double f) { return f; }
  static LOCBAYES_INLINE double inner(double g, double /*variance*/) { return g; }
};

/// f = g² for g ≥ 0
struct RootLink {
  static LOCBAYES_INLINE double to(double f) { return std::sqrt(f); }
  static LOCBAYES_INLINE double from(double g) { return simd::max(g, 0.0) * simd::max(g, 0.0); }
  static LOCBAYES_INLINE double slope(double g, double /*f*/) { return 2 * simd::max(g, 0.0); }
  static LOCBAYES_INLINE double inner(double g, double variance) {
    return std::sqrt(from(g) + variance);
  }
};

/// f = g² / (g² + (1 - g)²) for g in [0, 1]. It acts as the arcsine of √f does, and is algebraic.
struct OddsRootLink {
  static LOCBAYES_INLINE double to(double f) { return f / (f + std::sqrt(f * (1 - f)) + 1e-300); }
  static LOCBAYES_INLINE double from(double g) {
    const double u = simd::clamp(g, 0.0, 1.0);
    return u * u / norm(u);
  }
  static LOCBAYES_INLINE double slope(double g, double /*f*/) {
    const double u = simd::clamp(g, 0.0, 1.0);
    return 2 * u * (1 - u) / (norm(u) * norm(u));
  }
  static LOCBAYES_INLINE double inner(double g, double variance) {
    const double low = RootLink::from(g) + variance;
    return low / (low + std::sqrt(low * (RootLink::from(1 - g) + variance)));
  }

 private:
  static LOCBAYES_INLINE double norm(double u) { return u * u + (1 - u) * (1 - u); }
};

/// Calls `job` with the link's type, unless it is the identity.
template <class Job>
LOCBAYES_INLINE void with_link(Link link, Job job) {
  if (link == Link::kLog) job(LogLink{});
  if (link == Link::kRoot) job(RootLink{});
  if (link == Link::kOddsRoot) job(OddsRootLink{});
}

/// The link that keeps f within a range from 0 to 1, or from 0 up. For any other, the identity.
inline Link link_for(const Range& range) {
  if (range.low != 0) return Link::kIdentity;
  return range.high == 1 ? Link::kOddsRoot : Link::kRoot;
}

/// Turns values of f into g.
void apply_link(Link link, Span<double> values);

/// Turns values of g into f.
void undo_link(Link link, Span<double> values);

/// Turns the mean and standard deviation of g into f there, and its standard deviation.
void undo_link(Link link, Span<double> values, Span<double> sd);

/// The derivatives of f, from those of g.
Jet undo_link(Link link, const Jet& g);

}  // namespace locbayes::curve
