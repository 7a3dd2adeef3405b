// Counter-based random numbers, which are the same on every platform and in any order.
#pragma once

#include <cmath>
#include <cstdint>

namespace locbayes {

// The output function of SplitMix64
inline std::uint64_t mix(std::uint64_t state, std::uint64_t counter) {
  state += (counter + 1) * 0x9e3779b97f4a7c15U;
  state = (state ^ (state >> 30U)) * 0xbf58476d1ce4e5b9U;
  state = (state ^ (state >> 27U)) * 0x94d049bb133111ebU;
  return state ^ (state >> 31U);
}

// By Box and Muller's formula, since std::normal_distribution differs between libraries.
inline double normal_at(std::uint64_t stream, std::uint64_t site) {
  constexpr double kTwoPi = 6.283185307179586;
  const auto uniform = [&](std::uint64_t counter) {
    return (static_cast<double>(mix(stream, counter) >> 12U) + 0.5) * 0x1p-52;
  };
  return std::sqrt(-2 * std::log(uniform(2 * site))) * std::cos(kTwoPi * uniform(2 * site + 1));
}

// The sum of four uniforms, with the variance 1. It is quick, and serves where many will be added
// up.
inline double nearly_normal_at(std::uint64_t stream, std::uint64_t site) {
  const std::uint64_t bits = mix(stream, 2 * site);
  const std::uint64_t pairs = (bits & 0xffff0000ffffU) + (bits >> 16U & 0xffff0000ffffU);
  const auto sum = static_cast<std::int32_t>(pairs + (pairs >> 32U));
  return (sum - 2 * 0xffff) * (std::sqrt(3.0) / 0x10000);
}

}  // namespace locbayes
