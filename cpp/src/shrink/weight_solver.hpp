#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "locbayes/shrink.hpp"
#include "shrink/dense.hpp"
#include "shrink/likelihood.hpp"
#include "shrink/weighted_points.hpp"

namespace locbayes::shrinkage {

/// Finds the weights w of given components that maximise
///   Σᵢ countᵢ ln (Lw)ᵢ + level · Σₖ aₖ ln wₖ,
/// where the pseudo-counts a are the weights that the components come with. The maxima for falling
/// levels are the central path of an interior-point method. So one descent meets first a smooth
/// prior, spread over all that the data allow, and at its end the maximum of the likelihood.
class WeightSolver {
 public:
  WeightSolver(const WeightedPoints& sample, PriorMixture components);

  /// Moves to the maximum at `level`, whose log-likelihood is within level · Σa of the highest.
  void descend_to(double level);

  PriorMixture mixture() const;
  double log_likelihood() const;

 private:
  using Entries = std::vector<double>;
  // Points with errors of about one size, by rising x. A narrow component reaches few of them.
  struct ErrorGroup {
    std::size_t first;  // its place in the vectors with a value for each point
    ComponentDensities likelihood;
    dense::Spans spans;
  };
  struct InteriorPointStep {
    Entries w, f, y, z;
    double primal = 1, dual = 1;  // the longest lengths that keep (w, f) and (y, z) positive

    double length() const { return std::min(primal, dual); }
  };

  void add_group(const WeightedPoints& sample, const std::vector<std::size_t>& points);
  void mix(const Entries& weights, Entries& mixed) const;
  Entries project(const Entries& per_point) const;
  bool is_centred(double level) const;
  void factorise();
  InteriorPointStep newton_step(double level, const InteriorPointStep* predicted) const;

  double rows_;
  PriorMixture components_;
  std::vector<ErrorGroup> groups_;
  Entries count_;
  double pseudo_total_ = 0;
  // At the maximum, with f = Lw:  Lᵀy + z = rows,  y f = count,  w z = level · a.
  Entries w_, f_, y_, z_;
  double infeasible_ = 1;  // the share that is left of the first equation's error at the start
  dense::Gram hessian_;
};

}  // namespace locbayes::shrinkage
