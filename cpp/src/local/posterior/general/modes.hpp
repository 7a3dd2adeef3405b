#pragma once

#include <vector>

#include "local/posterior/general/bell.hpp"
#include "local/posterior/general/rivals.hpp"

namespace locbayes {

/// A mode whose mass is below the best one's by this logarithm does not matter.
constexpr double kNegligibleMode = 6;

/// The bell of the best mode, or one wide bell over all the modes of some weight.
struct Outline : Bell {
  /// The modes by falling mass, if they were sought, and the rows that there were then.
  std::vector<Bell> modes;
  Index rows_at_search = 0;
};

/// Outlines a posterior that may have several modes.
class ModeSearch {
 public:
  /// `start` is the outline of a like posterior in the same frames, or null. It keeps the modes
  /// that would matter if their odds shifted by the logarithm `doubt`.
  void find(Terms& terms, const Outline* start, Outline& outline, double doubt = 0);
  Shape shape(const Terms& terms, const Bell& bell, const Vector& functional) {
    return search_.shape(terms, bell, functional);
  }

 private:
  void seek(Terms& terms, Outline& outline, double doubt);
  void keep_if_new(const Bell& mode, std::vector<Bell>& modes) const;

  BellSearch search_;
  RivalSearch rivals_;
  Bell found_;
};

}  // namespace locbayes
