#pragma once

#include <vector>

#include "data/sample.hpp"
#include "methods/tilings/gaussian_tiles.hpp"
#include "methods/tilings/limits.hpp"
#include "noise/law.hpp"

namespace locbayes::tilings {

/// A sample as tiles need it: one point for each distinct x, x in a unit near its span, a mean
/// weight of 1 for each row, and y on the scale on which the noise is additive.
class Readings {
 public:
  Readings(const Sample& sample, const Law& law, int threads);
  Readings(const Readings&) = delete;
  Readings& operator=(const Readings&) = delete;

  Series series() const { return {x_, y_, weight_}; }

  /// A power of two that takes the sample's x to the series'.
  double x_scale;
  /// Takes the law's size to the series' weights.
  double size_scale = 1;
  /// The law's size for a noise of standard deviation 1.
  double size_per_sd = 1;
  /// Whether the series holds ln y.
  bool logarithmic = false;
  /// The noise, taken for Gaussian.
  GaussianScale gaussian{};
  /// The noise as it is, if it has a sharp edge. Otherwise there are no sides.
  Limits limits{};

 private:
  void find_ties(bool known);
  void take_logarithms(const Sample& sample, double lowest, int threads);
  void add_side(double sign, Values y, bool gives);
  void add_rates();
  void merge_ties();

  bool weighted_;
  std::vector<std::size_t>
      ties_;  // the first row of each x and then the number of rows, if any tie
  Buffer<double> x_;
  Values y_;
  Buffer<double> weight_;
  std::vector<Buffer<double>> owned_;  // behind `y_` and the limits, where the sample's will not do
};

}  // namespace locbayes::tilings
