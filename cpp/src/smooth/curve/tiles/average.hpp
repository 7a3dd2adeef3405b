// The posterior over tilings, summarised by what it says about f.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "smooth/curve/tiles/contrast.hpp"
#include "smooth/curve/tiles/distinct_rows.hpp"
#include "support/buffer.hpp"
#include "support/simd.hpp"

namespace locbayes::curve {

/// The average at a point that stands for a short run of points.
struct AverageKnot {
  std::size_t point;
  double mean;
  double variance;
  double log_width;
  double precision;  // what the run tells of f
};

struct Average {
  Buffer<CutContrast> contrasts;  // one for each cut
  Buffer<AverageKnot> knots;
};

struct Information {
  /// A point of weight 1 tells of f with the precision
  /// constant + slope · (its tile's weight / terms).
  double constant;
  double slope;
  /// The share of the average's variance that is left once the spline has smoothed it.
  double variance_left;
  /// The factor on a variance that makes a normal law as wide in its far tail as the posterior.
  double tail_inflation;
};

/// A tile has few places, so loops over them run on to the end of a vector. There is room for it.
LOCBAYES_INLINE std::size_t whole_vectors(std::size_t count) { return (count + 7) / 8 * 8; }

/// Adds up the tiles on a stretch.
class Averager {
 public:
  Averager(const DistinctRows& series, const CellRange& stretch);

  /// Adds the tile on the cells [first, last). `evaluate(x, mean, variance)` gives its posterior.
  template <class Evaluate>
  void add(std::size_t first, std::size_t last, double probability, double terms,
           Evaluate evaluate) {
    const std::size_t start = cells_[first].start;
    evaluate(Values(&place_[start], cells_[last].start - start + 1), mean_.data(),
             variance_.data());
    add_evaluated(first, last, probability, terms);
  }

  /// The knots of the cells [first, last), and the contrasts at their starts.
  Average report(std::size_t first, std::size_t last, const Information& information) const;

 private:
  // Sums over the tiles that cover a cell, each weighted by its probability
  struct Cover {
    double mass = 0;
    double log_width = 0;
    double log_weight_per_term = 0;

    void add(const Cover& other, double factor);
  };

  struct AveragedCell {
    std::size_t start;  // of its places: its first cut, then its knots
    double weight_before;
    double gap;    // at its first cut
    Cover change;  // from the cell before
    // The latest of the tiles that end, and that start, at its first cut
    std::size_t ending;
    std::size_t starting;
  };

  // The ends at each cut are chained through one vector, which spares many small ones.
  static constexpr std::size_t kNone = SIZE_MAX;
  struct ChainedEnd {
    TileEnd end;
    std::size_t earlier;
  };

  void add_evaluated(std::size_t first, std::size_t last, double probability, double terms);
  void list_ends(std::size_t latest, std::vector<TileEnd>& ends) const;

  std::vector<AveragedCell> cells_;
  std::vector<ChainedEnd> ends_;
  // One for each place
  std::vector<std::size_t> point_;
  std::vector<double> weight_;
  std::vector<double> place_;
  std::vector<double> reading_;
  // Sums of p d and p (d² + variance), where d is a tile's mean less the reading
  std::vector<double> first_;
  std::vector<double> second_;
  // Of the tile being added
  std::vector<double> mean_;
  std::vector<double> variance_;
};

}  // namespace locbayes::curve
