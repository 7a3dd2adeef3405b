// Shows that the fits of narrow windows keep close to a given curve, without making them.
#pragma once

#include <vector>

#include "local/posterior/gaussian/bins.hpp"

namespace locbayes {

/// Rows or centres: their bin, their place from its middle, and their height above a trend.
struct Binned {
  Buffer<Index> bin;
  Buffer<float> u, height;
  /// By bin, the last of them that lies there, or -1.
  Buffer<Index> last;

  /// Calls visit(i) for those in a bin, from the last to the first.
  template <class Visit>
  LOCBAYES_INLINE void for_each_in(Index own, const Visit& visit) const {
    for (Index i = last[own]; i >= 0 && bin[i] == own; --i) visit(i);
  }
};

class NarrowBounds {
 public:
  /// The most bins at once, with those that the widest window reaches on either side.
  static constexpr Index kMostBins = 3072;

  /// For polynomials of `size` coefficients, at most kMostBinned.
  NarrowBounds(const Sample& sample, int size, double noise_sd)
      : sample_(sample), size_(size), noise_sd_(noise_sd) {}

  /// Takes the curve's `values` at the rising centres `x`, and windows that are 2, 4, 8, ... bins
  /// wide, one for each of `sds`. False if the rows are too far from the curve, or too crowded.
  bool compare(Values x, Values values, double bin_width, Values sds);

  const Bins& bins() const { return bins_; }
  /// At every centre but these, and those that the bins blur, the curve is within sds[k] sd of the
  /// fit of window k. Window 0 also speaks for all narrower ones.
  const std::vector<Index>& doubts(int k) const { return doubts_[k]; }

 private:
  template <int kSize>
  void check_windows(Values sds);

  const Sample& sample_;
  int size_;
  double noise_sd_;
  Bins bins_;
  Index count_ = 0;
  Binned rows_, centres_;
  Buffer<float> weight_, table_;
  std::vector<std::vector<Index>> doubts_;
};

}  // namespace locbayes
