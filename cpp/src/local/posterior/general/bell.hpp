// A normal law that lies where a window's posterior does.
#pragma once

#include <cmath>

#include "local/posterior/general/terms.hpp"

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
  /// A gain in the log-posterior that moves no median.
  static constexpr double kSlightGain = 0.02;

  /// What one climb remembers from round to round.
  struct Course {
    int round = 0, calm_rounds = 0, short_steps = 0, barred_rounds = 0;
    /// Of the log-posterior: the highest, the least that a step may leave, and a recent one.
    double best = -kInfinity, to_beat = -kInfinity, value_then = 0;
    double enough = kSlightGain;
    double stride = 1;
    /// Σ force · slack
    double gap = 0;
    bool may_lift = false;
    /// Whether the last curvature was the stand-in, and whether every one must be.
    bool timid = false, wary = false;
  };
  struct Step {
    /// What all of it would gain, and the share that the walls allow.
    double gain, length;
    /// Whether the step before it reached a new height.
    bool rises;
  };

  void search(Terms& terms, const Bell* start, Bell& bell);
  bool start_cold(Terms& terms, Bell& bell);
  void approach(const Terms& terms, const Vector& target, Vector& t);
  void leap(Terms& terms, Vector& t);
  /// These tell what they gain.
  double leap_to_peak(Terms& terms, Vector& t);
  double leap_to_corner(Terms& terms, Vector& t);
  double likely_constant(const Terms& terms);
  void climb(Terms& terms, Bell& bell, double log_size);
  Step plan_step(const Terms& terms, Bell& bell);
  bool is_blocked(Terms& terms, Bell& bell, const Step& step);
  bool has_arrived(const Terms& terms, Bell& bell, const Step& step, double growth);
  void raise_barrier(const Terms& terms, double weight);
  bool factor(const Terms& terms, Bell& bell);
  double clearance(const Terms& terms, const Bell& bell);

  bool rough_ = false;
  Course course_;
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
