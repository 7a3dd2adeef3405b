#pragma once

#include "local/posterior/general/terms.hpp"

namespace locbayes {

/// Tells from a step or two of least squares that a narrow window has nothing against a value,
/// for a fraction of the cost of its Laplace approximation.
class ScoreTest {
 public:
  static bool serves(const Problem& problem);
  /// True only if the median of functional · t is well within `sds` sd of `value`. It lays out the
  /// curved rows of the summary, which must have no series.
  bool passes(PosteriorTerms& terms, const Vector& functional, double value, double sds);

 private:
  bool passes_in_family(const PosteriorTerms& terms, const Vector& functional, double value,
                        double sds);
  bool passes_by_values(PosteriorTerms& terms, const Vector& functional, double value, double sds);
  /// Solves for the step. False if the rows do not determine it.
  bool find_step(const PosteriorTerms& terms, const double* slope, const double* curvature);

  Widths widths_;
  Expansion expansion_;
  QuadraticForm model_;
  InverseRoot root_;
  Vector t_, step_;
};

}  // namespace locbayes
