#include "smooth/curve/tiles/tile_table.hpp"

#include "support/simd.hpp"

namespace locbayes::curve {
namespace {

// rest[a] = ln Σ_b weight(a, b) exp rest[b]. Each row becomes P(the tile ends at b | it starts at
// a).
LOCBAYES_VECTORISED void backward(double* tiles, std::size_t cells, double* rest) {
  for (std::size_t first = cells; first-- > 0;) {
    double* row = tiles + first * kReach;
    double most = kNever;
#pragma omp simd reduction(max : most)
    for (std::size_t extra = 0; extra < kReach; ++extra) {
      row[extra] += rest[first + 1 + extra];
      most = simd::max(most, row[extra]);
    }
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (std::size_t extra = 0; extra < kReach; ++extra) {
      // The cutoff keeps subnormal numbers, which are slow, out of the forward pass.
      row[extra] = row[extra] - most > -60 ? simd::exp(row[extra] - most) : 0.0;
      total += row[extra];
    }
    const double share = 1 / total;
    for (std::size_t extra = 0; extra < kReach; ++extra) row[extra] *= share;
    rest[first] = most + simd::log(total);
  }
}

LOCBAYES_VECTORISED void forward(double* tiles, std::size_t cells, double* cut) {
  for (std::size_t first = 0; first < cells; ++first) {
    const double reached = cut[first] > 1e-30 ? cut[first] : 0.0;
#pragma omp simd
    for (std::size_t extra = 0; extra < kReach; ++extra) {
      tiles[first * kReach + extra] *= reached;
      cut[first + 1 + extra] += tiles[first * kReach + extra];
    }
  }
}

}  // namespace

std::vector<double> sum_over_tilings(TileTable& tiles) {
  const std::size_t cells = tiles.cells();
  std::vector<double> rest(cells + kReach, kNever);
  rest[cells] = 0;
  backward(&tiles(0, 0), cells, rest.data());
  std::vector<double> cut(cells + kReach, 0.0);
  cut[0] = 1;
  forward(&tiles(0, 0), cells, cut.data());
  cut.resize(cells + 1);
  return cut;
}

}  // namespace locbayes::curve
