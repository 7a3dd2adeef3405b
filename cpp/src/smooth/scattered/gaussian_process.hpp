// One smooth surface through all the points: a plane plus a Gaussian process of cosines, whose
// prior and interactions are chosen by marginal likelihood.
#pragma once

#include <vector>

#include "smooth/scattered/cosine_basis.hpp"
#include "smooth/scattered/empirical_prior.hpp"

namespace locbayes::scattered {

/// Responses at the points of a point set. The arrays are padded with zeros.
struct PointResponses {
  const PointSet& locations;
  const double* y;
  const double* weight;
};

/// The variance of a response of weight 1. It is estimated, since it takes in what the process
/// cannot follow.
struct ResponseVariance {
  double least;
  /// Whether `least` is that of the noise itself, and so a good start.
  bool is_stated;
};

class GaussianProcess {
 public:
  /// `detail` scales the number of cosines, which grows with the number of `points`.
  GaussianProcess(const Space& space, std::size_t points, double detail = 1);

  /// A later fit starts from the spectrum of the one before.
  void fit(const PointResponses& responses, const ResponseVariance& noise, int threads);

  /// f, and unless `variance` is null its posterior variance at a dispersion of 1. Writes padding.
  void evaluate(const PointSet& locations, double* value, double* variance, int threads) const;

  /// If the last fit was short of cosines and more are worth their time, makes room for the next to
  /// have more, and says so.
  bool enlarge();

  double dispersion() const { return dispersion_; }
  double freedom() const { return freedom_; }
  /// For each axis, the degrees of freedom of the terms that vary along it.
  const std::vector<double>& relevance() const { return relevance_; }
  /// For each axis, the width in the cube of a window that smooths about as much.
  const std::vector<double>& widths() const { return widths_; }

 private:
  bool is_plane() const { return levels_.size() == 2; }
  void make_room(double cosines);
  /// `products` are those of the constant, the coordinates and y.
  void start(const Matrix& products, double count);
  /// Returns the posterior covariance at a dispersion of 1, and sets `mean`.
  Matrix infer(const Matrix& products, Basis& basis, std::vector<double>& mean, double count);
  void describe(const Basis& basis, const std::vector<Usage>& usage);

  std::vector<int> levels_;  // of each axis
  std::vector<int> axis_of_slope_;
  double most_cosines_;
  Room room_;
  std::vector<CosineEffect> effects_;
  SlopePrior slopes_{0, 0};
  bool started_ = false;
  double offset_ = 0;
  double dispersion_ = 1;
  double least_dispersion_ = 0;  // of the last fit
  double freedom_ = 0;
  CosineSum sum_;
  std::vector<double> relevance_;
  std::vector<double> widths_;
};

}  // namespace locbayes::scattered
