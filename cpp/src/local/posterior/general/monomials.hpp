// The polynomials of a total degree in several variables.
#pragma once

#include <vector>

#include "support/polynomial.hpp"

namespace locbayes {

using Vector = std::vector<double>;
/// One frame for each axis.
using Frames = std::vector<Frame>;

/// The number of powers of total degree at most `degree`.
double count_monomials(int dimensions, int degree);

/// The powers by rising total degree, and within it in the order of a dictionary:
/// 1, u, v, u², uv, v², u³, …
class MonomialBasis {
 public:
  /// A power is an earlier one times one variable.
  struct MonomialStep {
    int earlier;
    int axis;
  };

  MonomialBasis(int dimensions, int degree);

  int size() const { return static_cast<int>(steps_.size()); }
  /// The powers 1 to `variables()` are the variables themselves. A constant has none.
  int variables() const { return size() > 1 ? dimensions_ : 0; }
  const MonomialStep* steps() const { return steps_.data(); }

  /// The number of the product of each of the first `rows` powers with each of the first `columns`,
  /// or -1 if its degree is too high.
  std::vector<int> products(int rows, int columns) const;

  /// Writes the functional that takes a polynomial in the frames `from` to its coefficient p in
  /// the frames `to`.
  void reader(int p, const Frames& from, const Frames& to, Vector& functional) const;

 private:
  int dimensions_;
  std::vector<MonomialStep> steps_;
  // The exponents of each power in turn.
  std::vector<int> exponents_;
};

}  // namespace locbayes
