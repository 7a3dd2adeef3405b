#include "smooth/grid/survey/patch.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "smooth/grid/stages/wiener.hpp"
#include "support/quantile.hpp"

namespace locbayes::grid {
namespace {

// The least-squares plane through the cells that are not outliers
void fit_plane(SurveyPatch& patch) {
  // Sums of w, w u, w v, w u², w u v, w v², w y, w u y and w v y
  std::array<double, 9> sum{};
  Offset kept = 0;
  while (kept + 1 < patch.cells() && (patch.root[kept] == 0 || patch.outlier[kept])) ++kept;
  const double base = patch.y[kept];
  patch.count = 0;
  for (Offset row = 0, i = 0; row < patch.rows; ++row) {
    for (Offset column = 0; column < patch.columns; ++column, ++i) {
      if (patch.root[i] == 0 || patch.outlier[i]) continue;
      const double u = row;
      const double v = column;
      const double y = patch.y[i] - base;
      const std::array<double, 9> terms{1, u, v, u * u, u * v, v * v, y, u * y, v * y};
      for (std::size_t k = 0; k < sum.size(); ++k)
        sum[k] += patch.root[i] * patch.root[i] * terms[k];
      ++patch.count;
    }
  }
  if (patch.count == 0) return;
  const double total = sum[0];
  for (double& value : sum) value /= total;
  const double uu = sum[3] - sum[1] * sum[1] + 1e-14;
  const double uv = sum[4] - sum[1] * sum[2];
  const double vv = sum[5] - sum[2] * sum[2] + 1e-14;
  const double uy = sum[7] - sum[1] * sum[6];
  const double vy = sum[8] - sum[2] * sum[6];
  const double across = (vy - uv / uu * uy) / std::max(vv - uv / uu * uv, 1e-9);
  const double down = (uy - uv * across) / uu;
  patch.level = base + sum[6];
  for (Offset row = 0, i = 0; row < patch.rows; ++row) {
    for (Offset column = 0; column < patch.columns; ++column, ++i) {
      const double plane = sum[6] + down * (row - sum[1]) + across * (column - sum[2]);
      patch.residual[i] = patch.root[i] * (patch.y[i] - base - plane);
    }
  }
}

// Returns whether it changed any mark.
bool mark_outliers(SurveyPatch& patch, double cut, double step) {
  constexpr double kNormalQuantile = 1.036;  // of |z| at 0.7
  PatchValues deviations;
  std::size_t count = 0;
  for (Offset i = 0; i < patch.cells(); ++i) {
    if (patch.root[i] > 0) deviations[count++] = std::abs(patch.residual[i]);
  }
  const double quantile = select_quantile({deviations.data(), count}, 0.7);
  const double limit = cut * std::max(quantile / kNormalQuantile, step / 2);
  bool changed = false;
  for (Offset i = 0; i < patch.cells(); ++i) {
    const bool outlier = limit > 0 && std::abs(patch.residual[i]) > limit;
    changed = changed || outlier != patch.outlier[i];
    patch.outlier[i] = outlier;
  }
  return changed;
}

// In a small patch a wild reading tilts the plane so far that it would not stand out from it.
void mark_wild_readings(SurveyPatch& patch, double step) {
  constexpr double kWild = 100;
  PatchValues seen;
  std::size_t count = 0;
  for (Offset i = 0; i < patch.cells(); ++i) {
    if (patch.root[i] > 0) seen[count++] = patch.y[i];
  }
  if (count == 0) return;
  const double middle = select_quantile({seen.data(), count}, 0.5);
  for (Offset i = 0; i < patch.cells(); ++i)
    patch.residual[i] = patch.root[i] * (patch.y[i] - middle);
  mark_outliers(patch, kWild, step);
}

void find_grain(SurveyPatch& patch, const PatchValues& kept) {
  // The sum of four squared standard normals exceeds this once in 200 times.
  constexpr double kByChance = 15;
  constexpr std::array<std::array<Offset, 2>, 4> kWays{{{0, 1}, {1, 0}, {1, 1}, {1, -1}}};
  const double total =
      std::inner_product(kept.data(), kept.data() + patch.cells(), kept.data(), 0.0);
  double evidence = 0;
  for (std::size_t k = 0; k < kWays.size(); ++k) {
    const auto [down, across] = kWays[k];
    double sum = 0;
    for (Offset row = 0; row + down < patch.rows; ++row) {
      for (Offset column = across < 0 ? 1 : 0; column < patch.columns - (across > 0 ? 1 : 0);
           ++column) {
        const Offset i = row * patch.columns + column;
        sum += kept[i] * kept[i + down * patch.columns + across];
      }
    }
    // Taking out the plane leaves white noise with a correlation of about -2 / count.
    patch.likeness[k] = total > 0 ? sum / total + 2.0 / patch.count : 0;
    evidence += (patch.count + 2 * kPatchSide) * patch.likeness[k] * patch.likeness[k];
  }
  patch.has_grain = patch.count > 3 * kPatchSide && evidence > kByChance;
}

// The transform along the rows of a patch, written transposed
PatchValues transform_rows(const PatchValues& values, Offset rows, Offset columns) {
  static const auto kBases = [] {
    std::array<std::vector<float>, kPatchSide + 1> bases;
    for (Offset side = 1; side <= kPatchSide; ++side) bases[side] = cosines(side);
    return bases;
  }();
  PatchValues result;
  for (Offset row = 0; row < rows; ++row) {
    for (Offset k = 0; k < columns; ++k) {
      const double* first = &values[row * columns];
      result[k * rows + row] =
          std::inner_product(first, first + columns, &kBases[columns][k * columns], 0.0);
    }
  }
  return result;
}

void measure_bands(SurveyPatch& patch) {
  struct FrequencyBand {
    double sum = 0;
    double terms = 0;

    void add(double square) {
      sum += square;
      terms += 1;
    }
  } middle, high, corner;
  const double factor = (patch.cells() - 3.0) / (patch.count - 3.0);
  double square = 0;
  for (Offset row = 0, i = 0; row < patch.rows; ++row) {
    for (Offset column = 0; column < patch.columns; ++column, ++i) {
      // In units of the highest frequency along one axis
      const double frequency =
          static_cast<double>(row * patch.columns + column * patch.rows) / patch.cells();
      if (row + column < 2 || frequency < 0.3) continue;
      square = factor * patch.coefficients[i] * patch.coefficients[i];
      (frequency > 0.8 && row > 0 && column > 0 ? high : middle).add(square);
      if (row + column + 4 >= patch.rows + patch.columns) corner.add(square);
    }
  }
  patch.high = high.sum / high.terms;
  patch.middle = middle.terms > 0 ? middle.sum / middle.terms : patch.high;
  patch.both = (middle.sum + high.sum) / (middle.terms + high.terms);
  patch.corner = corner.sum / corner.terms;
  patch.finest = square;
}

}  // namespace

void SurveyPatch::analyse(double cut, double step) {
  outlier.fill(false);
  mark_wild_readings(*this, step);
  fit_plane(*this);
  // Outliers pull the plane, so the first to go may hide others.
  for (int round = 0; round < 3 && count > 0 && mark_outliers(*this, cut, step); ++round)
    fit_plane(*this);
  if (!is_usable()) return;

  std::ptrdiff_t joined = 0;
  for (Offset i = 0; i < cells(); ++i) joined += outlier[i] && outliers_beside(i) > 0 ? 1 : 0;
  has_edge = joined >= 2 && 4 * joined > 3 * std::count(outlier.begin(), outlier.end(), true);

  double weights = 0;
  double squares = 0;
  for (Offset i = 0; i < cells(); ++i) {
    weights += root[i] * root[i];
    squares += root[i] * root[i] * root[i] * root[i];
  }
  fill = weights * weights / squares / cells();

  PatchValues kept;
  for (Offset i = 0; i < cells(); ++i) kept[i] = outlier[i] ? 0 : residual[i];
  find_grain(*this, kept);
  coefficients = transform_rows(transform_rows(kept, rows, columns), columns, rows);
  measure_bands(*this);
}

bool SurveyPatch::varies() const {
  const auto seen = std::max_element(root.begin(), root.end()) - root.begin();
  for (Offset i = 0; i < cells(); ++i) {
    if (root[i] > 0 && given[i] != given[seen]) return true;
  }
  return false;
}

int SurveyPatch::outliers_beside(Offset i) const {
  const Region around = Region{{i / columns, i % columns}, {1, 1}}.widened({1, 1}, {rows, columns});
  int outliers = 0;
  around.for_rows([&](const MultiIndex& cell) {
    const Offset first = cell[0] * columns + cell[1];
    for (Offset j = first; j < first + around.size[1]; ++j) {
      outliers += j != i && outlier[j] && residual[j] * residual[i] > 0 ? 1 : 0;
    }
  });
  return outliers;
}

}  // namespace locbayes::grid
