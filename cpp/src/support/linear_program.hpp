// Linear programs in a handful of unknowns.
#pragma once

#include <array>
#include <vector>

#include "support/polynomial.hpp"

namespace locbayes {

/// The constraints normalᵢ · z ≥ boundᵢ.
class HalfSpaces {
 public:
  void reset(int unknowns) {
    unknowns_ = unknowns;
    normals_.clear();
    bounds_.clear();
  }
  void add(const Coefficients& normal, double bound) {
    normals_.push_back(normal);
    bounds_.push_back(bound);
  }

  int unknowns() const { return unknowns_; }
  int size() const { return static_cast<int>(bounds_.size()); }
  const Coefficients& normal(int i) const { return normals_[i]; }
  double bound(int i) const { return bounds_[i]; }

 private:
  int unknowns_ = 0;
  std::vector<Coefficients> normals_;
  std::vector<double> bounds_;
};

struct Vertex {
  Coefficients z{};
  bool feasible = true;
};

/// Minimises cost · z over the half-spaces, within |z_j| ≤ `reach`, by the dual simplex method.
/// A constraint counts as met when it fails by less than `tolerance`.
Vertex minimise(const Coefficients& cost, const HalfSpaces& constraints, double reach,
                double tolerance);

}  // namespace locbayes
