#pragma once

#include "smooth/curve/edge/limits.hpp"
#include "smooth/curve/search/tile_model.hpp"
#include "support/buffer.hpp"

namespace locbayes::curve {

/// Tiles under noise with a sharp edge, fitted by expectation propagation. The series holds
/// readings of f plus centred noise.
class BoundedTiles final : public TileModel {
 public:
  /// `pilot` is a first fit, and `variance` that of the series' noise about it.
  BoundedTiles(const DistinctRows& series, EdgeLimits limits, const CubicPath& pilot,
               double variance, int threads);

  SearchPlan plan() const override;
  Information information() const override;
  std::unique_ptr<TileFits> fit(const CellRange& stretch, const Penalties& penalties,
                                bool last_round) const override;
  bool rescale(const TileTotals& totals) override;
  void follow(const CubicPath& pilot, int threads) override;

  double scale() const { return limits_.scale; }
  /// The variance of f that remains if the stated scale is right, and the fitted one too narrow.
  double unused_variance() const;

 private:
  void set_scale(double scale);

  SummedSeries series_;
  EdgeLimits limits_;
  double variance_;
  Buffer<double> pilot_;
};

}  // namespace locbayes::curve
