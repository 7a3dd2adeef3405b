// Affine functions at the nodes of a quadrature.
#pragma once

#include <vector>

#include "local/posterior/general/quadratic_form.hpp"
#include "support/buffer.hpp"

namespace locbayes {

/// A run of a quadrature's nodes, from the node `first` on. Their count is a multiple of `kBlock`.
struct Nodes {
  static constexpr int kBlock = 32;

  /// All but the last coordinate in turn, `stride` apart, and the last.
  const float* across;
  std::ptrdiff_t stride;
  const float* along;
  int first, count;

  Nodes part(int start, int length) const {
    return {across + start, stride, along + start, first + start, length};
  }
};

/// Column 0 holds each function's value at the quadrature's origin, and column j + 1 its rate along
/// axis j.
using Planes = std::vector<Buffer<double>>;

/// Writes the planes [first, last) in turn.
void evaluate_planes(const Nodes& nodes, const Planes& planes, int first, int last,
                     Buffer<double>& result);

/// Writes a form in the quadrature's coordinates at each node. No likelihood is convex for long, so
/// the curvature may add only so much.
void evaluate_form(const Nodes& nodes, const QuadraticForm& form, double* result);

/// Planes in single precision, which is ample where their values are about 1.
class CoarsePlanes {
 public:
  /// Stands for the least of no planes.
  static constexpr float kNone = 1e30F;

  /// The planes will depend on a node's first `dimensions` coordinates.
  void clear(int dimensions);
  /// Adds start + rate (plane i).
  void add(const Planes& planes, int i, double start, double rate);
  /// In a product, the last plane's square plus `base` takes its place. So must all, or none.
  void square_last(double base) { bases_.push_back(static_cast<float>(base)); }
  bool empty() const { return terms_.empty(); }

  /// `sign` times the least of them at each node. They must not depend on the last coordinate.
  void least(const Nodes& nodes, float sign, float* result) const;
  /// Adds `power` times the logarithm of their product at each node, or -∞ if one is not positive.
  /// They must depend on every coordinate.
  void add_log_product(const Nodes& nodes, double power, double* sums) const;

 private:
  int dimensions_ = 0;
  Buffer<float> terms_, bases_;
};

}  // namespace locbayes
