#include "smooth/curve/edge/edge_rows.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "smooth/curve/tuning.hpp"
#include "support/parallel.hpp"

namespace locbayes::curve {
namespace {

constexpr int kNeighbours = 4;

LOCBAYES_VECTORISED void logarithms(const double* y, std::size_t count, double lowest,
                                    double* out) {
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) out[i] = simd::log(simd::max(y[i], lowest));
}

// A few zeros in a row are evidence of a ceiling near 0, unless zeros are common enough among the
// other readings to make such a run by chance. Then they are read as typical of their lower side.
void raise_outlying_zeros(Values y, Span<double> logarithm) {
  constexpr double kLeastChance = 0.01;
  constexpr std::size_t kAround = 16;
  std::vector<std::pair<std::size_t, std::size_t>> runs;
  double positive = y.size();
  for (std::size_t i = 0; i < y.size(); ++i) {
    if (y[i] > 0) continue;
    if (i == 0 || y[i - 1] > 0) runs.emplace_back(i, i);
    ++runs.back().second;
    positive -= 1;
  }
  if (positive == 0) return;
  const double rate = runs.size() / (positive + 1);
  const auto highest = [&](std::size_t from, std::size_t to) {
    return from < to ? *std::max_element(y.begin() + from, y.begin() + to) : kInfinity;
  };
  for (const auto& [first, last] : runs) {
    if (positive * std::pow(rate, last - first) < kLeastChance) continue;
    const std::size_t from = first - std::min(first, kAround);
    const std::size_t to = std::min(last + kAround, y.size());
    const double level = std::min(highest(from, first), highest(last, to));
    std::fill_n(&logarithm[first], last - first, std::log(level / 2));
  }
}

// With v = sign · y, the edge is above. A reading is raised only if it has higher neighbours on
// both sides, so that peaks stay narrow. Three deep readings in a row are a dip, and stay.
LOCBAYES_VECTORISED void winsorise_tail(Values y, const double* weight, double sign, double scale,
                                        std::size_t first, std::size_t last, double* out) {
  const auto cut = [&](std::size_t i, auto neighbour) LOCBAYES_INLINE_LAMBDA {
    double before = -kInfinity;
    double after = -kInfinity;
    LOCBAYES_UNROLL
    for (int step = 1; step <= kNeighbours; ++step) {
      before = simd::max(before, sign * neighbour(i, -step));
      after = simd::max(after, sign * neighbour(i, step));
    }
    const double unit = scale / std::sqrt(weight[i]);
    const double edge = simd::min(before, after);
    const double dip = edge - simd::max(sign * neighbour(i, -1), sign * neighbour(i, 1));
    const double deepest = tuning::kWinsorisingDepth * unit +
                           tuning::kDipSlope * simd::max(dip - tuning::kLeastDip * unit, 0.0);
    out[i] = sign * (simd::max(sign * y[i], edge - deepest) + tuning::kWinsorisedMean * unit);
  };
  const std::size_t inner_first = simd::clamp<std::size_t>(kNeighbours, first, last);
  const std::size_t inner_last =
      simd::clamp(y.size() - simd::min<std::size_t>(kNeighbours, y.size()), inner_first, last);
  LOCBAYES_INDEPENDENT
  for (std::size_t i = inner_first; i < inner_last; ++i) {
    cut(i, [&](std::size_t at, int step) { return y[at + step]; });
  }
  // Past an end, the neighbours on the other side stand in.
  const auto mirrored = [&](std::size_t at, int step) {
    return y[at + step < y.size() ? at + step : (at - step < y.size() ? at - step : at)];
  };
  for (std::size_t i = first; i < inner_first; ++i) cut(i, mirrored);
  for (std::size_t i = inner_last; i < last; ++i) cut(i, mirrored);
}

}  // namespace

EdgeRows::EdgeRows(const CurveProblem& problem, const Edge& edge)
    : link(edge.link),
      side(edge.side),
      y(problem.sample.y),
      weights(problem.sample, problem.threads),
      scale_is_estimated(edge.scale_is_estimated) {
  if (link == Link::kIdentity) {
    scale = std::max(edge.scale * weights.scale_factor,
                     scale_is_estimated ? 0 : problem.sample.y_rounding());
    return;
  }
  logarithms_.resize(y.size());
  in_chunks(y.size(), problem.threads, [&](std::size_t first, std::size_t last) {
    logarithms(&y[first], last - first, edge.lowest_reading, &logarithms_[first]);
  });
  if (problem.sample.lowest_y == 0) raise_outlying_zeros(y, logarithms_);
  y = logarithms_;
}

Values EdgeRows::centred(Values rows, Buffer<double>& storage, int threads) const {
  if (side == 0) return rows;
  storage.resize(rows.size());
  in_chunks(rows.size(), threads, [&](std::size_t first, std::size_t last) {
    winsorise_tail(rows, weights.values.data(), -side, scale, first, last, storage.data());
  });
  return storage;
}

double EdgeRows::assumed_variance() const {
  return scale * scale * (side == 0 ? 1.0 / 3 : tuning::kPilotVariance);
}

double EdgeRows::scale_of(double variance) const {
  return std::sqrt(variance / (side == 0 ? 1.0 / 3 : tuning::kWinsorisedVariance));
}

}  // namespace locbayes::curve
