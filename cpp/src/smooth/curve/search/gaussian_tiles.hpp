#pragma once

#include <utility>

#include "smooth/curve/search/tile_model.hpp"

namespace locbayes::curve {

struct GaussianScale {
  double variance;
  bool given;
  double tied_squares;    // Σ w (y - mean)² within the ties that the series has merged
  double least_variance;  // that of rounding
  double readings;        // before they were merged
};

/// Tiles under Gaussian noise, fitted in closed form from the moments of their cells.
class GaussianTiles final : public TileModel {
 public:
  /// A `rough` fit serves as a pilot, and takes about half the time.
  GaussianTiles(SummedSeries series, const GaussianScale& scale, bool rough)
      : series_(std::move(series)),
        scale_(scale),
        residual_variance_(scale.variance),
        rough_(rough) {}

  SearchPlan plan() const override;
  Information information() const override;
  std::unique_ptr<TileFits> fit(const CellRange& stretch, const Penalties& penalties,
                                bool last_round) const override;
  bool rescale(const TileTotals& totals) override;

  bool noiseless() const { return !scale_.given && scale_.variance <= 4 * scale_.least_variance; }
  double variance() const { return scale_.variance; }
  /// What the fit leaves, whether or not the variance is given.
  double residual_variance() const { return residual_variance_; }

 private:
  SummedSeries series_;
  GaussianScale scale_;
  double residual_variance_;
  bool rough_;
};

}  // namespace locbayes::curve
