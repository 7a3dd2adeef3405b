// Shortens summaries, by leaving out what does not matter where a posterior is expected.
#pragma once

#include <vector>

#include "local/posterior/general/terms.hpp"

namespace locbayes {

/// A distance in f from a polynomial: a fixed part, plus so many sd of a Laplace approximation.
struct Reach {
  double fixed = 0;
  double sds = 0;

  double at(double sd) const { return fixed + sds * sd; }
};

/// Where some posteriors are expected.
struct Vicinity {
  const Vector& centre;
  /// Null if they have no volume.
  const InverseRoot* root;
  /// How far their bulk extends, and how far off a limit still matters.
  Reach bulk, constraints;
  /// Whether they lie within a few sd of the centre.
  bool steady;
  /// Whether they may need a quadrature, which takes a series for a quadratic.
  bool integrated;
};

/// Each method reads the rows that `terms` has laid out.
class Summariser {
 public:
  explicit Summariser(const Problem& problem) : problem_(problem) {}

  /// Leaves a quadratic around the centre in place of most curved rows.
  void to_quadratic(PosteriorTerms& terms, const Vicinity& vicinity, SummaryStatistics& shorter);
  /// Moves most curved rows of `statistics`, which are the ones laid out, into its series.
  void to_series(PosteriorTerms& terms, const Vicinity& vicinity, SummaryStatistics& statistics);
  /// Sorts the rows of a fringe into those that their series around `reference` can stand for, and
  /// the others.
  void split(PosteriorTerms& terms, const Vicinity& vicinity, const Vector& reference,
             Span<const Index> fringe, RowSeries& plain, std::vector<Index>& others);

 private:
  void expand_widely(PosteriorTerms& terms, const Vicinity& vicinity, const Vector& reference,
                     RowSeries& rows);
  void add_quadratic_errors(const double* second, const double* third, const double* fourth);
  void keep_within(double allowed, RowSeries& rows, std::vector<Index>& others);
  void measure_constraints(const PosteriorTerms& terms, const Vicinity& vicinity);
  bool is_near(const Vicinity& vicinity, int constraint) const {
    return slack_[constraint] <= vicinity.constraints.at(constraint_sd_[constraint]);
  }
  void keep_near(const PosteriorTerms& terms, const Vicinity& vicinity, SummaryStatistics& shorter);
  void thin(const Design& constraints, const Vicinity& vicinity, std::vector<Index>& kept);

  const Problem& problem_;
  RowSeries rows_;
  Widths widths_;
  Expansion expansion_;
  // The error in θ₀, in sd, that each curved row would cause.
  Buffer<double> error_;
  Buffer<double> reach_, slack_, constraint_sd_;
};

}  // namespace locbayes
