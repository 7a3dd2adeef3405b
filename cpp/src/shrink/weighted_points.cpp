#include "shrink/weighted_points.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>

#include "shrink/two_points.hpp"
#include "support/parallel.hpp"
#include "support/simd.hpp"

namespace locbayes::shrinkage {
namespace {

// How finely the plane of (x, variance) is cut: 2^bits cells to each doubling of the variance, and
// of the distance from the centre once that passes 2^bits cells of the finest width.
struct Fineness {
  int x_bits;
  int variance_bits;
  double cells_per_error = 4.0 / 3;
};

// The sums that give a column's line against x, within one cell.
struct CellLine {
  double sum = 0, product = 0;  // Σ value and Σ value · (x - origin)

  void add(double value, double gap) { sum += value, product += value * gap; }
};

// A key holds the kind, the band of the variance, and the place along x.
constexpr unsigned kKindShift = 56;

struct SummaryCell {
  std::uint64_t key = 0;
  TwoPoints x;
  CellLine variance;
  std::array<CellLine, 2> carried;
};

// The leading bits of a double are a logarithm, so they serve as cell numbers.
LOCBAYES_VECTORISED void find_keys(const double* x, const double* se, std::size_t count,
                                   Fineness fineness, std::uint64_t* keys) {
  // Round ratios of errors would otherwise lie on a border, where rounding picks the side.
  constexpr double kOffBorder = 1.0471975511965976;
  const unsigned variance_shift = 52 - fineness.variance_bits;
  const unsigned x_shift = 52 - fineness.x_bits;
  const double linear = std::ldexp(1.0, fineness.x_bits);
  const std::uint64_t first = simd::bit_cast<std::uint64_t>(linear) >> x_shift;
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) {
    const auto band = simd::bit_cast<std::uint64_t>(se[i] * se[i] * kOffBorder) >> variance_shift;
    const double floor = simd::bit_cast<double>(band << variance_shift) * kOffBorder;
    const double steps = std::abs(x[i]) * fineness.cells_per_error / std::sqrt(floor) + 0.5;
    const auto place = (simd::bit_cast<std::uint64_t>(steps + linear) >> x_shift) - first;
    keys[i] = (band << 32U) + (std::uint64_t{1} << 31U) + (x[i] < 0 ? -place : place);
  }
}

// Empty if the rows fill more than `most` cells.
std::optional<std::vector<SummaryCell>> fill_cells(Values x, Values se, const Carried& carried,
                                                   Fineness fineness, std::size_t most) {
  constexpr unsigned kTableBits = 14;
  constexpr std::size_t kBlock = 512;
  // Open addressing: std::unordered_map would take as long as the rest of the fit.
  std::vector<std::uint16_t> table(std::size_t{1} << kTableBits);
  std::vector<SummaryCell> cells;
  std::array<std::uint64_t, kBlock> keys{};
  for (std::size_t first = 0; first < x.size(); first += kBlock) {
    const std::size_t count = std::min(kBlock, x.size() - first);
    checkpoint();
    find_keys(&x[first], &se[first], count, fineness, keys.data());
    for (std::size_t i = 0; i < count; ++i) {
      if (!carried.kind.empty()) keys[i] += std::uint64_t{carried.kind[first + i]} << kKindShift;
      std::size_t slot = (keys[i] * 0x9e3779b97f4a7c15) >> (64 - kTableBits);
      while (table[slot] != 0 && cells[table[slot] - 1].key != keys[i]) {
        slot = (slot + 1) % (std::size_t{1} << kTableBits);
      }
      if (table[slot] == 0) {
        if (cells.size() == most) return std::nullopt;
        cells.emplace_back().key = keys[i];
        table[slot] = static_cast<std::uint16_t>(cells.size());
      }
      SummaryCell& cell = cells[table[slot] - 1];
      const std::size_t row = first + i;
      cell.x.add(x[row]);
      const double gap = x[row] - cell.x.origin;
      cell.variance.add(se[row] * se[row], gap);
      for (std::size_t c = 0; c < carried.columns.size(); ++c) {
        if (!carried.columns[c].empty()) cell.carried[c].add(carried.columns[c][row], gap);
      }
    }
  }
  return cells;
}

// The variances of a cell's two points follow its trend, as do the other columns.
void add_points(const SummaryCell& cell, std::vector<SummaryPoint>& points) {
  const double rows = cell.x.weight, spread = cell.x.variance(), v = cell.variance.sum / rows;
  const double least = 1e-10 * v;
  const auto value = [&](const CellLine& line, double step) {
    const double mean = line.sum / rows;
    return mean +
           (spread > least ? (line.product / rows - cell.x.shift() * mean) / spread * step : 0);
  };
  // Without this, a prior could gain by putting an atom on a point that is no real row.
  const double blur = rows > 2 && spread > v / 2 ? std::sqrt(spread) : 0;
  cell.x.each(least, [&](double step, double count) {
    points.push_back({cell.x.origin + cell.x.shift() + step,
                      std::max(value(cell.variance, step), v / 2) + blur * blur,
                      count,
                      blur,
                      {value(cell.carried[0], step), value(cell.carried[1], step)},
                      static_cast<unsigned>(cell.key >> kKindShift)});
  });
}

// Halfway between two values where the probability falls between them, as a mirror image would.
double sorted_quantile(Values sorted, Values count, double rank) {
  double below = 0;
  for (std::size_t i = 0; i + 1 < sorted.size(); ++i) {
    below += count[i];
    if (std::abs(below - rank) < 1e-6) return (sorted[i] + sorted[i + 1]) / 2;
    if (below > rank) return sorted[i];
  }
  return sorted.back();
}

template <class Measure>
double quantile_of(const WeightedPoints& sample, double probability, const Measure& measure) {
  std::vector<std::pair<double, double>> pairs;
  pairs.reserve(sample.size());
  for (std::size_t i = 0; i < sample.size(); ++i) pairs.emplace_back(measure(i), sample.count[i]);
  std::sort(pairs.begin(), pairs.end());
  std::vector<double> sorted, count;
  for (const auto& [value, weight] : pairs) sorted.push_back(value), count.push_back(weight);
  return sorted_quantile(sorted, count, probability * sample.rows);
}

}  // namespace

