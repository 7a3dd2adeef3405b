// The log-posterior of a window, from as few rows as will do.
#pragma once

#include <vector>

#include "data/levels.hpp"
#include "posterior/general/design.hpp"
#include "posterior/general/sites.hpp"
#include "posterior/posterior.hpp"

namespace locbayes {

/// What every window of a sample shares.
struct Problem {
  LocalModel model;
  Cells cells;
  Monomials monomials;
  Sites sites;
  /// Empty unless summed tables can serve.
  Levels levels;

  int size() const { return model.size; }
};

/// What stands for `count` rows: a quadratic form for most, and the places of the others.
struct Digest {
  Frames frames;
  Index count = 0;
  QuadraticForm sums;
  /// The rows whose curved part is not in the sums, and those whose limits may bind.
  std::vector<Index> curved, floors, ceilings;

  /// Keeps the frames.
  void clear(int size);
};

/// Where a posterior is expected, so that a digest may leave out what does not matter there.
struct Vicinity {
  const Vector& centre;
  /// Null if the posterior has no volume.
  const InverseRoot* root;
  /// How many sd its mean may lie from the centre.
  double stray;
  /// A limit matters within this distance plus so many sd.
  double margin, margin_in_sd;
  /// Whether the closest of several neighbouring limits may stand for them.
  bool thin;
};

/// A digest with its rows laid out, and the box that bounds the coefficients.
class Terms {
 public:
  /// The error in θ₀, in sd, that a fit's rows may cause together by passing for quadratics.
  static constexpr double kFitBudget = 0.02;

  explicit Terms(const Problem& problem, double budget = kFitBudget)
      : problem_(problem), budget_(budget) {}

  const Problem& problem() const { return problem_; }
  /// Adds rows in full.
  void add(Span<const Index> places, Digest& to);
  /// Lays out `digest`. Each coefficient in the frames `window` is at most `bound` in size.
  void lay_out(const Frames& window, double bound);
  /// Writes a shorter digest.
  void condense(const Vicinity& vicinity, Digest& shorter);

  /// Expands the curved rows around t, over the standard deviations in `sd`, which it may reduce.
  void expand(const Vector& t, Buffer<double>& sd, Expansion& result);
  /// How far t is inside each wall. Returns the least.
  double slacks(const Vector& t, Buffer<double>& slack) const;

  /// The constants that keep within the walls.
  Range constants() const;

  Digest digest;
  Design curved;
  Readings readings;
  /// The walls are wallᵢ · t ≥ limitᵢ. First come those that stop the constant term from falling,
  /// then from `first_ceiling` those that stop it from rising, and from `first_upright` the others.
  /// In each group, the rows' walls come before the box's.
  Design walls;
  Buffer<double> limits;
  int first_ceiling = 0;
  int first_upright = 0;
  /// Of the last expansion.
  Buffer<double> f;
  LawBatch batch;

 private:
  void add_box_wall(int p, double sign, const Frames& window, double bound);
  void absorb(const Vicinity& vicinity, Digest& shorter);
  void keep_near(const Vicinity& vicinity, int first, const std::vector<Index>& places,
                 std::vector<Index>& kept);
  void thin(std::vector<Index>& walls_kept);

  const Problem& problem_;
  double budget_;
  Design chunk_;
  Vector reader_;
  InverseRoot root_;
  Expansion expansion_;
  Buffer<double> slope_, curvature_, sd_, error_, slack_;
};

}  // namespace locbayes
