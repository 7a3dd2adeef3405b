// A normal law that lies where a window's posterior does.
#pragma once

#include <cmath>

#include "local/posterior/general/terms.hpp"

namespace locbayes {

struct LaplaceApproximation {
  /// False if the posterior has no volume, or none that floating point can hold. `mean` is then the
  /// polynomial that is closest to keeping within the constraints, and it breaks them by
  /// `violation`.
  bool solid = false;
  double violation = 0;
  Vector mean;
  InverseRoot root;
  /// Whether the search came to rest with no constraint within reach.
  bool free = false;
  /// How many sd it is from the nearest constraint, if it is free.
  double clearance = 0;
  /// The force with which the likelihood presses the constant term against the constraints, or 0 if
  /// its curvature matters more.
  double pull = 0;
  double log_mass = 0;
};

/// How a marginal departs from a Laplace approximation's.
struct NonNormality {
  double skew = 0;
  double kurtosis = 0;
  /// The sd of what the rows' cubic and quartic terms add to the log-density, were they unrelated.
  double roughness = 0;

  /// Within these limits, a median that is corrected for skew is off by less than 0.03 sd.
  bool is_near_normal() const {
    return roughness < 0.18 && std::abs(skew) < 0.6 && std::abs(kurtosis) < 0.5;
  }
};

/// Newton's method on the log-posterior, as averaged over the Laplace approximation itself. Near
/// constraints it is a primal-dual interior-point method. Each constraint's barrier is then
/// weighted by its leverage, so that a crowd of like constraints counts as one and the Laplace
/// approximation ends up about the size of the posterior.
class LaplaceSearch {
 public:
  /// `start` is the Laplace approximation of a like posterior in the same frames, or null. A
  /// `rough` Laplace approximation may be off by a small part of its distance from there.
  void find(PosteriorTerms& terms, const LaplaceApproximation* start, LaplaceApproximation& laplace,
            bool rough = false);
  /// Takes a start as far as is cheap, and tells the log-posterior there: -∞ beyond the
  /// constraints.
  double ready(PosteriorTerms& terms, Vector& start);
  /// From a start that is ready.
  void climb_from(PosteriorTerms& terms, const Vector& start, LaplaceApproximation& laplace);
  /// The distance between two polynomials, under the last Laplace approximation found.
  double sds_apart(const Vector& a, const Vector& b) const;
  /// Makes an earlier Laplace approximation of the same terms the one whose shape is told.
  void return_to(PosteriorTerms& terms, const LaplaceApproximation& laplace);
  /// The shape of functional · t, for the last Laplace approximation found if that is free.
  NonNormality shape(const PosteriorTerms& terms, const LaplaceApproximation& laplace,
                     const Vector& functional);

 private:
  /// A gain in the log-posterior that moves no median.
  static constexpr double kSlightGain = 0.02;

  /// What one climb remembers from round to round.
  struct ClimbState {
    int round = 0, quiet_rounds = 0, short_steps = 0, barred_rounds = 0;
    /// Of the log-posterior: the highest, the least that a step may leave, and a recent one.
    double best = -kInfinity, to_beat = -kInfinity, value_then = 0;
    double enough = kSlightGain;
    double stride = 1;
    /// Σ force · slack
    double gap = 0;
    bool may_lift = false;
    /// Whether the last curvature was the substitute, and whether every one must be.
    bool substituted = false, must_substitute = false;
  };
  struct NewtonStep {
    /// What all of it would gain, and the share that the constraints allow.
    double gain, length;
    /// Whether the step before it reached a new height.
    bool rises;
  };

  void search(PosteriorTerms& terms, const LaplaceApproximation* start,
              LaplaceApproximation& laplace);
  bool start_cold(PosteriorTerms& terms, LaplaceApproximation& laplace);
  void approach(const PosteriorTerms& terms, const Vector& target, Vector& t);
  void leap(PosteriorTerms& terms, Vector& t);
  /// These tell what they gain.
  double leap_to_peak(PosteriorTerms& terms, Vector& t);
  double leap_to_corner(PosteriorTerms& terms, Vector& t);
  double likely_constant(const PosteriorTerms& terms);
  void climb(PosteriorTerms& terms, LaplaceApproximation& laplace, double log_size);
  NewtonStep plan_step(const PosteriorTerms& terms, LaplaceApproximation& laplace);
  bool is_blocked(PosteriorTerms& terms, LaplaceApproximation& laplace, const NewtonStep& step);
  bool has_arrived(const PosteriorTerms& terms, LaplaceApproximation& laplace,
                   const NewtonStep& step, double growth);
  void raise_barrier(const PosteriorTerms& terms, double weight);
  bool factor(const PosteriorTerms& terms, LaplaceApproximation& laplace);
  double clearance(const PosteriorTerms& terms, const LaplaceApproximation& laplace);

  bool rough_ = false;
  ClimbState state_;
  Expansion expansion_;
  QuadraticForm model_;
  Vector step_, previous_;
  Widths widths_;
  Buffer<double> scratch_;

  // The barrier is Σ weightᵢ ln slackᵢ, and forceᵢ is the dual of constraint i.
  bool barred_ = false;
  Buffer<double> slack_, weight_, force_, push_, stiffness_, rate_;
};

}  // namespace locbayes
