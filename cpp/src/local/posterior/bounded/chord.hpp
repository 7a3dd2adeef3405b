#pragma once

#include "data/neighbourhood.hpp"

namespace locbayes {

/// Two rows of a window, either side of its centre, whose chord is about as high there as any.
/// A line above the rows is above the chord. One pair serves many neighbouring windows.
class Chord {
 public:
  explicit Chord(const Sample& sample) : sample_(sample) {}

  /// The chord's height at the window's centre, or -∞ if the rows are all on one side.
  double height(const Neighbourhood& window);
  /// Whether the chord of the last call also spans this share of the window's rows, in its middle.
  bool spans_middle(const Neighbourhood& window, double share) const {
    const Index middle = window.first + window.count() / 2;
    const auto reach = static_cast<Index>(share / 2 * window.count());
    return left_ < middle - reach && middle + reach <= right_;
  }

 private:
  void choose(const Neighbourhood& window);

  const Sample& sample_;
  Index left_ = -1;
  Index right_ = -1;
  double slope_ = 0;
};

}  // namespace locbayes
