#pragma once

#include <algorithm>

#include "data/neighbourhood.hpp"

namespace locbayes {

/// Two rows of a window, either side of its centre, whose chord is about as high there as any.
/// A line above the rows is above the chord. One pair serves many neighbouring windows.
class Chord {
 public:
  explicit Chord(const Sample& sample) : sample_(sample) {}

  /// The chord's height at the window's centre, or -∞ if the rows are all on one side.
  double height(const Neighbourhood& window);
  /// The higher end of the chord of the last call.
  double top() const { return std::max(sample_.y[left_], sample_.y[right_]); }
  /// Whether the chord of the last call also spans the middle row of this window.
  bool spans_middle(const Neighbourhood& window) const {
    const Index middle = window.first + window.count() / 2;
    return left_ < middle && middle <= right_;
  }

 private:
  void choose(const Neighbourhood& window);

  const Sample& sample_;
  Index left_ = -1;
  Index right_ = -1;
  double slope_ = 0;
};

}  // namespace locbayes
