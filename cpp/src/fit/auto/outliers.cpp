#include "fit/auto/outliers.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "support/quantile.hpp"

namespace locbayes::automatic {
namespace {

std::size_t side_of(double residual) { return residual > 0 ? 1 : 0; }

// A far reading that has company is detail which the fit has missed. It counts only as far out as
// the isolated ones reach.
std::array<std::vector<double>, 2> sizes_by_side(const Residuals& rows, Values linked) {
  std::array<std::vector<double>, 2> isolated, sizes;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double size = std::abs(linked[i]);
    if (size > kFar && rows.is_isolated[i] == 1) isolated[side_of(linked[i])].push_back(size);
  }
  std::array reach{kFar, kFar};
  for (const std::size_t side : {0, 1}) {
    if (isolated[side].size() >= 3) reach[side] = select_quantile(isolated[side], 0.75);
  }
  Buffer<double> weight = rows.reliability;
  const double heaviest = *std::max_element(weight.begin(), weight.end());
  for (const std::size_t place : rows.outliers) weight[place] = heaviest;
  sample_by_weight(weight, [&](std::size_t i) {
    const std::size_t side = side_of(linked[i]);
    const double size = std::abs(linked[i]);
    sizes[side].push_back(rows.is_isolated[i] == 1 ? size : std::min(size, reach[side]));
  });
  return sizes;
}

}  // namespace

Buffer<double> linked_residuals(const Residuals& rows, const ScaledLink& link) {
  Buffer<double> linked = rows.pearson;
  if (link.is_identity()) return linked;
  Buffer<double> at_y(rows.series.y.begin(), rows.series.y.end());
  Buffer<double> at_level = rows.level;
  link.apply(at_y);
  link.apply(at_level);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double step = rows.series.y[i] - rows.level[i];
    if (step * step < 1e-12 * rows.variance[i]) continue;
    linked[i] *= (at_y[i] - at_level[i]) * link.slope(at_level[i]) / step;
  }
  return linked;
}

void fit_tails(Residuals& rows, Values linked, NoiseParameters& noise) {
  std::array<std::vector<double>, 2> sizes = sizes_by_side(rows, linked);
  for (const std::size_t side : {0, 1}) {
    const bool are_amounts = noise.by_level.vanishes() && side == side_of(noise.by_level.rate);
    noise.tails[side] = fit_tail(std::move(sizes[side]), rows.sample.size() / 2, are_amounts);
  }
  rows.outliers.clear();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const TailShape& tail = noise.tail_of(linked[i]);
    const double size = std::abs(linked[i]);
    if (size > (kFar + 0.5) * tail.scale && tail.length == 0 && rows.is_isolated[i] == 0)
      rows.is_detail[i] = 1;
    if (size <= tail.end) continue;
    if (std::abs(rows.series.y[i] - rows.f[i]) < 1.5 * rows.support.resolution) continue;
    rows.reliability[i] = 0;
    if (rows.is_isolated[i] == 1) rows.outliers.push_back(i);
  }
}

}  // namespace locbayes::automatic
