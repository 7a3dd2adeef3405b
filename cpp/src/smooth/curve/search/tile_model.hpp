// What the search over tilings needs to know about the noise.
#pragma once

#include <array>
#include <memory>

#include "smooth/curve/path/path.hpp"
#include "smooth/curve/tiles/average.hpp"
#include "smooth/curve/tiles/moments.hpp"
#include "smooth/curve/tiles/tile_table.hpp"

namespace locbayes::curve {

/// A tile whose probability is below this is left out of the average.
constexpr double kNegligible = 1e-3;

/// Above a parabola a polynomial must leave a point to spare, or it would swing through any
/// outlier.
LOCBAYES_INLINE int fewest_points(int degree) { return degree <= 2 ? degree + 1 : degree + 2; }

/// The log weight of a tile of degree b is ln evidence / temperature - tile - degree[b], plus the
/// log of the local rate of cuts. The evidence measures each coefficient in its own standard
/// errors.
struct Penalties {
  double temperature;
  double tile;
  std::array<double, kTerms> degree;  // -kNever for a degree that is not allowed
};

/// How a model wants the search to go.
struct SearchPlan {
  double temperature;
  double tile_penalty;
  double degree_penalty;  // before it is fitted to the data
  // The probability that each candidate cut should have, in the early rounds and in the last
  double early_share;
  double last_share;
  double most_share;  // see refine_cuts
  int most_rounds;
  bool needs_pilot;
};

/// A weighted sum for the noise's scale. Each model gives it its own meaning.
struct ScaleSum {
  double value = 0;
  double weight = 0;
};

/// Posterior means of sums over the tiles of a tiling.
struct TileTotals {
  double tiles = 0;
  double terms = 0;
  ScaleSum scale;

  void add(const TileTotals& other, double factor) {
    tiles += factor * other.tiles;
    terms += factor * other.terms;
    scale.value += factor * other.scale.value;
    scale.weight += factor * other.scale.weight;
  }
};

/// The tiles on a stretch, with the degree of each summed out.
class TileFits {
 public:
  explicit TileFits(std::size_t cells) : weight(cells, kNever) {}
  virtual ~TileFits() = default;

  /// At first ln Σ evidence^(1 / temperature) e^-degree[b]. The search turns it into the tile's
  /// probability, and only then makes the calls below.
  TileTable weight;

  /// Of the tiles that start in the cells [first, last).
  virtual TileTotals totals(std::size_t first, std::size_t last) const = 0;
  virtual void spread(Averager& averager) const = 0;
};

class TileModel {
 public:
  virtual ~TileModel() = default;

  virtual SearchPlan plan() const = 0;
  virtual Information information() const = 0;

  /// May be called from several threads at once. A tile of one cell is never ruled out.
  virtual std::unique_ptr<TileFits> fit(const CellRange& stretch, const Penalties& penalties,
                                        bool last_round) const = 0;

  /// Moves the noise's scale toward the one with the most evidence, unless it is given. Returns
  /// whether it moved far enough to need another round.
  virtual bool rescale(const TileTotals& totals) = 0;

  /// Receives the curve of each round, if the plan asks for it.
  virtual void follow(const CubicPath& /*pilot*/, int /*threads*/) {}
};

}  // namespace locbayes::curve
