#include "smooth/scattered/winsorise.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "support/parallel.hpp"

namespace locbayes::scattered {

Bulk::Bulk(Values values) {
  constexpr std::size_t kEnough = 256;
  std::vector<double> some;
  for (std::size_t i = 0; i < values.size(); i += 1 + values.size() / kEnough) {
    some.push_back(values[i]);
  }
  std::sort(some.begin(), some.end());
  const std::size_t outer = some.size() / 20;
  median = some[some.size() / 2];
  range = some[some.size() - 1 - outer] - some[outer];
}

// The margin exceeds any cliff in the bulk of the data, and any slope out into a column's tail.
Buffer<double> winsorise_along_path(Values points, const WeightedRows& rows, double sd) {
  constexpr std::size_t kSide = 6;
  constexpr double kFarNoise = 5;
  const std::size_t count = rows.y.size();
  const std::size_t axes = points.size() / count;
  const Values given = rows.y;
  Buffer<double> y(given.begin(), given.end());
  const double bulk = Bulk(given).range;
  if (count <= 2 * kSide || !(bulk > 0)) return y;
  std::vector<Bulk> bulks;
  Buffer<double> column(count);
  for (std::size_t axis = 0; axis < axes; ++axis) {
    for (std::size_t i = 0; i < count; ++i) column[i] = points[i * axes + axis];
    bulks.emplace_back(column);
  }
  const auto remoteness = [&](std::size_t i) {
    double most = 1;
    for (std::size_t axis = 0; axis < axes; ++axis) {
      const auto [median, range] = bulks[axis];
      if (range > 0)
        most = std::max(most, 2 * std::abs(points[i * axes + axis] - median) / range - 1);
    }
    return most;
  };
  checkpoint();
  for (std::size_t i = 0; i < count; ++i) {
    const double margin = std::max(bulk, kFarNoise * sd / std::sqrt(rows.weight_at(i)));
    const double* near = &given[std::min(i - std::min(i, kSide), count - 2 * kSide - 1)];
    const auto is_close = [&](double other) { return std::abs(given[i] - other) < margin; };
    if (std::all_of(near, near + 3, is_close)) continue;
    std::array<double, 2 * kSide + 1> sorted{};
    std::partial_sort_copy(near, near + sorted.size(), sorted.begin(), sorted.end());
    const double inner = std::clamp(given[i], sorted[2], sorted[2 * kSide - 2]);
    if (std::abs(given[i] - inner) < margin * remoteness(i)) continue;
    y[i] = inner;
  }
  return y;
}

}  // namespace locbayes::scattered
