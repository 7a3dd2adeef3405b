#pragma once

#include "data/neighbourhood.hpp"

namespace locbayes {

/// Fits many windows at once, where the posterior is normal.
class BulkPosterior {
 public:
  virtual ~BulkPosterior() = default;

  /// Writes each window's median and sd, or NaN if it has too few distinct x. `misfit`, unless
  /// null, gets an upper bound on the residual sum of squares, in units of mσ².
  virtual void fit(const Neighbourhoods& windows, double* median, double* sd, double* misfit) = 0;
};

}  // namespace locbayes
