// A polynomial in the coefficients that stands for the log-likelihood of many rows.
#pragma once

#include <array>
#include <vector>

#include "local/posterior/general/design.hpp"

namespace locbayes {

constexpr int kHighestOrder = 4;

/// The first `order` derivatives of some rows' ℓ, at the values of one polynomial.
struct RowSeries {
  int order = 0;
  std::vector<Index> places;
  std::array<Buffer<double>, kHighestOrder> derivatives;

  std::size_t count() const { return places.size(); }
  /// Makes room for these rows' derivatives.
  void assign(Span<const Index> rows, int highest);
};

/// Σᵢ Σₖ ℓᵢ⁽ᵏ⁾ d(xᵢ)ᵏ / k!, where d is the polynomial t - reference. As dᵏ has k times its degree,
/// the term k needs only the moments Σᵢ ℓᵢ⁽ᵏ⁾ xᵢ^α up to that degree.
struct TaylorSeries {
  int order = 0;
  Vector reference;
  /// The value at the reference, and then each term's moments in turn.
  Vector moments;

  void clear(int size) {
    order = 0;
    reference.assign(size, 0);
    moments.assign(1, 0);
  }
};

/// The arithmetic of the series of one degree and dimension.
class SeriesBasis {
 public:
  /// It serves up to the second order, or the highest if that is wanted and not too long.
  SeriesBasis(int dimensions, int degree, bool highest);

  int order() const { return order_; }
  /// Where the moments of a term start, and so how many entries precede them.
  int start(int term) const { return starts_[term]; }
  int count(int term) const { return starts_[term + 1] - starts_[term]; }
  /// Each power of x is the product of a pair of these.
  const MonomialBasis& factors() const { return factors_; }
  const Design::ColumnPair* pairs() const { return pairs_.data(); }

  /// Pads a series with zeros up to this order.
  void extend(TaylorSeries& series, int order) const;
  /// Writes the same function around another reference.
  void move(TaylorSeries& series, const Vector& reference) const;
  /// Averages the slope and curvature over a normal law around the reference. `variance` is that
  /// of f under it, as a polynomial.
  void average(TaylorSeries& series, const Vector& variance) const;
  void variance_of(const InverseRoot& root, Vector& variance) const;
  /// Writes the slope and curvature at the reference.
  void quadratic_part(const TaylorSeries& series, QuadraticForm& form) const;
  /// The third derivative along a direction, at the reference.
  double cubic_part(const TaylorSeries& series, const Vector& direction) const;

 private:
  /// Adds factor Σ_β polynomial_β moments_(α + β) to the sum of each α below `count`.
  void contract(const double* moments, const Vector& polynomial, double factor, int count,
                double* sums) const;
  const int* products(int left) const { return &products_[left * std::size_t{1} * columns_]; }

  int order_;
  std::array<int, kHighestOrder + 2> starts_{};
  MonomialBasis factors_;
  std::vector<Design::ColumnPair> pairs_;
  // The number of the product of each factor with each of the first `columns_` powers.
  int columns_;
  std::vector<int> products_;
};

/// Sums the moments of rows.
class RowMoments {
 public:
  RowMoments(const SeriesBasis& basis, const Cells& cells) : basis_(basis), cells_(cells) {}

  const SeriesBasis& basis() const { return basis_; }
  /// The rows must have been expanded at the series' reference.
  void add(const RowSeries& rows, const Frames& frames, TaylorSeries& series);
  /// Adds each row to the entries that start at its offset. They are laid out as a series' moments
  /// are, but the first one counts the rows.
  void scatter(const RowSeries& rows, const Frames& frames, Span<const std::size_t> offsets,
               double* entries);

 private:
  void lay_out(const RowSeries& rows, const Frames& frames, std::size_t first, std::size_t most);

  const SeriesBasis& basis_;
  const Cells& cells_;
  Design design_;
  Buffer<double> products_;
};

}  // namespace locbayes
