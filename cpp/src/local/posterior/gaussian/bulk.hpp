#pragma once

#include "local/posterior/moments.hpp"

namespace locbayes {

/// Fits many windows at once, where the posterior is normal.
class BulkPosterior {
 public:
  virtual ~BulkPosterior() = default;

  /// Writes each window's median and sd, or NaN if it has too few distinct x. `misfit`, unless
  /// null, gets an upper bound on the residual sum of squares, in units of mσ².
  virtual void fit(const Neighbourhoods& windows, double* median, double* sd, double* misfit) = 0;
  /// Drops the sums that it has kept, which decide the last digits of later fits.
  virtual void forget() = 0;

  /// √m σ
  virtual double noise_sd() const = 0;
  /// Writes the `Moments` of the rows [first, last).
  virtual void sum(Index first, Index last, const Anchor& anchor, double* sums) const = 0;
};

}  // namespace locbayes
