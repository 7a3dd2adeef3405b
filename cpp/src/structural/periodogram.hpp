// Lines in the spectrum of an evenly spaced series. Frequencies are in cycles a step.
#pragma once

#include <vector>

#include "locbayes/span.hpp"

namespace locbayes::structural {

/// y[i] - share · y[i - 1], centred and clipped, so that outliers and jumps have little say. Beyond
/// the limit, values keep `give` times the logarithm of their excess.
std::vector<double> robust_differences(Values y, double share, double give);

class Periodogram {
 public:
  explicit Periodogram(Values y);

  /// The power over its background, which is exponential with mean 1 where there is no line.
  double prominence_at(double frequency) const;

  struct Line {
    double frequency = 0;
    /// -ln of the chance that noise has so prominent a line anywhere
    double surprise = 0;
  };
  Line highest_line(double lowest_frequency) const;

 private:
  struct Background {
    double log_power;
    /// The independent frequencies that it is a mean of
    double count;
  };
  Background background(std::size_t bin) const;

  /// Bins to an independent frequency
  double padding_;
  std::vector<double> log_power_;
  std::vector<double> cumulative_;
};

}  // namespace locbayes::structural
