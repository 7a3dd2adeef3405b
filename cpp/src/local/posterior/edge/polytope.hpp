// The polynomials that keep within the limits of a window's rows.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "local/posterior/edge/near_rows.hpp"
#include "support/linear_program.hpp"

namespace locbayes {

/// Follows one extreme point of the polytope from window to window, and lists the rows near it.
/// Polynomials are in the frame that the window's rows span, less the rule's offset.
class Polytope {
 public:
  explicit Polytope(const Scanner& scanner)
      : scanner_(scanner),
        sample_(scanner.sample()),
        rule_(scanner.rule()),
        size_(scanner.size()) {}

  /// Moves to a window, on which every |θ_p| is at most `bound`.
  void set_window(const Neighbourhood& window, double bound);

  /// Finds the polynomial with the greatest slack, which is negative if the polytope is empty.
  /// It may stop early once the slack is known to be below `good_enough`.
  void find_centre(double good_enough = -kInfinity);
  /// Finds the polynomial with the least cost · t. False if the polytope is empty.
  bool find_lowest(const Coefficients& cost);
  const ReferencePolynomial& found() const { return found_; }
  double value_at(double x) const { return evaluate(found_.polynomial, size_, found_.frame(x)); }

  // What the last search says of a window further on, if there is no bound.

  /// Whether it holds all the rows that held the search back.
  bool keeps_support(const Neighbourhood& window) const;
  /// True only if what was found keeps within its limits.
  bool still_fits(const Neighbourhood& window);
  /// True only if it would find the same polynomial, where the cost is the mean over the rows.
  bool still_lowest(const Neighbourhood& window);

  /// How far f at the window's centre can move along a long edge from the lowest polynomial, before
  /// the cost has risen by a few times `scale`.
  double ridge_reach(double scale);

  /// The rows whose limits come within `margin` of what was found, beyond its slack.
  const Buffer<RowLimits>& rows_within(double margin);
  Index rows() const { return window_.count(); }
  /// Whether the window is so small that every row is listed, whatever the margin.
  bool lists_all() const { return window_.count() <= kListedInFull; }

  /// θ_p = readers()[p] · t, plus the rule's offset for p = 0.
  const CoefficientMatrix& readers() const { return readers_; }

 private:
  static constexpr Index kListedInFull = 24;

  NearRows& near_rows_for(double margin);
  void cost_edges(const Coefficients& cost);
  bool optimise(const std::optional<Coefficients>& cost, double good_enough);
  bool optimise_by_cuts(const std::optional<Coefficients>& cost, double good_enough);
  bool optimise_by_lists(const std::optional<Coefficients>& cost, double good_enough,
                         double margin);
  /// About 4 rows a coefficient lie this close to what was found, where it fits.
  double usual_margin() const;
  double height() const;
  void add_constraints(const Buffer<RowLimits>& rows, double furthest);
  std::optional<ReferencePolynomial> solve(const std::optional<Coefficients>& cost);

  const Scanner& scanner_;
  const Sample& sample_;
  LimitRule rule_;
  int size_;
  // One for each order of magnitude of the margin, so that requests do not undo one another.
  std::map<int, NearRows> near_rows_;
  // Whether passes over the window cost less than keeping lists would.
  bool scans_ = false;
  double credit_ = 0;

  Neighbourhood window_;
  Frame frame_;
  double bound_ = kInfinity;
  CoefficientMatrix readers_{};

  ReferencePolynomial found_;
  // The window of `found_`, and the margin that is likely to be enough for the next.
  Neighbourhood solved_;
  double margin_ = kInfinity;
  // From the lowest polynomial, edge j leaves one row of `met_` at unit rate and keeps the others.
  // Its reduced cost is the cost of that, times the number of rows in `costed_`. None if they are
  // not known.
  int edge_count_ = 0;
  CoefficientMatrix edges_{};
  Coefficients reduced_costs_{};
  Neighbourhood costed_;
  // `found_` keeps within the limits of the rows from `solved_.first` up to this one.
  Index fitted_last_ = 0;

  Buffer<RowLimits> rows_, blocking_;
  HalfSpaces constraints_;
  // The greatest size of a limit among them.
  double largest_ = 0;
  // With no bound: the x of each constraint, and of those that the last solution meets.
  std::vector<double> places_, met_;
};

/// Legendre's polynomials P₁, P₂, ... with mean square scale² on [-1, 1]: a first guess at the
/// directions in which a posterior spreads.
CoefficientMatrix legendre_axes(int size, double scale);

/// The points of [-1, 1] at which a polynomial of `size` coefficients is checked for its extremes.
std::vector<double> probe_points(int size);

}  // namespace locbayes
