// Noise that neighbours have in common: an autoregression plus white noise along a series, and a
// part that tied rows share.
#pragma once

#include "data/series.hpp"

namespace locbayes::automatic {

struct Dependence {
  /// Between the noise at one x and at the next.
  double correlation = 0;
  /// The noise's variance over that which second differences show.
  double over_fine = 1;
  /// The variance of a long mean over that which second differences imply.
  double long_run = 1;
  /// The variance of a tie's mean over that which its rows imply.
  double shared = 1;
};

/// Each tie of `rows` becomes its weighted mean.
class TieMeans {
 public:
  explicit TieMeans(const Series& rows);

  Series series() const { return {x_, y_, weight_}; }
  /// Whether the ties are many and small. The mean of a large one is f, whatever its rows share.
  bool may_share_noise() const;

 private:
  Buffer<double> x_, y_, weight_;
  std::size_t rows_;
};

/// `Dependence::shared`, from the means of residuals, or of readings. At weight 1 a row's own
/// variance is `unit`.
double fit_shared_noise(const TieMeans& means, double unit);

/// `fine` is the variance at weight 1 that second differences of the noise should show.
Dependence fit_autoregression(const Series& series, double fine);

}  // namespace locbayes::automatic
