// The points of one window, in its own coordinates.
#pragma once

#include <array>
#include <vector>

#include "smooth/scattered/small_system.hpp"
#include "smooth/scattered/space.hpp"

namespace locbayes::scattered {

constexpr int kTopDegree = 3;

/// The terms of a tile's polynomial, by rising degree. A *slot* is an axis's rank in relevance, and
/// the more axes are relevant, the fewer get terms of high degree.
class Monomials {
 public:
  explicit Monomials(const std::vector<double>& relevance);

  int size() const { return ends_.back(); }
  /// The number of terms of at most this degree.
  int up_to(int degree) const { return ends_[degree]; }
  /// Term 1 + s is the coordinate of slot s, for s below this.
  int linear() const { return ends_[1] - 1; }
  int slots() const { return static_cast<int>(axes_.size()); }
  int axis(int slot) const { return axes_[slot]; }
  double relevance(int slot) const { return relevance_[slot]; }

  /// Fills in the first `terms` rows from the linear ones.
  void expand(Rows rows, int terms, std::size_t length) const;

 private:
  std::vector<int> axes_;
  std::vector<double> relevance_;
  std::array<int, kTopDegree + 1> ends_{};
  std::array<std::array<int, 2>, kMostTerms> factors_{};
};

/// The extent of a window along one slot, which its own coordinate takes to [-1, 1].
struct Extent {
  double middle;
  double half;
};
using Extents = std::vector<Extent>;

/// Where t(x) = 0. t is c₀ + c₁ z along one slot, or else a polynomial of the first terms.
struct Cut {
  int slot = -1;
  int terms = 0;
  TermValues c{};
};

/// What tiles are fitted to: a value for each point of a point set.
struct Evidence {
  const PointSet& locations;
  const double* y;
  const double* precision;
  const double* process;
  const double* leverage;  // of the process
};

/// Rows of terms, then of readings, then of the coordinates that are no terms. Padding has weight
/// 0.
class Patch {
 public:
  enum Response { kOwn, kOverGaussianProcess };

  explicit Patch(const Monomials& monomials) : monomials_(monomials) {}

  /// Takes these points with their readings, and fits `frame` to them.
  void gather(const Evidence& evidence, Span<const Index> points, Extents& frame);
  /// Takes the first `terms` terms of these points, and the coordinate of `slot` if there is one.
  void locate(const PointSet& locations, Span<const Index> points, const Extents& frame, int terms,
              int slot);
  /// Takes every `step`-th point of another.
  void thin(const Patch& other, std::size_t step);

  const Monomials& monomials() const { return monomials_; }
  std::size_t count() const { return count_; }
  std::size_t length() const { return padded(count_); }
  ConstRows terms() const { return rows_; }
  Rows terms() { return rows_; }
  const double* coordinate(int slot) const { return rows_[row_of(slot)]; }
  /// y less `level`, or y less the process.
  const double* response(Response which) const { return rows_[monomials_.size() + which]; }
  const double* weight() const { return rows_[monomials_.size() + 2]; }
  double level() const { return level_; }
  /// The degrees of freedom that the process spends on these points.
  double spent() const { return spent_; }

  /// The rows that the cut's coefficients multiply.
  ConstRows terms_of(const Cut& cut) const;
  void evaluate(const Cut& cut, double* t) const {
    combine(cut.c.data(), terms_of(cut), cut.terms, length(), t);
  }

 private:
  int row_of(int slot) const {
    return slot < monomials_.linear() ? 1 + slot
                                      : monomials_.size() + 3 + slot - monomials_.linear();
  }
  int row_count() const { return monomials_.size() + 3 + monomials_.slots() - monomials_.linear(); }
  void resize(std::size_t count);
  double* take(const double* values, Span<const Index> points, int row);

  const Monomials& monomials_;
  std::size_t count_ = 0;
  Matrix rows_;
  double level_ = 0;
  double spent_ = 0;
};

}  // namespace locbayes::scattered
