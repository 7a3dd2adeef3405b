#pragma once

#include <array>

#include "locbayes/methods.hpp"

namespace locbayes {

constexpr int kMaxCoefficients = kMaxDegree + 1;

/// The coefficients of a polynomial, constant term first and padded with zeros. The spare place
/// serves linear programs that have one unknown more.
using Coefficients = std::array<double, kMaxCoefficients + 1>;
using CoefficientMatrix = std::array<Coefficients, kMaxCoefficients>;

/// The variable u = (x - centre) / scale, in which polynomials are written.
struct Frame {
  double centre = 0;
  double scale = 1;

  /// The frame in which [low, high] is [-1, 1]. Ends so close that 1 / scale overflows are one
  /// point.
  static Frame spanning(double low, double high) {
    const double half = (high - low) / 2;
    return {low + half, half > 1e-305 ? half : 1};
  }
  double operator()(double x) const { return (x - centre) * (1 / scale); }
};

inline double evaluate(const Coefficients& polynomial, int size, double u) {
  double value = polynomial[size - 1];
  for (int p = size - 2; p >= 0; --p) value = value * u + polynomial[p];
  return value;
}

/// The same polynomial, written in another frame.
inline Coefficients reframe(Coefficients polynomial, int size, const Frame& from, const Frame& to) {
  const double shift = from(to.centre);
  for (int done = 0; done < size - 1; ++done) {
    for (int p = size - 2; p >= done; --p) polynomial[p] += shift * polynomial[p + 1];
  }
  const double ratio = to.scale / from.scale;
  double power = ratio;
  for (int p = 1; p < size; ++p, power *= ratio) polynomial[p] *= power;
  return polynomial;
}

inline double dot(const Coefficients& a, const Coefficients& b, int size) {
  double sum = 0;
  for (int p = 0; p < size; ++p) sum += a[p] * b[p];
  return sum;
}

/// 1, u, u², ...
inline Coefficients powers(double u, int size) {
  Coefficients result{1};
  for (int p = 1; p < size; ++p) result[p] = result[p - 1] * u;
  return result;
}

/// Row p, times a polynomial in the frame `from`, is its coefficient p in the frame `to`.
inline CoefficientMatrix readers(int size, const Frame& from, const Frame& to) {
  // (shift + ratio u)^k = (shift + ratio u) (shift + ratio u)^(k - 1)
  const double shift = from(to.centre);
  const double ratio = to.scale / from.scale;
  CoefficientMatrix rows{powers(shift, size)};
  for (int p = 1; p < size; ++p) {
    for (int k = p; k < size; ++k) rows[p][k] = shift * rows[p][k - 1] + ratio * rows[p - 1][k - 1];
  }
  return rows;
}

}  // namespace locbayes
