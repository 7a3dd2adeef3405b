// The posterior over tilings, boiled down to what it says about f.
#pragma once

#include <cstddef>
#include <vector>

#include "methods/tilings/series.hpp"
#include "support/simd.hpp"

namespace locbayes::tilings {

/// What the tiles at some place say of f there, and their mean shape.
struct Belief {
  double mean = 0;
  double variance = 0;
  double log_width = 0;  // in x
  double terms = 0;
};

/// The average at a point that stands for a short run of points.
struct Probe {
  std::size_t point;
  double mean;
  double variance;
  double log_width;
  double precision;  // what the run tells of f
};

/// A cut, and the value that each of its two tiles takes there if it is made.
struct Joint {
  double probability = 0;
  Belief before;
  Belief after;
};

struct Average {
  std::vector<Joint> joints;  // one for each cut
  std::vector<Probe> probes;
};

struct Information {
  // A point of weight 1 tells of f with the precision constant + slope · (its tile's weight /
  // terms).
  double constant;
  double slope;
  /// The share of the average's variance that is left once it is polished.
  double variance_left;
};

/// A tile has few places, so loops over them run on to the end of a vector. There is room for it.
LOCBAYES_INLINE std::size_t whole_vectors(std::size_t count) { return (count + 7) / 8 * 8; }

/// Adds up the tiles on a stretch.
class Averager {
 public:
  Averager(const Series& series, const Stretch& stretch);

  /// Adds the tile on the cells [first, last). `evaluate(x, mean, variance)` gives its posterior.
  template <class Evaluate>
  void add(std::size_t first, std::size_t last, double probability, double terms,
           Evaluate evaluate) {
    const std::size_t start = cells_[first].start;
    evaluate(Values(&place_[start], cells_[last].start - start + 1), mean_.data(),
             variance_.data());
    add_evaluated(first, last, probability, terms);
  }

  /// The probes of the cells [first, last), and the joints at their starts.
  Average report(std::size_t first, std::size_t last, const Information& information) const;

 private:
  // Sums over tiles, each weighted by its probability
  struct Shape {
    double mass = 0;
    double log_width = 0;
    double terms = 0;
    double log_weight_per_term = 0;

    void add(const Shape& other, double factor);
  };

  // Sums of p d and p (d² + variance), where d is the mean less a nearby reading
  struct End {
    Shape shape;
    double first = 0;
    double second = 0;

    Belief belief(double reading) const;
  };

  struct Cell {
    std::size_t start;  // of its places: its first cut, then its probes
    double weight_before;
    End ending;    // the tiles that end at its first cut
    End starting;  // and those that start there
  };

  void add_evaluated(std::size_t first, std::size_t last, double probability, double terms);

  std::vector<Cell> cells_;
  // One for each place
  std::vector<std::size_t> point_;
  std::vector<double> weight_;
  std::vector<double> place_;
  std::vector<double> reading_;
  std::vector<double> first_;
  std::vector<double> second_;
  // Of the tile being added
  std::vector<double> mean_;
  std::vector<double> variance_;
};

}  // namespace locbayes::tilings
