// Single-precision functions for weights, which need few digits and many lanes.
#pragma once

#include <cstdint>

#include "support/simd.hpp"

namespace locbayes::grid {

constexpr float kBitsPerNat = 1.442695F;

/// 2^x to a relative 2e-4, for x ≤ 0. It stops falling at 2^-60, well clear of subnormal numbers.
LOCBAYES_INLINE float rough_exp2(float x) {
  constexpr float kRounder = 0x1.8p23F;
  const float bounded = simd::max(x, -60.0F);
  const float rounded = bounded + kRounder;
  const float r = bounded - (rounded - kRounder);
  const float power = 1 + r * (0.6932829F + r * (0.2422110F + r * 0.0550089F));
  return simd::bit_cast<float>(simd::bit_cast<std::uint32_t>(power) +
                               (simd::bit_cast<std::uint32_t>(rounded) << 23));
}

/// log₂ x to within 2e-4, for positive normal x.
LOCBAYES_INLINE float rough_log2(float x) {
  const auto bits = simd::bit_cast<std::uint32_t>(x);
  const float r = simd::bit_cast<float>((bits & 0x007fffffU) | 0x3f800000U) - 1;
  return static_cast<float>(static_cast<std::int32_t>(bits >> 23U) - 127) +
         r * (1.4380676F + r * (-0.6746666F + r * (0.3179700F + r * -0.0813710F)));
}

}  // namespace locbayes::grid