double WeightedPoints::quantile(double probability) const {
  return sorted_quantile(x, count, probability * rows);
}

double WeightedPoints::information(double mean, double sd) const {
  double sum = 0;
  for (std::size_t i = 0; i < size(); ++i) sum += count[i] / total_variance(i, mean, sd);
  return sum;
}

double WeightedPoints::reach(double centre, double errors) const {
  double farthest = 0;
  for (std::size_t i = 0; i < size(); ++i) {
    // A vague row says nothing about how far the prior reaches, however far off it lies.
    const double se = std::sqrt(variance[i]);
    const double distance = std::abs(x[i] - centre);
    if (se < 4 * resolution || distance > 2 * se) {
      farthest = std::max(farthest, distance + errors * se);
    }
  }
  return std::max(farthest, resolution);
}

double WeightedPoints::robust_sd() const {
  constexpr double kNormalQuartile = 0.6744897501960817;
  return quantile_of(*this, 0.5, [&](std::size_t i) { return std::abs(x[i]); }) / kNormalQuartile;
}

WeightedPoints make_sample(ErrorLaw law, std::vector<WeightedPoint> points) {
  std::sort(points.begin(), points.end(), [](const WeightedPoint& a, const WeightedPoint& b) {
    return std::tie(a.x, a.variance) < std::tie(b.x, b.variance);
  });
  WeightedPoints sample(law);
  for (const WeightedPoint& point : points) {
    sample.push_back(point);
    sample.count.push_back(point.count);
    sample.blur.push_back(point.blur);
    sample.rows += point.count;
  }
  sample.finish();
  sample.rows = std::round(sample.rows);
  sample.resolution =
      std::sqrt(quantile_of(sample, 0.1, [&](std::size_t i) { return sample.variance[i]; }));
  return sample;
}

Measurements NoisyRows::slice(std::size_t first, std::size_t count) const {
  Measurements part(law());
  for (std::size_t i = first; i < first + count; ++i) part.push_back(row(i));
  part.finish();
  return part;
}

WeightedPoints summarise(const NoisyRows& rows, bool fine) {
  std::vector<WeightedPoint> points;
  for (const SummaryPoint& point : summary_points(rows.x, rows.se, {{rows.inverse_df}}, fine)) {
    const double inverse_df = std::clamp(point.carried[0], 0.0, 1.0);
    points.push_back({{point.x, point.variance, inverse_df}, point.count, point.blur});
  }
  return make_sample(rows.law(), std::move(points));
}

std::vector<SummaryPoint> summary_points(Values x, Values se, const Carried& carried, bool fine) {
  constexpr std::size_t kMostRowsKept = 1024;
  constexpr std::size_t kMostCells = 2048;
  std::vector<SummaryPoint> points;
  if (x.size() <= kMostRowsKept) {
    for (std::size_t row = 0; row < x.size(); ++row) {
      const auto own = [&](Values column) { return column.empty() ? 0 : column[row]; };
      points.push_back({x[row],
                        se[row] * se[row],
                        1,
                        0,
                        {own(carried.columns[0]), own(carried.columns[1])},
                        carried.kind.empty() ? 0U : carried.kind[row]});
    }
    return points;
  }
  // The last has at most 2 · 400 · 13 cells within kWidestRatio, which the table holds.
  constexpr Fineness kCoarsest{0, -6};
  std::optional<std::vector<SummaryCell>> cells;
  if (fine) cells = fill_cells(x, se, carried, {9, 3, 1.75}, kMostCells);
  for (const Fineness fineness : {Fineness{9, 2}, {5, 2}, {3, 2}, {3, 1}, {2, 0}, {1, -2}}) {
    if (!cells) cells = fill_cells(x, se, carried, fineness, kMostCells);
  }
  if (!cells) cells = fill_cells(x, se, carried, kCoarsest, 7 * kMostCells);
  for (const SummaryCell& cell : cells.value_or(std::vector<SummaryCell>()))
    add_points(cell, points);
  return points;
}

}  // namespace locbayes::shrinkage
