// The scale g on which a smoother fits f. It keeps f in range, and the noise about steady.
#pragma once

#include <array>
#include <cmath>

#include "locbayes/span.hpp"
#include "support/range.hpp"
#include "support/simd.hpp"

namespace locbayes {

struct Link {
  enum Form { kIdentity, kLog, kRoot, kOddsRoot, kAsinhRoot, kFloored, kLogit };

  Link(Form form = kIdentity, double knee = 0) : form(form), knee(knee) {}
  LOCBAYES_INLINE operator Form() const { return form; }
  bool same_as(Link other) const { return form == other.form && knee == other.knee; }

  Form form;
  /// Under kAsinhRoot, the f at which it turns from a root into a logarithm.
  double knee;
};

// Each link has g(f), f(g), df/dg, and `inner`: about g(E f) where g is uncertain, which stays off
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

/// f = knee sinh² g for g ≥ 0. It steadies a variance in proportion to f + f² / knee.
struct AsinhRootLink {
  double knee;

  LOCBAYES_INLINE double to(double f) const {
    return simd::log(std::sqrt(f / knee) + std::sqrt(f / knee + 1));
  }
  LOCBAYES_INLINE double from(double g) const {
    const double rise = simd::exp(simd::clamp(g, 0.0, 150.0));
    return knee / 4 * (rise - 1 / rise) * (rise - 1 / rise);
  }
  LOCBAYES_INLINE double slope(double g, double /*f*/) const {
    const double rise = simd::exp(2 * simd::clamp(g, 0.0, 150.0));
    return knee / 2 * (rise - 1 / rise);
  }
  static LOCBAYES_INLINE double inner(double g, double variance) {
    return RootLink::inner(g, simd::min(variance, 1.0));
  }
};

/// f = g for g ≥ 0
struct FlooredLink {
  static LOCBAYES_INLINE double to(double f) { return f; }
  static LOCBAYES_INLINE double from(double g) { return simd::max(g, 0.0); }
  static LOCBAYES_INLINE double slope(double /*g*/, double /*f*/) { return 1; }
  static LOCBAYES_INLINE double inner(double g, double variance) {
    return RootLink::inner(g, variance);
  }
};

/// f = 1 / (1 + exp(-g)). Readings of 0 and 1 get a finite g, which lies beyond every inner one.
struct LogitLink {
  static LOCBAYES_INLINE double to(double f) { return simd::log((f + 1e-6) / (1 - f + 1e-6)); }
  static LOCBAYES_INLINE double from(double g) { return 1 / (1 + simd::exp(simd::min(-g, 700.0))); }
  static LOCBAYES_INLINE double slope(double /*g*/, double f) { return f * (1 - f); }
  static LOCBAYES_INLINE double inner(double g, double variance) {
    return simd::clamp(g / std::sqrt(1 + variance / 32), -9.0, 9.0);
  }
};

/// Calls `job` with the link's type, unless it is the identity.
template <class Job>
LOCBAYES_INLINE void with_link(Link link, Job job) {
  if (link == Link::kLog) job(LogLink{});
  if (link == Link::kRoot) job(RootLink{});
  if (link == Link::kOddsRoot) job(OddsRootLink{});
  if (link == Link::kAsinhRoot) job(AsinhRootLink{link.knee});
  if (link == Link::kFloored) job(FlooredLink{});
  if (link == Link::kLogit) job(LogitLink{});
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

/// The same, but a probability is given by its posterior mean, since its median may be 0 or 1
/// however vague g is. The mean of a rate could run away.
void undo_link_in_the_mean(Link link, Span<double> value, Span<double> sd);

/// A value, and its first three derivatives.
using Derivatives = std::array<double, 4>;

/// The derivatives of f, from those of g.
Derivatives undo_link(Link link, const Derivatives& g);

}  // namespace locbayes
