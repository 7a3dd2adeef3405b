// Plain loops that compile to the vector instructions of the machine they run on.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

// LOCBAYES_VECTORISED compiles a function once for each instruction set. Such a function must not
// throw (GCC takes its dispatcher for noexcept), be virtual, or use Eigen (whose inline code would
// then differ between copies). What it calls in a loop must be LOCBAYES_INLINE.
// A build that already has AVX2 needs no copies. Nor can GCC inline into them if -march names a
// processor, which it shows by dropping __k8__.
#if defined(LOCBAYES_HAS_TARGET_CLONES) && !defined(__AVX2__) && \
    (defined(__k8__) || defined(__clang__))
#define LOCBAYES_VECTORISED \
  __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define LOCBAYES_VECTORISED
#endif

// For a function template, which Clang cannot clone. It can clone a member of a class template.
#ifdef __clang__
#define LOCBAYES_VECTORISED_TEMPLATE
#else
#define LOCBAYES_VECTORISED_TEMPLATE LOCBAYES_VECTORISED
#endif

#ifdef __GNUC__
#define LOCBAYES_INLINE inline __attribute__((always_inline))
#define LOCBAYES_INLINE_LAMBDA __attribute__((always_inline))
#else
#define LOCBAYES_INLINE inline
#define LOCBAYES_INLINE_LAMBDA
#endif

// A loop vectorises only if the loops inside it are gone.
#define LOCBAYES_UNROLL _Pragma("GCC unroll 32")
// For a loop whose rounds do not depend on each other.
#ifdef __clang__
#define LOCBAYES_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define LOCBAYES_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace locbayes {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kLog2 = 0.693147180559945309417;
constexpr double kPi = 3.141592653589793238463;
constexpr double kLogRootTwoPi = 0.918938533204672741780;

namespace simd {

// By value: std::min and std::max return references, which stops vectorisation.
template <class T>
LOCBAYES_INLINE T min(T a, T b) {
  return a < b ? a : b;
}

template <class T>
LOCBAYES_INLINE T max(T a, T b) {
  return a > b ? a : b;
}

template <class T>
LOCBAYES_INLINE T clamp(T value, T low, T high) {
  return min(max(value, low), high);
}

/// 1 if x is positive, else 0. Unlike a comparison, it gives the compiler no branch to duplicate.
LOCBAYES_INLINE double step(double x) { return max(std::copysign(1.0, x - 0x1p-1022), 0.0); }

template <class To, class From>
LOCBAYES_INLINE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

/// e^x to a relative 1e-14. Gives 0 below -708 and for NaN, and e^709 above 709.
LOCBAYES_INLINE double exp(double x) {
  // e^x = 2^k e^r, with k = round(x / ln 2) and r = x - k ln 2
  constexpr double kRounder = 0x1.8p52;
  const double bounded = clamp(x, -708.0, 709.0);
  const double rounded = bounded * (1 / kLog2) + kRounder;
  const double k = rounded - kRounder;
  const double r = (bounded - k * 0x1.62e42feep-1) - k * 0x1.a39ef35793c76p-33;
  const double r2 = r * r;
  const double r4 = r2 * r2;
  const double low = (1 + r) + r2 * (1.0 / 2 + r * (1.0 / 6));
  const double middle = (1.0 / 24 + r * (1.0 / 120)) + r2 * (1.0 / 720 + r * (1.0 / 5040));
  const double high =
      (1.0 / 40320 + r * (1.0 / 362880)) + r2 * (1.0 / 3628800 + r * (1.0 / 39916800));
  const auto power = bit_cast<double>((bit_cast<std::uint64_t>(rounded) + 1023) << 52);
  return x >= -708.0 ? (low + r4 * (middle + r4 * high)) * power : 0.0;
}

/// ln x to a relative 1e-15, for positive normal x. Gives about -709 at 0.
LOCBAYES_INLINE double log(double x) {
  // x = 2^k v with v in [√½, √2), and ln v = 2 atanh s with s = (v - 1) / (v + 1)
  constexpr std::uint64_t kRootHalf = 0x3fe6a09e667f3bcd;
  constexpr std::uint64_t kOne = 0x3ff0000000000000;
  const std::uint64_t bits = bit_cast<std::uint64_t>(x) + (kOne - kRootHalf);
  const double k = bit_cast<double>((bits >> 52) | 0x4330000000000000) - (0x1p52 + 1023);
  const auto v = bit_cast<double>((bits & 0x000fffffffffffff) + kRootHalf);
  const double s = (v - 1) / (v + 1);
  const double s2 = s * s;
  const double s4 = s2 * s2;
  const double s8 = s4 * s4;
  const double low = (2.0 / 3 + s2 * (2.0 / 5)) + s4 * (2.0 / 7 + s2 * (2.0 / 9));
  const double high = (2.0 / 11 + s2 * (2.0 / 13)) + s4 * (2.0 / 15 + s2 * (2.0 / 17));
  return k * kLog2 + s * (2 + s2 * (low + s8 * high));
}

}  // namespace simd
}  // namespace locbayes
