// The numerical kernels of Tilings behind a C interface, for test_tilings_kernels.py.
#include <algorithm>
#include <vector>

#include "smooth/curve/edge/propagation.hpp"
#include "smooth/curve/path/spline.hpp"
#include "smooth/curve/tiles/least_squares.hpp"
#include "smooth/curve/tiles/tile_table.hpp"

using namespace locbayes::curve;

extern "C" {

// Merges the cells, and writes the residual squares and then the fit at `at`, for each degree.
void least_squares(const double* x, const double* y, const double* weight, const std::size_t* cuts,
                   std::size_t cells, double at, double* out) {
  const std::size_t size = cuts[cells];
  const auto parts =
      SummedSeries({{x, size}, {y, size}, {weight, size}}, 1).cell_moments({cuts, cells + 1});
  TileMoments whole = parts[0];
  for (std::size_t cell = 1; cell < cells; ++cell) whole.append(parts[cell]);
  const LeastSquares fit(whole);
  Recurrence pi(at - whole.origin);
  double value = whole.level;
  for (int k = 0; k < kTerms; ++k) {
    out[k] = fit.squares[k];
    out[kTerms + k] = value += fit.coefficient[k] * pi.value;
    pi.advance(fit.alpha[k], fit.beta[k]);
  }
}

// `tiles` is square, with the tile on the cells from a to b at (a, b).
void sum_tilings(double* tiles, std::size_t cells, double* cut) {
  TileTable table(cells, kNever);
  for (std::size_t a = 0; a < cells; ++a) {
    for (std::size_t b = a; b < cells; ++b) table(a, b - a) = tiles[a * cells + b];
  }
  const std::vector<double> probability = sum_over_tilings(table);
  std::copy(probability.begin(), probability.end(), cut);
  for (std::size_t a = 0; a < cells; ++a) {
    for (std::size_t b = a; b < cells; ++b) tiles[a * cells + b] = table(a, b - a);
  }
}

void spline(const SplineNode* nodes, std::size_t count, Jet* jets, double* variance) {
  fit_spline(nodes, count, jets, variance);
}

// A row is a normal of two terms and a bound. Writes the mean, the covariance and the log integral.
void posterior(const double* rows, std::size_t count, const double* slope, double prior_precision,
               double* out) {
  std::vector<Constraints> constraints(count);
  PosteriorBatch posteriors{};
  posteriors.groups = 1;
  for (std::size_t lane = 0; lane < kGroup; ++lane) {
    posteriors.prior_precision[lane] = prior_precision;
    posteriors.blur[lane] = 1e-4;
    for (int k = 0; k < 2; ++k) posteriors.slope[k][lane] = slope[k];
    for (std::size_t i = 0; i < count; ++i) {
      for (int k = 0; k < 2; ++k) constraints[i].normal[k][lane] = rows[3 * i + k];
      constraints[i].bound[lane] = rows[3 * i + 2];
    }
  }
  propagate(2, constraints, 10, posteriors);
  for (int k = 0; k < 2; ++k) out[k] = posteriors.mean[k][0];
  for (int k = 0; k < 3; ++k) out[2 + k] = posteriors.covariance[k][0];
  out[5] = posteriors.log_integral[0];
}
}
