#include "local/posterior/general/monomials.hpp"

#include <numeric>

namespace locbayes {

double count_monomials(int dimensions, int degree) {
  double count = 1;
  for (int k = 1; k <= degree; ++k) count = count * (dimensions + k) / k;
  return count;
}

MonomialBasis::MonomialBasis(int dimensions, int degree)
    : dimensions_(dimensions), steps_{{0, 0}}, exponents_(dimensions, 0) {
  for (int earlier = 0; size() < count_monomials(dimensions, degree); ++earlier) {
    for (int axis = steps_[earlier].axis; axis < dimensions; ++axis) {
      steps_.push_back({earlier, axis});
      for (int a = 0; a < dimensions; ++a) {
        exponents_.push_back(exponents_[earlier * dimensions + a] + (a == axis ? 1 : 0));
      }
    }
  }
}

std::vector<int> MonomialBasis::products(int rows, int columns) const {
  // Each power times each variable. A step never returns to an earlier axis, so for those the
  // variable goes in first.
  std::vector<int> raised(std::size_t{1} * size() * dimensions_, -1);
  const auto times = [&](int p, int axis) { return p < 0 ? -1 : raised[p * dimensions_ + axis]; };
  for (int p = 1; p < size(); ++p) raised[steps_[p].earlier * dimensions_ + steps_[p].axis] = p;
  for (int p = 1; p < size(); ++p) {
    const auto [earlier, axis] = steps_[p];
    for (int a = 0; a < axis; ++a) raised[p * dimensions_ + a] = times(times(earlier, a), axis);
  }
  std::vector<int> result(std::size_t{1} * rows * columns);
  std::iota(result.begin(), result.begin() + columns, 0);
  for (int p = 1; p < rows; ++p) {
    const auto [earlier, axis] = steps_[p];
    for (int q = 0; q < columns; ++q) {
      result[p * columns + q] = times(result[earlier * columns + q], axis);
    }
  }
  return result;
}

// On each axis, (shift + ratio u)^k holds u^j with the factor C(k, j) ratio^j shift^(k - j).
void MonomialBasis::reader(int p, const Frames& from, const Frames& to, Vector& functional) const {
  functional.assign(size(), 1);
  for (int q = 1; q < size() && p == 0; ++q) {
    const int a = steps_[q].axis;
    functional[q] = functional[steps_[q].earlier] * from[a](to[a].centre);
  }
  for (int a = 0; a < dimensions_ && p > 0; ++a) {
    const int j = exponents_[p * dimensions_ + a];
    double factors[kMaxCoefficients] = {};
    factors[j] = 1;
    for (int k = 0; k < j; ++k) factors[j] *= to[a].scale / from[a].scale;
    for (int k = j + 1; k < kMaxCoefficients; ++k) {
      factors[k] = factors[k - 1] * from[a](to[a].centre) * k / (k - j);
    }
    for (int q = 0; q < size(); ++q) functional[q] *= factors[exponents_[q * dimensions_ + a]];
  }
}

}  // namespace locbayes
