#include "shape/mesh.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "fit/error_warp.hpp"

namespace locbayes::shape {
namespace {

constexpr int kFirstIntervals = 128;
constexpr double kTolerance = 0.02;  // in the curve's standard deviations
constexpr double kFinest = 0x1p-48;
constexpr double kNodesPerGap = 8;  // between two readings, where f jumps

// The distance between the readings on either side of u
double gap_at(const std::vector<double>& rows, double u) {
  const auto after = std::upper_bound(rows.begin(), rows.end() - 1, u);
  return *after - *(after - 1);
}

}  // namespace

std::vector<double> UnitSpan::to_unit(Values x) const {
  constexpr double kFarthest = 1e100;
  std::vector<double> u(x.size());
  for (std::size_t i = 0; i < u.size(); ++i)
    u[i] = std::clamp((x[i] / 2 - first / 2) / half(), -kFarthest, kFarthest);
  return u;
}

std::vector<double> UnitSpan::from_unit(Values u) const {
  constexpr double kLargest = std::numeric_limits<double>::max();
  std::vector<double> x(u.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    x[i] = std::clamp(2 * (first / 2 + u[i] * half()), -kLargest, kLargest);
    if (u[i] >= 0 && u[i] <= 1) x[i] = std::clamp(x[i], first, last);
  }
  return x;
}

std::vector<double> make_mesh(const FittedFunction& curve, const Sample& sample, std::size_t most,
                              int threads) {
  const UnitSpan span{sample.x.front(), sample.x.back()};
  const std::vector<double> rows = span.to_unit(sample.x);
  std::vector<double> mesh;
  for (int i = 0; i <= kFirstIntervals; ++i) mesh.push_back(1.0 * i / kFirstIntervals);
  while (mesh.size() < most) {
    std::vector<double> halved{0};
    for (std::size_t i = 1; i < mesh.size(); ++i)
      halved.insert(halved.end(), {(mesh[i - 1] + mesh[i]) / 2, mesh[i]});
    const CurveAtPoints at(curve, span.from_unit(halved), threads);
    const auto width = [&](std::size_t i) {
      return i == 0 || i == mesh.size() ? 1 : mesh[i] - mesh[i - 1];
    };
    std::vector<double> finer{0};
    for (std::size_t i = 1; i < mesh.size(); ++i) {
      const std::size_t middle = 2 * i - 1;
      const double miss = std::abs(at.f[middle] - (at.f[middle - 1] + at.f[middle + 1]) / 2);
      const bool misses = miss > kTolerance * at.sd[middle] + sample.y_rounding() &&
                          width(i) > std::max(gap_at(rows, halved[middle]) / kNodesPerGap, kFinest);
      // A corner is rounded over half of each side, so neighbours must be of like size.
      if (misses || width(i) > 2 * std::min(width(i - 1), width(i + 1)))
        finer.push_back(halved[middle]);
      finer.push_back(mesh[i]);
    }
    if (finer.size() == mesh.size()) break;
    mesh.swap(finer);
  }
  return mesh;
}

std::vector<double> node_weights(Values mesh, const Sample& sample) {
  const std::vector<double> rows = UnitSpan{sample.x.front(), sample.x.back()}.to_unit(sample.x);
  std::vector<double> weight(mesh.size());
  double total = 0;
  std::size_t k = 1;
  for (Index i = 0; i < sample.size(); ++i) {
    while (mesh[k] < rows[i]) ++k;
    const double t = (rows[i] - mesh[k - 1]) / (mesh[k] - mesh[k - 1]);
    weight[k - 1] += (1 - t) * sample.weight_at(i);
    weight[k] += t * sample.weight_at(i);
    total += sample.weight_at(i);
  }
  for (double& own : weight) own += total / sample.size() / mesh.size();
  return weight;
}

}  // namespace locbayes::shape
