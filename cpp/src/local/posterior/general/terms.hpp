// The log-posterior of a window, from as few rows as will do.
#pragma once

#include <vector>

#include "local/posterior/general/problem.hpp"

namespace locbayes {

/// What stands for `count` rows: a series for most, and the places of the others.
struct SummaryStatistics {
  Frames frames;
  Index count = 0;
  TaylorSeries series;
  /// The rows whose curved part is not in the series, and those whose limits may bind.
  std::vector<Index> curved, floors, ceilings;

  /// Keeps the frames.
  void clear(int size);
  /// Adds an entry of a table that `RowMoments::scatter` has filled.
  void add_entry(const SeriesBasis& basis, int order, const double* entry);
};

/// Adds to each of `count` entries of a table all those before it.
void cumulate(std::size_t width, std::size_t count, double* entries);

/// The spread of f under a Laplace approximation: its sd at each curved row, and its variance as a
/// polynomial, which may be empty for 0.
struct Widths {
  Buffer<double> sd;
  Vector variance;
};

/// A summary with its rows laid out, and the box that bounds the coefficients.
class PosteriorTerms {
 public:
  explicit PosteriorTerms(const Problem& problem)
      : moments(problem.basis, problem.cells), problem_(problem) {}

  const Problem& problem() const { return problem_; }
  /// Adds rows in full.
  void add(Span<const Index> places, SummaryStatistics& to);
  /// Lays out `statistics`. Each coefficient in the frames `window` is at most `bound` in size.
  void lay_out(const Frames& window, double bound);
  void lay_out_curved();
  /// Whether the log-posterior is more than a quadratic between the constraints.
  bool is_curved() const { return curved.count() > 0 || statistics.series.order > 2; }

  void measure(const InverseRoot& root, Widths& widths) const;
  /// Widths for want of a Laplace approximation.
  void spread_evenly(Widths& widths) const;
  /// Expands the curved rows and the series around t, over `widths`, which it may reduce.
  void expand(const Vector& t, Widths& widths, Expansion& result);
  /// Writes the series of the last expansion, up to its second order.
  void write_quadratic(TaylorSeries& result) const;
  /// How many curved rows lay further from f than so many scales of their noise, in that expansion.
  int count_far(double scales) const;
  /// How far t is inside each constraint. Returns the least.
  double slacks(const Vector& t, Buffer<double>& slack) const;

  /// The constants that keep within the constraints.
  Range constants() const;

  SummaryStatistics statistics;
  Design curved;
  Readings readings;
  /// The constraints are aᵢ · t ≥ limitᵢ. First come those that stop the constant term from
  /// falling, then from `first_ceiling` those that stop it from rising, and from `first_cross` the
  /// others. In each group, the rows' constraints come before the box's.
  Design constraints;
  Buffer<double> limits;
  int first_ceiling = 0;
  int first_cross = 0;
  /// Of the last expansion.
  Buffer<double> f;
  TaylorSeries series;
  LawBatch batch;
  RowMoments moments;

 private:
  void add_box_constraint(int p, double sign, const Frames& window, double bound);

  const Problem& problem_;
  RowSeries rows_;
  Vector reader_;
};

}  // namespace locbayes
