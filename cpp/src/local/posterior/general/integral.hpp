#pragma once

#include "local/posterior/general/conditional_quadrature.hpp"
#include "local/posterior/general/modes.hpp"
#include "local/posterior/general/summariser.hpp"

namespace locbayes {

/// The marginals of a posterior that is far from normal, by a quadrature that starts on its Laplace
/// approximation. The quadrature's last axis moves f by a constant.
class Integral {
 public:
  explicit Integral(const Problem& problem) : terms_(problem), summariser_(problem) {}

  /// Settles a quadrature of few nodes, and tells whether that worked.
  bool start_quadrature(PosteriorTerms& terms, const LaplaceMixture& laplace, const Frames& window,
                        double bound);
  /// Takes a settled quadrature to as many nodes as medians need, or tails. False if it finds no
  /// mass.
  bool refine(const PosteriorTerms& terms, const LaplaceMixture& laplace, const Frames& window,
              double bound, bool for_tails);
  ConditionalQuadrature& quadrature() { return quadrature_; }

 private:
  bool settle(const LaplaceMixture& laplace, const Frames& window, double bound);
  bool settle_on_rows(const PosteriorTerms& terms, const LaplaceMixture& laplace,
                      const Frames& window, double bound);
  bool add_nodes(bool for_tails);
  bool keeps_to(const LaplaceApproximation& laplace);
  /// Writes the planes of a design's functionals.
  void project(const Design& design);
  void project_constraints();
  void project_quadratic();
  void project_curved();
  void weigh(const Nodes& run, double* log_density);

  PosteriorTerms terms_;
  Summariser summariser_;
  ConditionalQuadrature quadrature_;
  bool is_summarised_ = false;
  double pull_ = 0;
  // Σ ℓ is a quadratic around the Laplace approximation, and the curved rows.
  QuadraticForm sums_;
  Factorised factors_;

  // The same and the constraints, in the quadrature's coordinates.
  QuadraticForm form_;
  std::array<CoarsePlanes, Factorised::kDigits> products_;
  Planes planes_;
  CoarsePlanes floors_, ceilings_, cross_constraints_;

  Vector axis_, pulled_;
};

}  // namespace locbayes
