// Affine functions at the nodes of a cloud.
#pragma once

#include <vector>

#include "posterior/cloud.hpp"
#include "posterior/general/quadratic_form.hpp"

namespace locbayes {

/// Column 0 holds each function's value at the cloud's origin, and column j + 1 its rate along axis
/// j.
using Planes = std::vector<Buffer<double>>;

/// Writes the planes [first, last) in turn, at `used` nodes from `start` on.
void evaluate_planes(const Cloud& cloud, const Planes& planes, int first, int last, int start,
                     int used, Buffer<double>& result);

/// Adds a form in the cloud's coordinates to the sum at each node.
void add_quadratic_form(const Cloud& cloud, const QuadraticForm& form, double* sums);

/// Planes in single precision, which is ample where their values are about 1.
class CoarsePlanes {
 public:
  /// Stands for the least of no planes.
  static constexpr float kNone = 1e30F;
  /// So many factors keep their product in range.
  static constexpr int kMostFactors = 48;

  /// The planes will depend on a node's first `dimensions` coordinates.
  void clear(int dimensions);
  /// Adds start + rate (plane i).
  void add(const Planes& planes, int i, double start, double rate);
  int count() const { return static_cast<int>(terms_.size()) / (dimensions_ + 1); }

  /// `sign` times the least of them at each node.
  void least(const Cloud& cloud, double sign, Buffer<double>& result) const;
  /// Their product at each node, or 0 if one is not positive.
  void product(const Cloud& cloud, Buffer<double>& result) const;

 private:
  int dimensions_ = 0;
  Buffer<float> terms_;
};

}  // namespace locbayes
