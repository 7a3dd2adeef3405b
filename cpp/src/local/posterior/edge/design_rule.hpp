#pragma once

#include <vector>

#include "local/posterior/moments.hpp"

namespace locbayes {

/// A short quadrature rule that stands for a window's rows in Σ ln f(xᵢ) and Σ φ(xᵢ)/f(xᵢ), for
/// polynomials f near a positive reference.
class DesignRule {
 public:
  static constexpr int kNodes = 5;
  using DesignMoments = MomentTree<(kNodes + 1) / 2>;

  /// The points [first, last) share a weight. Their product stays in range.
  struct Group {
    int first;
    int last;
    double weight;
  };

  DesignRule(const Sample& sample, const DesignMoments& tree, int size)
      : sample_(sample), tree_(tree), size_(size) {}

  /// The rule for any reference that hardly varies. It is exact for polynomials of degree 4.
  void cover(const Neighbourhood& window);
  /// Refines the rule until the reference, in the frame of the window's rows, varies little
  /// between neighbouring points. Tells whether the rule changed.
  bool follow(const Coefficients& reference);

  const std::vector<double>& points() const { return points_; }
  const std::vector<Group>& groups() const { return groups_; }

  double mean_u() const;
  /// The mean of (1, u, u², ...) / divisor(u) over the window.
  Coefficients mean_basis(const Coefficients& divisor) const;
  /// Σ ln f(xᵢ)
  double sum_of_logs(const Coefficients& f) const;

 private:
  /// The ratio of the reference's highest value on these rows to its lowest.
  double variation(const Coefficients& reference, Index first, Index last) const;
  void add_point(double u, double weight);
  void add_rows(Index first, Index last);
  bool add_nodes(Index first, Index last);
  void add_pieces(const Coefficients& reference, Index first, Index last);

  const Sample& sample_;
  const DesignMoments& tree_;
  int size_;
  Neighbourhood window_;
  Frame frame_;
  std::vector<double> points_;
  std::vector<Group> groups_;
};

/// Adds weight ln factors[k] to sums[k], or makes it -∞ where the factor is not positive.
void add_logs(int count, double weight, const double* factors, double* sums);

}  // namespace locbayes
