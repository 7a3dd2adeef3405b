// Splits a fitted curve into what is narrower than a given width, and the rest.
#pragma once

#include <map>

#include "smooth/curve/search/search.hpp"
#include "support/buffer.hpp"

namespace locbayes::curve {

class NarrowDetail {
 public:
  /// `x` holds two points or more, at which `tiled` was fitted. It must outlive this.
  NarrowDetail(Values x, const TilingPosterior& tiled, double width);

  /// Also leaves out the lasting jumps of another fit, where none is known yet.
  void keep_jumps(const TilingPosterior& tiled);

  /// At each point. It holds half of a wave whose crests have the width, and no lasting jump.
  Buffer<double> values() const;

 private:
  Values x_;
  double width_;
  Buffer<double> f_;
  std::map<std::size_t, double> jumps_;  // their sizes, by cut
};

}  // namespace locbayes::curve
