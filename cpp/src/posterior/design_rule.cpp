#include "posterior/design_rule.hpp"

#include <algorithm>

namespace locbayes {
namespace {

constexpr int kNodes = DesignRule::kNodes;
constexpr Index kSummedInFull = 48;
constexpr double kMildVariation = 3;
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
  // Past degree 2, a product of two polynomials is beyond one piece's order.
  const int pieces = window.count() <= 2 * kSummedInFull ? 1 : std::max(1, size_ - 2);
  for (std::int64_t piece = 0; piece < pieces; ++piece) {
    add_piece(window.first + static_cast<Index>(window.count() * piece / pieces),
              window.first + static_cast<Index>(window.count() * (piece + 1) / pieces));
  }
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

DesignRule::Sums DesignRule::sums_of(Index first, Index last, const Anchor& anchor) {
  if (first != window_.first || last != window_.last) return tree_.sum(first, last, anchor);
  const Neighbourhood& old = running_window_;
  const Index steps = (first - old.first) + (last - old.last);
  running_steps_ += steps;
  const double stretch = anchor.frame.scale / running_anchor_.frame.scale;
  if (first < old.first || last < old.last || steps > kSummedInFull ||
      running_steps_ > (last - first) / 2 || stretch < 0.5 || stretch > 2) {
    running_ = tree_.sum(first, last, running_anchor_ = anchor);
    running_steps_ = 0;
  } else {
    const auto add = [&](Index i, double sign) {
      const Sums point = Sums::of_point(running_anchor_.frame(sample_.x[i]), 0, sign);
      for (int p = 0; p < kNodes; ++p) running_.sums[p] += point.sums[p];
    };
    for (Index i = old.first; i < first; ++i) add(i, -1);
    for (Index i = old.last; i < last; ++i) add(i, 1);
  }
  running_window_ = window_;
  Sums sums{};
  sums.add(running_, running_anchor_, anchor);
  return sums;
}

// A node's weight is the sum of its Lagrange polynomial over the rows, which their moments give.
void DesignRule::add_piece(Index first, Index last) {
  if (last - first <= kSummedInFull * std::max(1, size_ - 2)) {
    for (Index start = first; start < last; start += kSummedInFull) {
      const auto done = static_cast<int>(points_.size());
      const Index count = std::min(kSummedInFull, last - start);
      points_.resize(done + count);
      const Frame frame = frame_;
      for (Index i = 0; i < count; ++i) points_[done + i] = frame(sample_.x[start + i]);
      groups_.push_back({done, done + count, 1});
    }
    return;
  }
  const double start = frame_(sample_.x[first]);
  const double half = (frame_(sample_.x[last - 1]) - start) / 2;
  if (half == 0) return add_point(start, last - first);
  static constexpr auto kLagrange = lagrange_basis();
  const Sums moments = sums_of(first, last, Anchor::of_rows(sample_, first, last));
  for (int j = 0; j < kNodes; ++j) {
    double weight = 0;
    for (int p = 0; p < kNodes; ++p) weight += kLagrange[j][p] * moments.sums[p];
    add_point(start + half * (1 + kGaussNodes[j]), weight);
  }
}

void DesignRule::add_pieces(const Coefficients& reference, Index first, Index last) {
  if (last - first <= kSummedInFull || sample_.x[first] == sample_.x[last - 1] ||
      variation(reference, first, last) <= kMildVariation) {
    return add_piece(first, last);
  }
  const double* x = sample_.x.data();
  const double middle = frame_of_rows(sample_, first, last).centre;
  const auto split = static_cast<Index>(std::upper_bound(x + first, x + last - 1, middle) - x);
  add_pieces(reference, first, split);
  add_pieces(reference, split, last);
}

}  // namespace locbayes
