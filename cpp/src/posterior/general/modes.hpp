#pragma once

#include <vector>

#include "posterior/general/bell.hpp"

namespace locbayes {

/// A mode whose mass is below the best one's by this logarithm does not matter.
constexpr double kNegligibleMode = 6;

/// The bell of the best mode, or one wide bell over all the modes of some weight.
struct Outline : Bell {
  /// The modes by falling mass, if they were sought, and the rows that there were then.
  std::vector<Bell> modes;
  Index rows_at_search = 0;

  /// By how much the best mode's log-mass exceeds any other's.
  double lead() const {
    return modes.size() > 1 ? modes[0].log_mass - modes[1].log_mass : kInfinity;
  }
};

/// Outlines a posterior that may have several modes, as it may under a law that is known by its
/// values alone.
class ModeSearch {
 public:
  /// `start` is the outline of a like posterior in the same frames, or null.
  void find(Terms& terms, const Outline* start, Outline& outline);
  Shape shape(const Terms& terms, const Bell& bell, const Vector& functional) {
    return search_.shape(terms, bell, functional);
  }

 private:
  void seek(Terms& terms, Outline& outline);
  void keep_if_new(const Bell& mode, std::vector<Bell>& modes) const;

  BellSearch search_;
  Bell found_;
};

}  // namespace locbayes
