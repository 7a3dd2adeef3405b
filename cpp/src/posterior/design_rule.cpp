#include "posterior/design_rule.hpp"

#include <algorithm>

namespace locbayes {
namespace {

constexpr int kNodes = DesignRule::kNodes;
constexpr Index kSummedInFull = 48;
constexpr double kGaussNodes[kNodes] = {-0.906179845938664, -0.5384693101056831, 0,
                                        0.5384693101056831, 0.906179845938664};

// Row j holds the polynomial that is 1 at node j and 0 at the others.
constexpr std::array<std::array<double, kNodes>, kNodes> lagrange_basis() {
  std::array<std::array<double, kNodes>, kNodes> basis{};
  for (int j = 0; j < kNodes; ++j) {
    basis[j][0] = 1;
    for (int k = 0; k < kNodes; ++k) {
      for (int p = kNodes - 1; p >= 0 && k != j; --p) {
        const double raised = p > 0 ? basis[j][p - 1] : 0;
        basis[j][p] = (raised - kGaussNodes[k] * basis[j][p]) / (kGaussNodes[j] - kGaussNodes[k]);
      }
    }
  }
  return basis;
}

}  // namespace

void DesignRule::cover(const Neighbourhood& window) {
  window_ = window;
  frame_ = frame_of_rows(sample_, window.first, window.last);
  rows_.clear();
  nodes_.clear();
  // Past degree 2, a product of two polynomials is beyond one piece's order.
  const int pieces = window.count() <= 2 * kSummedInFull ? 1 : std::max(1, size_ - 2);
  for (std::int64_t piece = 0; piece < pieces; ++piece) {
    add_piece(window.first + static_cast<Index>(window.count() * piece / pieces),
              window.first + static_cast<Index>(window.count() * (piece + 1) / pieces));
  }
}

void DesignRule::follow(const Coefficients& reference) {
  if (nodes_.empty() || variation(reference, window_.first, window_.last) <= 2) return;
  rows_.clear();
  nodes_.clear();
  add_pieces(reference, window_.first, window_.last);
}

Coefficients DesignRule::mean_basis(const Coefficients& divisor) const {
  Coefficients mean{};
  const auto add = [&](double u, double weight) {
    double term = weight / (evaluate(divisor, size_, u) * window_.count());
    for (int p = 0; p < size_; ++p, term *= u) mean[p] += term;
  };
  for (const double u : rows_) add(u, 1);
  for (const Node& node : nodes_) add(node.u, node.weight);
  return mean;
}

double DesignRule::variation(const Coefficients& reference, Index first, Index last) const {
  const double start = frame_(sample_.x[first]);
  const double length = frame_(sample_.x[last - 1]) - start;
  const int steps = size_ <= 2 ? 1 : 2 * size_;
  double lowest = kInfinity;
  double highest = 0;
  for (int k = 0; k <= steps; ++k) {
    const double value = evaluate(reference, size_, start + length * k / steps);
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  return lowest > 0 ? highest / lowest : kInfinity;
}

// A node's weight is the sum of its Lagrange polynomial over the rows, which their moments give.
void DesignRule::add_piece(Index first, Index last) {
  if (last - first <= kSummedInFull * std::max(1, size_ - 2)) {
    for (Index i = first; i < last; ++i) rows_.push_back(frame_(sample_.x[i]));
    return;
  }
  const double start = frame_(sample_.x[first]);
  const double half = (frame_(sample_.x[last - 1]) - start) / 2;
  if (half == 0) return nodes_.push_back({start, static_cast<double>(last - first)});
  static constexpr auto kLagrange = lagrange_basis();
  const auto moments = tree_.sum(first, last, Anchor::of_rows(sample_, first, last));
  for (int j = 0; j < kNodes; ++j) {
    double weight = 0;
    for (int p = 0; p < kNodes; ++p) weight += kLagrange[j][p] * moments.sums[p];
    nodes_.push_back({start + half * (1 + kGaussNodes[j]), weight});
  }
}

void DesignRule::add_pieces(const Coefficients& reference, Index first, Index last) {
  if (last - first <= kSummedInFull || sample_.x[first] == sample_.x[last - 1] ||
      variation(reference, first, last) <= 2) {
    return add_piece(first, last);
  }
  const double* x = sample_.x.data();
  const double middle = frame_of_rows(sample_, first, last).centre;
  const auto split = static_cast<Index>(std::upper_bound(x + first, x + last - 1, middle) - x);
  add_pieces(reference, first, split);
  add_pieces(reference, split, last);
}

}  // namespace locbayes
