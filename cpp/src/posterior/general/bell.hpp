// A normal law that lies where a window's posterior does.
#pragma once

#include "posterior/general/terms.hpp"

namespace locbayes {

struct Bell {
  /// False if the posterior has no volume. `mean` is then the polynomial that is closest to keeping
  /// within the walls, and it breaks them by `violation`.
  bool solid = false;
  double violation = 0;
  Vector mean;
  InverseRoot root;
  /// Whether the search came to rest with no wall within reach.
  bool free = false;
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
};

/// Newton's method on the log-posterior, as averaged over the bell itself. Near walls it is a
/// primal-dual interior-point method. Each wall's barrier is then weighted by its leverage, so that
/// a crowd of like walls counts as one and the bell ends up about the size of the posterior.
class BellSearch {
 public:
  /// `start` is the bell of a like posterior in the same frames, or null.
  void find(Terms& terms, const Bell* start, Bell& bell);
  /// False if the start is not within the walls.
  bool climb_from(Terms& terms, const Vector& start, Bell& bell);
  /// The distance between two polynomials, under the last bell found.
  double sds_apart(const Vector& a, const Vector& b) const;
  /// Makes an earlier bell of the same terms the one whose shape is told.
  void return_to(Terms& terms, const Bell& bell);
  /// The shape of functional · t, for the last bell found if that is free.
  Shape shape(const Terms& terms, const Bell& bell, const Vector& functional);

 private:
  bool start_cold(Terms& terms, Bell& bell);
  void leap(Terms& terms, Vector& t);
  double likely_constant(const Terms& terms);
  void spread_evenly(const Terms& terms);
  void climb(Terms& terms, Bell& bell, double old_log_size);
  void raise_barrier(const Terms& terms, double weight);
  bool factor(const Terms& terms, Bell& bell);
  double clearance(const Terms& terms, const Bell& bell);

  Expansion expansion_;
  QuadraticForm model_;
  Vector step_, previous_;
  Buffer<double> sd_, scratch_;

  // The barrier is Σ weightᵢ ln slackᵢ, and forceᵢ is the dual of wall i.
  bool barred_ = false;
  Buffer<double> slack_, weight_, force_, push_, stiffness_, rate_;
};

}  // namespace locbayes
