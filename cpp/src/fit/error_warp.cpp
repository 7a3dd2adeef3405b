// ℓ comes from the curve's windows, and not from its leverage, which says nothing of them under a
// sharp edge or correlated noise. It is tabulated at nodes that are evenly spread over each window.
#include "fit/error_warp.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "fit/error_tuning.hpp"
#include "fit/smooth_process.hpp"
#include "support/parallel.hpp"
#include "support/range.hpp"

namespace locbayes {
namespace {

constexpr std::size_t kNodesPerWindow = 16;
constexpr std::size_t kCheckEvery = 4096;

// From `low` to `high`, both included. No window is narrower than the gap between two rows, or
// wider than the piece.
std::vector<double> place_nodes(Values rows, Values bandwidth, double low, double high) {
  std::vector<double> x{low};
  std::vector<double> windows{0};
  std::size_t row = std::upper_bound(rows.begin(), rows.end(), low) - rows.begin();
  for (; x.back() < high; ++row) {
    if (row % kCheckEvery == 0) checkpoint();
    const double next = std::min(rows[row], high);
    const double gap = next - x.back();
    if (gap == 0) continue;
    const double width = std::min(bandwidth[row - 1] / 2 + bandwidth[row] / 2, high - low);
    windows.push_back(windows.back() + gap / std::max(width, gap));
    x.push_back(next);
  }
  const auto count = static_cast<std::size_t>(std::round(kNodesPerWindow * windows.back()));
  std::vector<double> nodes{low};
  for (std::size_t k = 1, j = 1; k < count; ++k) {
    const double wanted = windows.back() * k / count;
    while (windows[j] < wanted) ++j;
    const double share = (wanted - windows[j - 1]) / (windows[j] - windows[j - 1]);
    const double node = x[j - 1] + share * (x[j] - x[j - 1]);
    if (node > nodes.back() && node < high) nodes.push_back(node);
  }
  if (high > low) nodes.push_back(high);
  return nodes;
}

// f‴ window³, by divided differences on the four nodes from `first`. It cannot overflow with the
// unit of x, as f‴ itself can.
double third_derivative(Values x, Values f, std::size_t first) {
  const double spacing = (x[first + 3] - x[first]) / 3;
  std::array<double, 4> table{f[first], f[first + 1], f[first + 2], f[first + 3]};
  for (std::size_t order = 1; order <= 3; ++order) {
    for (std::size_t k = 0; k + order <= 3; ++k) {
      const double windows = (x[first + k + order] - x[first + k]) / spacing / kNodesPerWindow;
      table[k] = order * (table[k + 1] - table[k]) / windows;
    }
  }
  return table[0];
}

// Tiles take higher degrees where the curve has more shape, and their errors then turn faster:
// 1 / ℓ³ = (a / window)³ + b³ |f‴| / sd, with the root mean square of f‴ over half a window.
std::vector<double> lengths_per_tile(Values x, const CurveAtPoints& curve) {
  using error_tuning::kLengthsPerCubic, error_tuning::kLengthsPerTile;
  // Inside a tile, a polynomial of k terms turns by at most about 2k radians in a window.
  constexpr double kMost = 2 * (kMaxDegree + 1);
  std::vector<double> third(x.size() - std::min<std::size_t>(x.size(), 3));
  for (std::size_t j = 0; j < third.size(); ++j) third[j] = third_derivative(x, curve.f, j);
  const std::size_t count = std::min(kNodesPerWindow / 2, third.size());
  std::vector<double> lengths(x.size());
  for (std::size_t j = 0; j < x.size(); ++j) {
    if (j % kCheckEvery == 0) checkpoint();
    const std::size_t first = std::min(j - std::min(j, count / 2 + 1), third.size() - count);
    double squares = 0;
    for (std::size_t k = first; k < first + count && curve.sd[j] > 0; ++k)
      squares += std::pow(third[k] / curve.sd[j], 2) / count;
    const double cubic = std::sqrt(squares);
    lengths[j] = std::fmin(
        std::cbrt(std::pow(kLengthsPerTile, 3) + std::pow(kLengthsPerCubic, 3) * cubic), kMost);
  }
  return lengths;
}

// So that an area has its true variance. A window holds Σ (2j + 1) Pⱼ(0)² degrees of freedom.
double lengths_per_window(int degree) {
  constexpr std::array<double, kMaxDegree / 2 + 1> kFreedom{1, 9.0 / 4, 225.0 / 64};
  return SmoothProcess::kIntegral * kFreedom[degree / 2];
}

}  // namespace

CurveAtPoints::CurveAtPoints(const FittedFunction& function, Values x, int threads)
    : f(x.size()), sd(x.size()), bandwidth(x.size()) {
  Buffer<std::uint8_t> violated(x.size());
  function.estimate(x, {f, sd, bandwidth, violated}, threads);
}

std::optional<int> window_degree(const Method& method) {
  if (const auto* window = std::get_if<Window>(&method)) return window->degree;
  return std::nullopt;
}

ErrorWarp::ErrorWarp(const FittedFunction& function, const Sample& sample, double leap,
                     int threads) {
  const CurveAtPoints rows(function, sample.x, threads);
  double low = sample.x.front();
  const auto add_up_to = [&](double high) {
    add_piece(function, place_nodes(sample.x, rows.bandwidth, low, high),
              places_.empty() ? 0 : total() + leap, threads);
  };
  if (std::holds_alternative<Tilings>(function.method())) {
    for (const Jump& jump : function.jumps()) {
      if (!(jump.location > low && jump.location < sample.x.back())) continue;
      add_up_to(std::nextafter(jump.location, -kInfinity));
      low = std::nextafter(jump.location, kInfinity);
    }
  }
  add_up_to(sample.x.back());
}

void ErrorWarp::add_piece(const FittedFunction& function, Values nodes, double u, int threads) {
  constexpr double kEndNodes = kNodesPerWindow / 8.0;  // in which an end's effect falls to 1 / e
  const std::optional<int> degree = window_degree(function.method());
  const std::vector<double> lengths =
      degree ? std::vector<double>(nodes.size(), lengths_per_window(*degree))
             : lengths_per_tile(nodes, {function, nodes, threads});
  const std::size_t last = nodes.size() - 1;
  double pace = 0;  // of u, for each node
  for (std::size_t j = 0; j <= last; ++j) {
    if (j % kCheckEvery == 0) checkpoint();
    const std::size_t before = j - std::min<std::size_t>(j, 1);
    const std::size_t after = std::min(j + 1, last);
    const double spacing = last > 0 ? (nodes[after] - nodes[before]) / (after - before) : kInfinity;
    const double end_factor =
        1 + (error_tuning::kEndFactor - 1) * std::exp(std::min(j, last - j) / -kEndNodes);
    const double last_pace = std::exchange(pace, end_factor * lengths[j] / kNodesPerWindow);
    if (j > 0) u += (last_pace + pace) / 2;
    x_.push_back(nodes[j]);
    places_.push_back({u, spacing * (kNodesPerWindow / lengths[j]), end_factor});
  }
}

ErrorWarp::WarpPlace ErrorWarp::at(double x) const {
  const std::size_t next = std::upper_bound(x_.begin() + 1, x_.end(), x) - x_.begin();
  const WarpPlace& left = places_[next - 1];
  if (next == x_.size() || x <= x_[next - 1]) return left;
  const WarpPlace& right = places_[next];
  const double share = (x - x_[next - 1]) / (x_[next] - x_[next - 1]);
  return {std::min(left.u + share * (right.u - left.u), right.u),
          (1 - share) * left.length + share * right.length,
          left.end_factor + share * (right.end_factor - left.end_factor)};
}

double ErrorWarp::windows() const { return (x_.size() - 1.0) / kNodesPerWindow; }

}  // namespace locbayes
