// Shortens digests, by leaving out what does not matter where a posterior is expected.
#pragma once

#include <vector>

#include "local/posterior/general/terms.hpp"

namespace locbayes {

/// A distance in f from a polynomial: a fixed part, plus so many sd of a bell.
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
  Reach bulk, walls;
  /// Whether they lie within a few sd of the centre.
  bool steady;
  /// Whether they may need a cloud, which takes a series for a quadratic.
  bool clouded;
};

/// Each method reads the rows that `terms` has laid out.
class Condenser {
 public:
  explicit Condenser(const Problem& problem) : problem_(problem) {}

  /// Leaves a quadratic around the centre in place of most curved rows.
  void to_quadratic(Terms& terms, const Vicinity& vicinity, Digest& shorter);
  /// Moves most curved rows of `digest`, which are the ones laid out, into its series.
  void to_series(Terms& terms, const Vicinity& vicinity, Digest& digest);
  /// Sorts the rows of a fringe into those that their series around `reference` can stand for, and
  /// the others.
  void split(Terms& terms, const Vicinity& vicinity, const Vector& reference,
             Span<const Index> fringe, RowSeries& plain, std::vector<Index>& others);

 private:
  void expand_widely(Terms& terms, const Vicinity& vicinity, const Vector& reference,
                     RowSeries& rows);
  void add_quadratic_errors(const double* second, const double* third, const double* fourth);
  void keep_within(double allowed, RowSeries& rows, std::vector<Index>& others);
  void measure_walls(const Terms& terms, const Vicinity& vicinity);
  bool is_near(const Vicinity& vicinity, int wall) const {
    return slack_[wall] <= vicinity.walls.at(wall_sd_[wall]);
  }
  void keep_near(const Terms& terms, const Vicinity& vicinity, Digest& shorter);
  void thin(const Design& walls, const Vicinity& vicinity, std::vector<Index>& kept);

  const Problem& problem_;
  RowSeries rows_;
  Widths widths_;
  Expansion expansion_;
  // The error in θ₀, in sd, that each curved row would cause.
  Buffer<double> error_;
  Buffer<double> reach_, slack_, wall_sd_;
};

}  // namespace locbayes
