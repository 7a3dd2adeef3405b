// Finds the rows of a window that come near a polynomial, by a pass that skips most blocks of rows.
#pragma once

#include "local/posterior/edge/limits.hpp"
#include "support/buffer.hpp"
#include "support/polynomial.hpp"

namespace locbayes {

/// A polynomial, and how closely it keeps to its limits: `slack` is its least distance from one.
/// Its frame spans the rows that it is compared with.
struct ReferencePolynomial {
  Frame frame;
  Coefficients polynomial{};
  double slack = 0;
};

/// For polynomials of `size` coefficients. It may be used from several threads.
class Scanner {
 public:
  Scanner(const Sample& sample, const LimitRule& rule, int size);

  const Sample& sample() const { return sample_; }
  const LimitRule& rule() const { return rule_; }
  int size() const { return size_; }

  /// The rows of [first, last) whose limits come within `margin` of the reference's slack.
  void near(const ReferencePolynomial& reference, double margin, Index first, Index last,
            Buffer<RowLimits>& kept) const;
  /// A few of those rows whose slack is below `limit`, spread out and each low in its part. None
  /// only if there are none.
  void some_below(const ReferencePolynomial& reference, double limit, Index first, Index last,
                  Buffer<RowLimits>& kept) const;

 private:
  /// Calls visit(row, slack) for at most a block of rows.
  template <class Visit>
  void for_each_row(const ReferencePolynomial& reference, Index first, Index last,
                    const Visit& visit) const;
  void bound_blocks(const ReferencePolynomial& reference, Index first, Index count,
                    double* bounds) const;

  const Sample& sample_;
  LimitRule rule_;
  int size_;
  // By block: the middle and half the span of its x, and what all its rows allow.
  Buffer<double> middle_, half_, low_, high_;
};

}  // namespace locbayes
