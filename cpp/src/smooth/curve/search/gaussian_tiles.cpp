#include "smooth/curve/search/gaussian_tiles.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "smooth/curve/tiles/least_squares.hpp"
#include "smooth/curve/tuning.hpp"

namespace locbayes::curve {
namespace {

constexpr std::size_t kLanes = 16;  // tiles that start at consecutive cuts and grow together

// One tile in each lane.
struct alignas(64) TileLanes {
  double alpha[kTerms][kLanes];
  double beta[kTerms][kLanes];
  double inverse_norm[kTerms][kLanes];
  double coefficient[kTerms][kLanes];
  double share[kTerms][kLanes];  // the probability of each degree
  double log_weight[kLanes];
  double terms[kLanes];
  double squares[kLanes];
};

struct TileScoring {
  double factor;    // 1 / (2 variance temperature)
  double rounding;  // the share of Σ w v² that counts as misfit
  std::array<double, kTerms> degree_penalty;
};

// A tile through an enormous reading would hand its rounding errors to the neighbours. That matters
// only where the noise is more than rounding itself.
double rounding_share(const GaussianScale& scale) {
  return scale.variance > 1e6 * scale.least_variance ? 1e-28 : 0;
}

// Adds a cell to the tile in each lane, and fits it. Each loop is short enough for the registers.
LOCBAYES_VECTORISED void grow(const double* cells, std::size_t stride, const double* starts,
                              const double* ends, const TileScoring& scoring, double* tiles,
                              TileLanes& row) {
  LOCBAYES_INDEPENDENT
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    TileMoments moments = TileMoments::load(tiles + lane, kLanes);
    moments.append(TileMoments::load(cells + lane, stride));
    moments.store(tiles + lane, kLanes);
  }
  double squares[kTerms][kLanes];
  double most[kLanes];
  LOCBAYES_INDEPENDENT
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    const TileMoments moments = TileMoments::load(tiles + lane, kLanes);
    const LeastSquares fit(moments);
    const double rounded = scoring.rounding * moments.yy;
    most[lane] = kNever;
    LOCBAYES_UNROLL
    for (int k = 0; k < kTerms; ++k) {
      row.alpha[k][lane] = fit.alpha[k];
      row.beta[k][lane] = fit.beta[k];
      row.inverse_norm[k][lane] = fit.inverse_norm[k];
      row.coefficient[k][lane] = fit.coefficient[k];
      squares[k][lane] = fit.squares[k];
      const double spare_points = ends[lane] - starts[lane] - (fewest_points(k) - 1);
      row.share[k][lane] = (1 - simd::step(simd::min(fit.inverse_norm[k], spare_points))) * kNever -
                           scoring.factor * (fit.squares[k] + rounded) - scoring.degree_penalty[k];
      most[lane] = simd::max(most[lane], row.share[k][lane]);
    }
  }
  for (int k = 0; k < kTerms; ++k) {
#pragma omp simd
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      const double below = row.share[k][lane] - most[lane];
      row.share[k][lane] = simd::step(below + 30) * simd::exp(simd::max(below, -30.0));
    }
  }
  LOCBAYES_INDEPENDENT
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    double total = 0;
    LOCBAYES_UNROLL
    for (int k = 0; k < kTerms; ++k) total += row.share[k][lane];
    const double inverse_total = 1 / total;
    row.log_weight[lane] = most[lane] + simd::log(total);
    row.terms[lane] = row.squares[lane] = 0;
    LOCBAYES_UNROLL
    for (int k = 0; k < kTerms; ++k) {
      row.share[k][lane] *= inverse_total;
      row.terms[lane] += row.share[k][lane] * (k + 1);
      row.squares[lane] += row.share[k][lane] * squares[k][lane];
    }
  }
}

// The mean and variance of a mixture over the degree b of N(Σ cₖπₖ, σ² Σ πₖ² / ‖πₖ‖²), k ≤ b
LOCBAYES_VECTORISED void evaluate(const TileLanes& row, std::size_t lane, double origin,
                                  double level, double noise, const double* places,
                                  std::size_t count, double* mean, double* variance) {
  LOCBAYES_INDEPENDENT
  for (std::size_t i = 0; i < whole_vectors(count); ++i) {
    Recurrence pi(places[i] - origin);
    double fit[kTerms];
    double value = 0;
    double leverage = 0;
    double average = 0;
    double spread = 0;
    LOCBAYES_UNROLL
    for (int k = 0; k < kTerms; ++k) {
      fit[k] = value += row.coefficient[k][lane] * pi.value;
      leverage += row.inverse_norm[k][lane] * pi.value * pi.value;
      average += row.share[k][lane] * value;
      spread += row.share[k][lane] * noise * leverage;
      pi.advance(row.alpha[k][lane], row.beta[k][lane]);
    }
    LOCBAYES_UNROLL
    for (int k = 0; k < kTerms; ++k) {
      spread += row.share[k][lane] * (fit[k] - average) * (fit[k] - average);
    }
    mean[i] = level + average;
    variance[i] = spread;
  }
}

