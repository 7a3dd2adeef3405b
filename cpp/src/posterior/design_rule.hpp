#pragma once

#include <vector>

#include "posterior/moments.hpp"

namespace locbayes {

/// A short quadrature rule that stands for a window's rows in Σ ln f(xᵢ) and Σ φ(xᵢ)/f(xᵢ), for
/// polynomials f near a positive reference.
class DesignRule {
 public:
  static constexpr int kNodes = 5;
  using Tree = MomentTree<(kNodes + 1) / 2>;

  struct Node {
    double u;
    double weight;
  };

  DesignRule(const Sample& sample, const Tree& tree, int size)
      : sample_(sample), tree_(tree), size_(size) {}

  /// The rule for any reference that hardly varies. It is exact for polynomials of degree 4.
  void cover(const Neighbourhood& window);
  /// Refines the rule until the reference, in the frame of the window's rows, varies little
  /// between neighbouring nodes.
  void follow(const Coefficients& reference);

  /// The rows that stand for themselves.
  const std::vector<double>& rows() const { return rows_; }
  const std::vector<Node>& nodes() const { return nodes_; }

  /// The mean of (1, u, u², ...) / divisor(u) over the window.
  Coefficients mean_basis(const Coefficients& divisor) const;

 private:
  /// The ratio of the reference's highest value on these rows to its lowest.
  double variation(const Coefficients& reference, Index first, Index last) const;
  void add_piece(Index first, Index last);
  void add_pieces(const Coefficients& reference, Index first, Index last);

  const Sample& sample_;
  const Tree& tree_;
  int size_;
  Neighbourhood window_;
  Frame frame_;
  std::vector<double> rows_;
  std::vector<Node> nodes_;
};

}  // namespace locbayes
