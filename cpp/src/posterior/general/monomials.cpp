#include "posterior/general/monomials.hpp"

namespace locbayes {

double count_monomials(int dimensions, int degree) {
  double count = 1;
  for (int k = 1; k <= degree; ++k) count = count * (dimensions + k) / k;
  return count;
}

Monomials::Monomials(int dimensions, int degree)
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

// On each axis, (shift + ratio u)^k holds u^j with the factor C(k, j) ratio^j shift^(k - j).
void Monomials::reader(int p, const Frames& from, const Frames& to, Vector& functional) const {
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
