// A Gaussian process with an unknown constant mean, seen with noise at some stations. Its
// correlation is a blend of two neighbours among Matérn's of the smoothness 1/2, 3/2 and 5/2.
#pragma once

#include <Eigen/Core>

#include "smooth/kriging/nearest.hpp"

namespace locbayes::kriging {

/// The distinct points, each with the weighted mean of its rows
struct Stations {
  /// In the unit cube
  std::vector<Location> at;
  std::vector<double> mean;
  /// A station's noise has the variance nugget / `row_weight`, as its rows share, plus `scatter`.
  std::vector<double> row_weight, scatter;
};

struct MaternModel {
  /// Distances count in these.
  Location scaled(const Location& at) const;
  /// Turns distances into covariances.
  void covariances(Span<double> distances) const;
  double noise(const Stations& stations, Index k) const;
  /// The lower triangle, with the noise
  Eigen::MatrixXd covariance(const Stations& stations, const std::vector<Index>& some) const;

  Location ranges{0.3, 0.3, 0.3};
  /// From 1/2 to 5/2
  double smoothness = 1.5;
  double variance = 0;
  double nugget = 0;
};

/// Maximises the restricted likelihood of some blocks of stations, under weak priors. `theta` is
/// empty at first, and holds the parameters from which a later fit starts.
MaternModel fit_model(Eigen::VectorXd& theta, const Stations& stations, int axes, int threads);

}  // namespace locbayes::kriging
