#pragma once

#include <vector>

#include "local/posterior/general/terms.hpp"

namespace locbayes {

/// Whether the posterior may have other modes than the one that `terms` was last expanded at.
bool may_be_multimodal(const PosteriorTerms& terms);

/// Finds starts from which to climb to other modes. Under a law that is known by its values, they
/// are polynomials that pass through many readings. It fits some of the rows from many starts,
/// under a heavy-tailed law that costs far less than the true one may.
class Multistart {
 public:
  /// For the curved rows that are laid out.
  std::vector<Vector> find(const PosteriorTerms& terms);

 private:
  struct StartCandidate {
    Vector t;
    double loss;
  };

  void start_from(const PosteriorTerms& terms);
  /// Adds the fit to the rows for which `takes(i)`.
  template <class Takes>
  void add_start(const Takes& takes);
  void fit(Vector& t);
  /// Writes the weights of iterated least squares around t, and returns the loss there.
  double reweigh(const Vector& t);
  /// Improves each candidate, and keeps the best `count` that differ.
  void advance(int steps, std::size_t count);

  // The rows in use, and the precision of each.
  std::vector<Index> places_;
  Design design_;
  Readings readings_;
  Buffer<double> f_, weight_, weighted_;
  QuadraticForm sums_;
  InverseRoot root_;
  Vector apart_;
  std::vector<StartCandidate> candidates_;
};

}  // namespace locbayes
