// Bounds on the fits of wide windows, for a whole bin of centres at once.
#pragma once

#include "local/posterior/gaussian/bins.hpp"
#include "local/posterior/gaussian/bulk.hpp"

namespace locbayes {

/// For each bin of a batch, what holds for every window that is centred in it.
struct Enclosures {
  static constexpr Index kMost = 512;

  /// The median is within `error` of the line between these values at the bin's two ends.
  alignas(64) double value[2][kMost];
  alignas(64) double error[kMost];
  alignas(64) double least_sd[kMost];
  alignas(64) double most_sd[kMost];
};

/// The moments of the rows in each bin of a whole sample. It may be used from several threads.
class WideBounds {
 public:
  /// For polynomials of `size` coefficients, at most kMostBinned.
  WideBounds(const Sample& sample, int size, const Bins& bins, int threads);

  const Bins& bins() const { return bins_; }
  /// For `count` bins from `first`, and windows of 2 `half` bins.
  void enclose(const BulkPosterior& bulk, Index half, Index first, Index count,
               Enclosures& out) const;

 private:
  // Empty bins on either side, enough for a batch.
  static constexpr Index kPadding = Enclosures::kMost + 8;

  /// The table's column for a bin, or for an empty one if the batch from there is outside the data.
  const double* column(Index bin) const;

  const Sample& sample_;
  int size_;
  Bins bins_;
  Index count_;
  Index stride_;
  Buffer<Index> first_row_;
  // A row for each moment, with u in bins from the bin's middle and v from its mean. The mean takes
  // the place of Σ w v. Then the least and the greatest partial sum of w v.
  Buffer<double> table_;
};

}  // namespace locbayes
