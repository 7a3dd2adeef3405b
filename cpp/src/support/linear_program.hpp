// Linear programs in a handful of unknowns.
#pragma once

#include <cstddef>
#include <utility>

#include "support/buffer.hpp"
#include "support/polynomial.hpp"

namespace locbayes {

/// The constraints normalᵢ · z ≥ boundᵢ. A constraint's excess is boundᵢ - normalᵢ · z.
class HalfSpaces {
 public:
  void clear() { rows_.clear(); }

  /// Adds scale (functional · z) ≥ bound, and returns its normal.
  Coefficients& add(const Coefficients& functional, double scale, double bound) {
    Inequality& row = rows_.emplace_back();
    for (std::size_t p = 0; p < functional.size(); ++p) row.normal[p] = scale * functional[p];
    row.bound = bound;
    return row.normal;
  }
  /// The same for the functional that evaluates a polynomial at u.
  Coefficients& add(double u, double scale, double bound) {
    Inequality& row = rows_.emplace_back();
    for (double& entry : row.normal) entry = std::exchange(scale, scale * u);
    row.bound = bound;
    return row.normal;
  }

  int size() const { return static_cast<int>(rows_.size()); }
  const Coefficients& normal(int i) const { return rows_[i].normal; }
  double bound(int i) const { return rows_[i].bound; }

 private:
  struct Inequality {
    Coefficients normal;
    double bound;
  };
  Buffer<Inequality> rows_;
};

struct Vertex {
  Coefficients z{};
  bool feasible = true;
};

/// Minimises cost · z over the half-spaces, within |z_j| ≤ `reach`, by the dual simplex method.
/// A constraint counts as met when it fails by less than `tolerance`.
Vertex minimise(const Coefficients& cost, const HalfSpaces& constraints, int unknowns, double reach,
                double tolerance);

}  // namespace locbayes
