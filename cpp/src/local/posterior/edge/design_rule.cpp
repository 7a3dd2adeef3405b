#include "local/posterior/edge/design_rule.hpp"

#include <algorithm>
#include <cmath>

namespace locbayes {
namespace {

constexpr int kNodes = DesignRule::kNodes;
constexpr Index kSummedInFull = 48;
constexpr double kMildVariation = 3;
constexpr double kGaussNodes[kNodes] = {-0.906179845938664, -0.5384693101056831, 0,
                                        0.5384693101056831, 0.906179845938664};
constexpr double kGaussShares[kNodes] = {0.1185, 0.2393, 0.2844, 0.2393, 0.1185};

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

LOCBAYES_VECTORISED void add_logs_in_lanes(int count, double weight, const double* factors,
                                           double* sums) {
#pragma omp simd
  for (int k = 0; k < count; ++k) {
    const double sum = sums[k] + weight * simd::log(factors[k]);
    sums[k] = factors[k] > 0 ? sum : -kInfinity;
  }
}

}  // namespace

void add_logs(int count, double weight, const double* factors, double* sums) {
  add_logs_in_lanes(count, weight, factors, sums);
}

void DesignRule::cover(const Neighbourhood& window) {
  window_ = window;
  frame_ = frame_of_rows(sample_, window.first, window.last);
  points_.clear();
  groups_.clear();
  add_pieces({1}, window.first, window.last);
}

bool DesignRule::follow(const Coefficients& reference) {
  const bool in_full = static_cast<Index>(points_.size()) == window_.count();
  if (in_full || variation(reference, window_.first, window_.last) <= kMildVariation) return false;
  points_.clear();
  groups_.clear();
  add_pieces(reference, window_.first, window_.last);
  return true;
}

double DesignRule::mean_u() const {
  double sum = 0;
  for (const Group& group : groups_) {
    for (int k = group.first; k < group.last; ++k) sum += group.weight * points_[k];
  }
  return sum / window_.count();
}

Coefficients DesignRule::mean_basis(const Coefficients& divisor) const {
  Coefficients mean{};
  for (const Group& group : groups_) {
    for (int k = group.first; k < group.last; ++k) {
      const double u = points_[k];
      double term = group.weight / (evaluate(divisor, size_, u) * window_.count());
      for (int p = 0; p < kMaxCoefficients; ++p, term *= u) mean[p] += term;
    }
  }
  return mean;
}

double DesignRule::sum_of_logs(const Coefficients& f) const {
  double sum = 0;
  for (const Group& group : groups_) {
    for (int k = group.first; k < group.last; ++k) {
      sum += group.weight * std::log(evaluate(f, size_, points_[k]));
    }
  }
  return sum;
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

void DesignRule::add_point(double u, double weight) {
  const auto index = static_cast<int>(points_.size());
  points_.push_back(u);
  groups_.push_back({index, index + 1, weight});
}

void DesignRule::add_rows(Index first, Index last) {
  const Frame frame = frame_;
  for (Index start = first; start < last; start += kSummedInFull) {
    const auto done = static_cast<int>(points_.size());
    const Index count = std::min(kSummedInFull, last - start);
    points_.resize(done + count);
    for (Index i = 0; i < count; ++i) points_[done + i] = frame(sample_.x[start + i]);
    groups_.push_back({done, done + count, 1});
  }
}

// A node's weight is the sum of its Lagrange polynomial over the rows, which their moments give.
// The rule is only good for rows spread about evenly, where the weights are near Gauss's own.
bool DesignRule::add_nodes(Index first, Index last) {
  static constexpr auto kLagrange = lagrange_basis();
  const auto moments = tree_.sum(first, last, MomentOrigin::of_rows(sample_, first, last));
  double weights[kNodes] = {};
  for (int j = 0; j < kNodes; ++j) {
    for (int p = 0; p < kNodes; ++p) weights[j] += kLagrange[j][p] * moments.sums[p];
    if (weights[j] < kGaussShares[j] * (last - first) / 3) return false;
  }
  const double start = frame_(sample_.x[first]);
  const double half = (frame_(sample_.x[last - 1]) - start) / 2;
  for (int j = 0; j < kNodes; ++j) add_point(start + half * (1 + kGaussNodes[j]), weights[j]);
  return true;
}

void DesignRule::add_pieces(const Coefficients& reference, Index first, Index last) {
  const double* x = sample_.x.data();
  // Past degree 2, a product of two polynomials is beyond the order of one piece.
  const int fewest_pieces = std::max(1, size_ - 2);
  if (last - first <= kSummedInFull * fewest_pieces) return add_rows(first, last);
  if (x[first] == x[last - 1]) return add_point(frame_(x[first]), last - first);
  const Frame piece = frame_of_rows(sample_, first, last);
  if (piece.scale * fewest_pieces <= frame_.scale &&
      variation(reference, first, last) <= kMildVariation && add_nodes(first, last)) {
    return;
  }
  const double* beyond = std::upper_bound(x + first, x + last, piece.centre);
  // Rounding can put the middle of two neighbouring values on the higher.
  if (beyond == x + last) beyond = std::lower_bound(x + first, x + last, x[last - 1]);
  add_pieces(reference, first, static_cast<Index>(beyond - x));
  add_pieces(reference, static_cast<Index>(beyond - x), last);
}

}  // namespace locbayes
