#pragma once

#include <vector>

#include "local/posterior/general/laplace.hpp"
#include "local/posterior/general/multistart.hpp"

namespace locbayes {

/// A mode whose mass is below the best one's by this logarithm does not matter.
constexpr double kNegligibleMode = 6;

/// The Laplace approximation of the best mode, or one wide Laplace approximation over all the modes
/// of some weight.
struct LaplaceMixture : LaplaceApproximation {
  /// The modes by falling mass, if they were sought, and the rows that there were then.
  std::vector<LaplaceApproximation> modes;
  Index rows_at_search = 0;
};

/// Approximates a posterior that may have several modes.
class ModeSearch {
 public:
  /// `start` is the approximation of a like posterior in the same frames, or null. It keeps the
  /// modes that would matter if their odds shifted by the logarithm `margin`.
  void find(PosteriorTerms& terms, const LaplaceMixture* start, LaplaceMixture& mixture,
            double margin = 0);
  NonNormality shape(const PosteriorTerms& terms, const LaplaceApproximation& laplace,
                     const Vector& functional) {
    return search_.shape(terms, laplace, functional);
  }

 private:
  void seek(PosteriorTerms& terms, LaplaceMixture& mixture, double margin);
  void keep_if_new(const LaplaceApproximation& mode,
                   std::vector<LaplaceApproximation>& modes) const;

  LaplaceSearch search_;
  Multistart multistart_;
  LaplaceApproximation found_;
};

}  // namespace locbayes