class GaussianTileFits final : public TileFits {
 public:
  GaussianTileFits(Span<const std::size_t> cuts, std::vector<TileMoments> moments,
                   const Penalties& penalties, const GaussianScale& scale)
      : TileFits(moments.size()),
        moments_(std::move(moments)),
        terms_(cells(), 0),
        squares_(cells(), 0),
        stride_(moments_.size() + kLanes + kReach),
        cuts_(cuts.begin(), cuts.end()),
        table_(TileMoments::kFields * stride_),
        scoring_{1 / (2 * scale.variance * penalties.temperature), rounding_share(scale),
                 penalties.degree},
        variance_(scale.variance) {
    for (std::size_t cell = 0; cell < moments_.size(); ++cell) {
      moments_[cell].store(&table_[cell], stride_);
    }
    cuts_.resize(stride_);
    // A tile that loses badly to its two halves cannot win by growing, once it has the points for
    // every degree.
    const double margin = penalties.tile + 5;
    for (std::size_t batch = (cells() - 1) / kLanes + 1; batch-- > 0;) {
      std::array<bool, kLanes> lost{};
      grow_batch(batch * kLanes,
                 [&](std::size_t first, std::size_t extra, const TileLanes& row, std::size_t lane) {
                   if (lost[lane]) return false;
                   weight(first, extra) = row.log_weight[lane];
                   terms_(first, extra) = row.terms[lane];
                   squares_(first, extra) = row.squares[lane];
                   if (extra == 0 || cuts[first + extra + 1] - cuts[first] <= kTerms) return true;
                   const std::size_t half = (extra + 1) / 2;
                   const double second = weight(first + half, extra - half);
                   lost[lane] = second == kNever ||
                                weight(first, extra) < weight(first, half - 1) + second - margin;
                   return !lost[lane];
                 });
    }
  }

  // The sum is of the residual squares.
  TileTotals totals(std::size_t first, std::size_t last) const override {
    TileTotals sum;
    for (std::size_t cell = first; cell < last; ++cell) {
      for (std::size_t extra = 0; extra < kReach; ++extra) {
        sum.add({1, terms_(cell, extra), {squares_(cell, extra), 0}}, weight(cell, extra));
      }
    }
    return sum;
  }

  void spread(Averager& averager) const override {
    std::vector<std::size_t> reach(cells(), kReach);
    for (std::size_t first = 0; first < cells(); ++first) {
      while (reach[first] > 0 && weight(first, reach[first] - 1) < kNegligible) --reach[first];
    }
    const auto add = [&](std::size_t first, std::size_t extra, const TileLanes& row,
                         std::size_t lane) {
      if (weight(first, extra) >= kNegligible) {
        averager.add(first, first + extra + 1, weight(first, extra), row.terms[lane],
                     [&](Values x, double* f, double* variance) {
                       evaluate(row, lane, moments_[first].origin, moments_[first].level, variance_,
                                x.data(), x.size(), f, variance);
                     });
      }
      return extra + 1 < reach[first];
    };
    for (std::size_t batch = 0; batch < cells(); batch += kLanes) grow_batch(batch, add);
  }

 private:
  std::size_t cells() const { return moments_.size(); }

  // Grows the tiles that start at `batch` and the cuts after it, until `visit` wants none longer.
  template <class Visit>
  void grow_batch(std::size_t batch, Visit visit) const {
    alignas(64) double tiles[TileMoments::kFields * kLanes] = {};
    for (std::size_t first = batch; first < std::min(batch + kLanes, cells()); ++first) {
      TileMoments{{}, {}, 0, moments_[first].origin, moments_[first].level}.store(
          tiles + (first - batch), kLanes);
    }
    TileLanes row;
    bool wanted = true;
    for (std::size_t extra = 0; wanted && extra < std::min(kReach, cells() - batch); ++extra) {
      grow(&table_[batch + extra], stride_, &cuts_[batch], &cuts_[batch + extra + 1], scoring_,
           tiles, row);
      wanted = false;
      for (std::size_t lane = 0; lane < std::min(kLanes, cells() - batch - extra); ++lane) {
        wanted = visit(batch + lane, extra, row, lane) || wanted;
      }
    }
  }

  std::vector<TileMoments> moments_;
  TileTable terms_;
  TileTable squares_;
  std::size_t stride_;
  std::vector<double> cuts_;
  std::vector<double> table_;  // the moments again, a column for each cell
  TileScoring scoring_;
  double variance_;
};

}  // namespace

SearchPlan GaussianTiles::plan() const {
  return {tuning::kTemperature,
          tuning::kTilePenalty,
          tuning::kDegreePenalty,
          /*early_share=*/rough_ ? 0.28 : 0.16,
          /*last_share=*/rough_ ? 0.28 : 0.14,
          /*most_share=*/1,
          /*most_rounds=*/40,
          /*needs_pilot=*/false};
}

// Few readings leave the noise's scale uncertain too. On two to four, a normal band must grow about
// as Student's t does.
Information GaussianTiles::information() const {
  const double freedom = std::max(scale_.readings - 1, 1.0);
  const double student =
      scale_.given ? 0 : tuning::kStudentInflation / std::pow(freedom, tuning::kStudentDecay);
  const double small_sample = tuning::kSmallSample / (scale_.readings + tuning::kSmallSample);
  return {1 / scale_.variance, 0, tuning::kVarianceLeft + small_sample + student, 1};
}

std::unique_ptr<TileFits> GaussianTiles::fit(const CellRange& stretch, const Penalties& penalties,
                                             bool /*last_round*/) const {
  return std::make_unique<GaussianTileFits>(stretch.cuts, series_.cell_moments(stretch.cuts),
                                            penalties, scale_);
}

// Each cut has also used a degree of freedom.
bool GaussianTiles::rescale(const TileTotals& totals) {
  const double freedom = scale_.readings - totals.terms - (totals.tiles - 1);
  if (freedom < 0.5) return false;
  residual_variance_ =
      std::max((totals.scale.value + scale_.tied_squares) / freedom, scale_.least_variance);
  if (scale_.given) return false;
  const double before = std::exchange(scale_.variance, residual_variance_);
  return std::abs(scale_.variance / before - 1) > 0.1;
}

}  // namespace locbayes::curve
