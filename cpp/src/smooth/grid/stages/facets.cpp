#include "smooth/grid/stages/facets.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "smooth/grid/stages/rough_math.hpp"

namespace locbayes::grid {
namespace {

constexpr int kMostSlopes = 3;

// A symmetric matrix keeps its lower triangle, row by row.
constexpr int pair(int row, int column) { return row * (row + 1) / 2 + column; }
template <int kSlopes>
constexpr int kPairs = pair(kSlopes, 0);

struct Neighbour {
  Offset offset;
  std::array<float, kMostSlopes> way;  // in cells
  std::array<float, kPairs<kMostSlopes>> square;
};

struct FacetPlanes {
  TilePlane weight, guide, tolerance;
  std::array<TilePlane, kMostSlopes> guide_slopes;
  TilePlane value, total;
  std::array<TilePlane, kMostSlopes> slopes;
};

// Sums over a window, of the weights times 1, the way d, d dᵀ, the reading r, and r d
template <int kSlopes>
struct FacetMoments {
  CellRun weight{};
  CellRun reading{};
  std::array<CellRun, kSlopes> way{};
  std::array<CellRun, kSlopes> rise{};
  std::array<CellRun, kPairs<kSlopes>> square{};
};

template <int kSlopes>
LOCBAYES_INLINE void add(const FacetPlanes& planes, Offset begin, const Neighbour neighbour,
                         float slope_penalty, FacetMoments<kSlopes>& sum) {
  const float* guide = &planes.guide[begin];
  const float* tolerance = &planes.tolerance[begin];
  const float* weight = &planes.weight[begin];
  std::array<const float*, kMostSlopes> slope{};
  for (int a = 0; a < kSlopes; ++a) slope[a] = &planes.guide_slopes[a][begin];
#pragma omp simd
  for (Offset i = 0; i < kRun; ++i) {
    const Offset j = i + neighbour.offset;
    const float rise = guide[j] - guide[i];
    float gap = rise;
    float turn = 0;
    for (int a = 0; a < kSlopes; ++a) {
      gap -= (slope[a][i] + slope[a][j]) * (neighbour.way[a] / 2);
      turn += (slope[a][j] - slope[a][i]) * (slope[a][j] - slope[a][i]);
    }
    const float misfit = (gap * gap + slope_penalty * turn) / (tolerance[i] + tolerance[j]);
    const float share = weight[j] * rough_exp2(-misfit);
    const float pull = share * rise;
    sum.weight[i] += share;
    sum.reading[i] += pull;
    for (int a = 0; a < kSlopes; ++a) {
      sum.way[a][i] += share * neighbour.way[a];
      sum.rise[a][i] += pull * neighbour.way[a];
    }
    for (int k = 0; k < kPairs<kSlopes>; ++k) sum.square[k][i] += share * neighbour.square[k];
  }
}

// Eliminates the constant and then each slope in turn.
template <int kSlopes>
LOCBAYES_INLINE void solve(FacetMoments<kSlopes>& sum, float ridge, float power, float cells,
                           Offset begin, FacetPlanes& planes) {
  float* value = &planes.value[begin];
  float* total = &planes.total[begin];
  const float* guide = &planes.guide[begin];
  alignas(64) CellRun inverse;
#pragma omp simd
  for (Offset i = 0; i < kRun; ++i) {
    total[i] =
        rough_exp2(simd::min(power * rough_log2(sum.weight[i] / cells + 1e-30F), 0.0F)) + 1e-7F;
    inverse[i] = 1 / (sum.weight[i] + 1e-30F);
    sum.reading[i] *= inverse[i];
    for (CellRun& way : sum.way) way[i] *= inverse[i];
    value[i] = guide[i] + sum.reading[i];
  }
  const auto centre = [&](CellRun& product, const CellRun& a, const CellRun& b, float added)
                          LOCBAYES_INLINE_LAMBDA {
#pragma omp simd
                            for (Offset i = 0; i < kRun; ++i)
                              product[i] = product[i] * inverse[i] - a[i] * b[i] + added;
                          };
  for (int a = 0; a < kSlopes; ++a) {
    centre(sum.rise[a], sum.way[a], sum.reading, 0);
    for (int b = 0; b <= a; ++b)
      centre(sum.square[pair(a, b)], sum.way[a], sum.way[b], a == b ? ridge : 0);
  }
  for (int a = 0; a < kSlopes; ++a) {
    for (int b = a + 1; b < kSlopes; ++b) {
      const auto eliminate = [&](CellRun& from, const CellRun& pivot) LOCBAYES_INLINE_LAMBDA {
#pragma omp simd
        for (Offset i = 0; i < kRun; ++i) {
          from[i] -= pivot[i] * sum.square[pair(b, a)][i] / sum.square[pair(a, a)][i];
        }
      };
      eliminate(sum.rise[b], sum.rise[a]);
      for (int c = a + 1; c <= b; ++c) eliminate(sum.square[pair(b, c)], sum.square[pair(c, a)]);
    }
  }
  for (int a = kSlopes; a-- > 0;) {
    float* slope = &planes.slopes[a][begin];
#pragma omp simd
    for (Offset i = 0; i < kRun; ++i) {
      slope[i] = sum.rise[a][i] / sum.square[pair(a, a)][i];
      value[i] -= slope[i] * sum.way[a][i];
    }
    for (int b = 0; b < a; ++b) {
#pragma omp simd
      for (Offset i = 0; i < kRun; ++i) sum.rise[b][i] -= sum.square[pair(a, b)][i] * slope[i];
    }
  }
}

template <int kSlopes>
LOCBAYES_INLINE void fit(const std::vector<Neighbour>& window, const FacetPass& pass, Offset first,
                         Offset last, FacetPlanes& planes) {
  for (Offset begin = first; begin < last; begin += kRun) {
    alignas(64) FacetMoments<kSlopes> sum;
    for (const Neighbour& neighbour : window)
      add(planes, begin, neighbour, pass.slope_penalty, sum);
    solve(sum, pass.ridge * pass.spacing * pass.spacing, pass.power, window.size(), begin, planes);
  }
}

LOCBAYES_VECTORISED void fit_planes(std::size_t slopes, const std::vector<Neighbour>& window,
                                    const FacetPass& pass, Offset first, Offset last,
                                    FacetPlanes& planes) {
  if (slopes == 2) return fit<2>(window, pass, first, last, planes);
  if (slopes == 3) return fit<3>(window, pass, first, last, planes);
  fit<0>(window, pass, first, last, planes);
}

// The gentlest of two rises to either side, or 0 if they disagree. So neither an edge nor its
// blurred rim passes for a slope.
LOCBAYES_VECTORISED void guess_slopes(FacetPlanes& planes, std::size_t axis, Offset apart,
                                      float spacing, Offset count) {
  constexpr float kSteepest = 1e30F;
  const float* value = planes.guide.get();
  const float* weight = planes.weight.get();
  float* slope = planes.guide_slopes[axis].get();
#pragma omp simd
  for (Offset i = 2 * apart; i < count - 2 * apart; ++i) {
    float least = kSteepest;
    float most = -kSteepest;
    for (Offset k = -2; k < 2; ++k) {
      const Offset j = i + k * apart;
      const float rise = value[j + apart] - value[j];
      const bool known = simd::min(weight[j], weight[j + apart]) > 0;
      least = simd::min(least, known ? rise : kSteepest);
      most = simd::max(most, known ? rise : -kSteepest);
    }
    slope[i] = least <= most ? simd::clamp(0.0F, least, most) / spacing : 0;
  }
}

std::vector<Neighbour> window_of(const std::vector<MultiIndex>& ways, Offset spacing,
                                 const MultiIndex& steps) {
  std::vector<Neighbour> window;
  for (const MultiIndex& way : ways) {
    Neighbour neighbour{dot(way, steps) * spacing, {}, {}};
    for (int axis = 0; axis < std::min<int>(way.size(), kMostSlopes); ++axis) {
      neighbour.way[axis] = way[axis] * spacing;
      for (int other = 0; other <= axis; ++other) {
        neighbour.square[pair(axis, other)] = neighbour.way[axis] * neighbour.way[other];
      }
    }
    window.push_back(neighbour);
  }
  return window;
}

}  // namespace

Facets smooth_facets(const Facets& facets, const Field& tolerance, const FacetPass& pass,
                     Workspace& workspace) {
  const std::size_t axes = workspace.shape().size();
  const std::size_t slopes = facets.slopes.size();
  Facets result{workspace.field(), {}, workspace.field()};
  for (std::size_t axis = 0; axis < slopes; ++axis) result.slopes.push_back(workspace.field());
  const std::vector<MultiIndex> ways = ways_within(pass.radius, axes);
  const bool guesses = slopes > 0 && facets.slopes[0].empty();
  const MultiIndex margin(axes,
                          (static_cast<Offset>(pass.radius) + (guesses ? 2 : 0)) * pass.spacing);
  workspace.for_tiles(margin, axes == 2 ? 40'000 : 120'000, [&](const CacheTile& tile) {
    FacetPlanes planes{tile.load(facets.weight, 0),
                       tile.load(facets.value, 0),
                       tile.load(tolerance, 1),
                       {},
                       tile.plane(),
                       tile.plane(),
                       {}};
    for (std::size_t axis = 0; axis < slopes; ++axis) {
      const Field& slope = facets.slopes[axis];
      planes.guide_slopes[axis] = slope.empty() ? tile.filled(0) : tile.load(slope, 0);
      if (slope.empty())
        guess_slopes(planes, axis, tile.steps()[axis] * pass.spacing, pass.spacing, tile.size());
      planes.slopes[axis] = tile.plane();
    }
    fit_planes(slopes, window_of(ways, pass.spacing, tile.steps()), pass, tile.begin(), tile.end(),
               planes);
    tile.store(planes.value, result.value);
    tile.store(planes.total, result.weight);
    for (std::size_t axis = 0; axis < slopes; ++axis)
      tile.store(planes.slopes[axis], result.slopes[axis]);
  });
  return result;
}

}  // namespace locbayes::grid
