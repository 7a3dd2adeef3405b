// What counts make of one component of a prior. Inline, for vector loops.
//
// The component with a given mean and sd stands for a beta or gamma law. `mean` is the log-odds of
// that law's mean, or its log, and sd² = 1/a + 1/b for Beta(a, b), or 1/a for the shape a. That is
// about the variance on the same scale, and rare events get one prior under both laws.
#pragma once

#include "support/simd.hpp"

namespace locbayes::shrinkage {

/// Beta(a, b), or the gamma law of shape a and rate b.
struct ConjugateLaw {
  double a, b;
};

/// An atom is a law so narrow that no count can tell.
template <bool kBinomial>
LOCBAYES_INLINE ConjugateLaw conjugate_law(double odds, double variance) {
  const double worth = 1 / simd::max(variance, 1e-18);
  if constexpr (!kBinomial) return {worth, worth / simd::clamp(odds, 1e-280, 1e280)};
  const double bounded = simd::clamp(odds, 1e-30, 1e30);
  return {worth * (1 + bounded), worth * (1 + 1 / bounded)};
}

template <bool kBinomial>
LOCBAYES_INLINE ConjugateLaw updated(ConjugateLaw law, double events, double exposure) {
  return {law.a + events, law.b + (kBinomial ? exposure - events : exposure)};
}

template <bool kBinomial>
LOCBAYES_INLINE double mean_of(ConjugateLaw law) {
  return law.a / (kBinomial ? law.a + law.b : law.b);
}

LOCBAYES_INLINE double log_one_plus(double x) {
  const double rounded = 1 + x;
  return simd::log(rounded) + (x - (rounded - 1)) / rounded;
}

/// Γ(a + k) / Γ(a) = factor · e^exponent
struct RisingFactorial {
  double exponent, factor;
};

/// By Stirling's series from a + 4 on, to 1e-9. It keeps its digits when a dwarfs k.
LOCBAYES_INLINE RisingFactorial rising_factorial(double a, double k) {
  const auto rest = [](double inverse) LOCBAYES_INLINE_LAMBDA {
    const double r = inverse * inverse;
    return inverse *
           (1.0 / 12 - r * (1.0 / 360 - r * (1.0 / 1260 - r * (1.0 / 1680 - r * (1.0 / 1188)))));
  };
  const auto four_terms = [](double first) LOCBAYES_INLINE_LAMBDA {
    return first * (first + 1) * (first + 2) * (first + 3);
  };
  const double from = a + 4, to = from + k, per_from = 1 / from, per_to = 1 / to;
  const double ratio = k * per_from, rounded = 1 + ratio;
  const double growth = simd::log(rounded) + (ratio - (rounded - 1)) * from * per_to;
  return {
      (from - 0.5) * growth + k * (simd::log(from) - 1 + growth) + rest(per_to) - rest(per_from),
      four_terms(a) / four_terms(a + k)};
}

/// The probability of k events in n, without the factor that the prior does not touch:
///   (a)ₖ (b)ₙ₋ₖ / (a + b)ₙ   or   (a)ₖ (1 + b/n)^-k (1 + n/b)^-a.
/// (b)ₙ₋ₖ / (a + b)ₙ is also (b)ₐ / (b + n - k)ₐ₊ₖ, which keeps more digits if the failures dwarf
/// a.
template <bool kBinomial, bool kFewTrials = false>
LOCBAYES_INLINE double log_marginal(ConjugateLaw law, double k, double n) {
  const RisingFactorial events = rising_factorial(law.a, k);
  if constexpr (kBinomial) {
    const double shorter = kFewTrials ? n - k : simd::min(law.a, n - k);
    const double longer = kFewTrials ? law.a : simd::max(law.a, n - k);
    const RisingFactorial failures = rising_factorial(law.b, shorter);
    const RisingFactorial trials = rising_factorial(law.b + longer, shorter + k);
    return events.exponent + (failures.exponent - trials.exponent) +
           simd::log(events.factor * failures.factor / trials.factor);
  }
  const double ratio = simd::clamp(n / law.b, 1e-300, 1e300);
  return events.exponent + simd::log(events.factor) - k * simd::log(1 + 1 / ratio) -
         law.a * log_one_plus(ratio);
}

/// The log of that factor: the binomial coefficient, or 1 / k!
template <bool kBinomial>
LOCBAYES_INLINE double log_constant(double k, double n) {
  const RisingFactorial below = rising_factorial(1, k);
  if constexpr (!kBinomial) return -below.exponent - simd::log(below.factor);
  const RisingFactorial above = rising_factorial(n - k + 1, k);
  return above.exponent - below.exponent + simd::log(above.factor / below.factor);
}

}  // namespace locbayes::shrinkage
