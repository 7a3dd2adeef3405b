// The polynomials that keep within the limits of a window's rows.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "posterior/bounded/sieve.hpp"
#include "support/linear_program.hpp"

namespace locbayes {

/// Follows one extreme point of the polytope from window to window, and lists the rows near it.
/// Polynomials are in the frame that the window's rows span, less the rule's offset.
class Polytope {
 public:
  Polytope(const Sample& sample, const LimitRule& rule, int size)
      : sample_(sample), rule_(rule), size_(size) {}

  /// Moves to a window, on which every |θ_p| is at most `bound`.
  void set_window(const Neighbourhood& window, double bound);

  /// Finds the polynomial with the greatest slack, which is negative if the polytope is empty.
  /// It may stop early once the slack is known to be below `good_enough`.
  void find_centre(double good_enough = -kInfinity);
  /// Finds the polynomial with the least cost · t. False if the polytope is empty.
  bool find_lowest(const Coefficients& cost);
  const Reference& found() const { return found_; }

  /// The rows whose limits come within `margin` of what was found, beyond its slack.
  const std::vector<Limits>& rows_within(double margin);
  Index rows() const { return window_.count(); }
  /// Whether the window is so small that every row is listed, whatever the margin.
  bool lists_all() const { return window_.count() <= kListedInFull; }

  /// θ_p = readers()[p] · t, plus the rule's offset for p = 0.
  const CoefficientMatrix& readers() const { return readers_; }

 private:
  static constexpr Index kListedInFull = 24;

  Sieve& sieve_for(double margin);
  bool optimise(const std::optional<Coefficients>& cost, double good_enough);
  std::optional<Reference> solve(const std::optional<Coefficients>& cost,
                                 const std::vector<Limits>& rows, double margin);

  const Sample& sample_;
  LimitRule rule_;
  int size_;
  // One for each order of magnitude of the margin, so that requests do not undo one another.
  std::map<int, Sieve> sieves_;

  Neighbourhood window_;
  Frame frame_;
  double bound_ = kInfinity;
  CoefficientMatrix readers_{};

  Reference found_;
  // The window of `found_`, and the margin that is likely to be enough for the next.
  Neighbourhood solved_;
  double margin_ = kInfinity;

  std::vector<Limits> all_rows_;
  HalfSpaces constraints_;
};

/// Legendre's polynomials P₁, P₂, ... with mean square scale² on [-1, 1]: a first guess at the
/// directions in which a posterior spreads.
CoefficientMatrix legendre_axes(int size, double scale);

/// The points of [-1, 1] at which a polynomial of `size` coefficients is checked for its extremes.
std::vector<double> probe_points(int size);

}  // namespace locbayes
