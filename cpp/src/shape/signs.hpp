#pragma once

#include <vector>

#include "locbayes/regress.hpp"
#include "support/require.hpp"

namespace locbayes::shape {

/// The signs of f′ and of f″, or 0 where one is free.
struct Signs {
  int slope = 0;
  int bend = 0;
};

inline Signs signs_of(const std::vector<Shape>& shapes) {
  Signs signs;
  for (const Shape shape : shapes) {
    const bool is_slope = shape == Shape::kIncreasing || shape == Shape::kDecreasing;
    const int sign = shape == Shape::kIncreasing || shape == Shape::kConvex ? 1 : -1;
    int& held = is_slope ? signs.slope : signs.bend;
    require(held != -sign, "shape is both ",
            is_slope ? "increasing and decreasing" : "convex and concave", ": keep one of the two");
    held = sign;
  }
  return signs;
}

}  // namespace locbayes::shape
