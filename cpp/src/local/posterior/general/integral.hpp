#pragma once

#include "local/posterior/general/condenser.hpp"
#include "local/posterior/general/fibred_cloud.hpp"
#include "local/posterior/general/modes.hpp"

namespace locbayes {

/// The marginals of a posterior that is far from normal, by a cloud that starts on its bell. The
/// cloud's last axis moves f by a constant.
class Integral {
 public:
  explicit Integral(const Problem& problem) : terms_(problem), condenser_(problem) {}

  /// Settles a cloud of few nodes, and tells whether that worked.
  bool survey(Terms& terms, const Outline& bell, const Frames& window, double bound);
  /// Takes a surveyed cloud to as many nodes as medians need, or tails. False if it finds no mass.
  bool refine(bool for_tails);
  FibredCloud& cloud() { return cloud_; }

 private:
  bool settle(const Outline& bell, const Frames& window, double bound);
  bool keeps_to(const Bell& bell);
  /// Writes the planes of a design's functionals.
  void project(const Design& design);
  void project_walls();
  void project_quadratic();
  void project_curved();
  void weigh(const Nodes& run, double* log_density);

  Terms terms_;
  Condenser condenser_;
  FibredCloud cloud_;
  double pull_ = 0;
  // Σ ℓ is a quadratic around the bell, and the curved rows.
  QuadraticForm sums_;
  Factorised factors_;

  // The same and the walls, in the cloud's coordinates.
  QuadraticForm form_;
  std::array<CoarsePlanes, Factorised::kDigits> products_;
  Planes planes_;
  CoarsePlanes floors_, ceilings_, uprights_;

  Vector axis_, pulled_;
};

}  // namespace locbayes
