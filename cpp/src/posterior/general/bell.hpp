// A normal law that lies where a window's posterior does.
#pragma once

#include <cmath>

#include "posterior/general/terms.hpp"

namespace locbayes {

struct Bell {
  /// False if the posterior has no volume, or none that floating point can hold. `mean` is then the
  /// polynomial that is closest to keeping within the walls, and it breaks them by `violation`.
  bool solid = false;
  double violation = 0;
  Vector mean;
  InverseRoot root;
  /// Whether the search came to rest with no wall within reach.
  bool free = false;
  /// How many sd it is from the nearest wall, if it is free.
  double clearance = 0;
  /// The force with which the likelihood presses the constant term against the walls, or 0 if
  /// its curvature matters more.
  double pull = 0;
  double log_mass = 0;
};

/// How a marginal departs from a bell's.
struct Shape {
  double skew = 0;
  double kurtosis = 0;
  /// The sd of what the rows' cubic and quartic terms add to the log-density, were they unrelated.
  double roughness = 0;

  /// Within these limits, a median that is corrected for skew is off by less than 0.03 sd.
  bool is_near_normal() const {
    return roughness < 0.25 && std::abs(skew) < 0.6 && std::abs(kurtosis) < 0.5;
  }
};

/// Newton's method on the log-posterior, as averaged over the bell itself. Near walls it is a
/// primal-dual interior-point method. Each wall's barrier is then weighted by its leverage, so that
/// a crowd of like walls counts as one and the bell ends up about the size of the posterior.
class BellSearch {
 public:
  /// `start` is the bell of a like posterior in the same frames, or null. A `rough` bell may be
  /// off by a small part of its distance from there.
  void find(Terms& terms, const Bell* start, Bell& bell, bool rough = false);
  /// Takes a start as far as is cheap, and tells the log-posterior there: -∞ beyond the walls.
  double ready(Terms& terms, Vector& start);
  /// From a start that is ready.
  void climb_from(Terms& terms, const Vector& start, Bell& bell);
  /// The distance between two polynomials, under the last bell found.
  double sds_apart(const Vector& a, const Vector& b) const;
  /// Makes an earlier bell of the same terms the one whose shape is told.
  void return_to(Terms& terms, const Bell& bell);
  /// The shape of functional · t, for the last bell found if that is free.
  Shape shape(const Terms& terms, const Bell& bell, const Vector& functional);

 private:
  void search(Terms& terms, const Bell* start, Bell& bell);
  bool start_cold(Terms& terms, Bell& bell);
  void approach(const Terms& terms, const Vector& target, Vector& t);
  void leap(Terms& terms, Vector& t);
  double leap_once(Terms& terms, Vector& t);
  double likely_constant(const Terms& terms);
  void climb(Terms& terms, Bell& bell, double old_log_size);
  void raise_barrier(const Terms& terms, double weight);
  bool factor(const Terms& terms, Bell& bell);
  double clearance(const Terms& terms, const Bell& bell);

  bool rough_ = false;
  Expansion expansion_;
  QuadraticForm model_;
  Vector step_, previous_;
  Widths widths_;
  Buffer<double> scratch_;

  // The barrier is Σ weightᵢ ln slackᵢ, and forceᵢ is the dual of wall i.
  bool barred_ = false;
  Buffer<double> slack_, weight_, force_, push_, stiffness_, rate_;
};

}  // namespace locbayes
