#pragma once

#include "posterior/cloud.hpp"
#include "posterior/general/modes.hpp"
#include "posterior/general/node_loops.hpp"
#include "posterior/mixture.hpp"

namespace locbayes {

/// The marginals of a posterior that is far from normal, by a cloud that starts on its bell. The
/// cloud's last axis moves f by a constant, and along it each node is placed between the walls.
class Integral {
 public:
  explicit Integral(const Problem& problem) : terms_(problem) {}

  /// Settles a cloud of few nodes, and tells whether that worked.
  bool survey(Terms& terms, const Outline& bell, const Frames& window, double bound);
  /// Takes a surveyed cloud to as many nodes as medians need, or tails. False if it finds no mass.
  bool refine(bool for_tails);
  /// How many equal nodes the cloud is worth.
  double effective() const { return cloud_.effective(); }
  /// The law of functional · t.
  const UniformMixture& marginal(const Vector& functional);

 private:
  /// Writes the planes of a design's functionals.
  void project(const Design& design);
  void confine(double* log_density);
  void add_quadratic(double* log_density);
  void add_curved(double* log_density);
  void weigh(double* density);

  Terms terms_;
  Cloud cloud_;
  UniformMixture marginal_;
  Sites::Factors factors_;
  bool all_factored_ = false;
  QuadraticForm form_;
  Planes planes_;
  CoarsePlanes coarse_;
  Buffer<double> low_, high_, values_;
  Vector axis_, pulled_;
  double pull_ = 0;
};

}  // namespace locbayes
