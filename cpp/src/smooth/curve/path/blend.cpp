#include "smooth/curve/path/blend.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "smooth/curve/path/spline_blocks.hpp"
#include "support/buffer.hpp"
#include "support/parallel.hpp"

namespace locbayes::curve {
namespace {

struct Bin {
  double weight;
  double residual;  // Σ w (y - f)
};

LOCBAYES_VECTORISED void add_points(const double* y, const double* f, const double* weight,
                                    std::size_t count, Bin& bin) {
  double total = 0;
  double residual = 0;
#pragma omp simd reduction(+ : total, residual)
  for (std::size_t i = 0; i < count; ++i) {
    total += weight[i];
    residual += weight[i] * (y[i] - f[i]);
  }
  bin = {bin.weight + total, bin.residual + residual};
}

// The first of the points that are nearest to each arc's node, and then the number of points.
std::vector<std::size_t> bin_edges(Values x, const Buffer<Arc>& arcs) {
  std::vector<std::size_t> edges{0};
  for (std::size_t j = 1; j < arcs.size(); ++j) {
    // Just short of halfway, which on even x may be a point that rounding would throw either way
    const double border = arcs[j].opens
                              ? arcs[j].start
                              : arcs[j].origin - 0.5000371 * (arcs[j].origin - arcs[j - 1].origin);
    const Values rest = x.subspan(edges.back(), x.size() - edges.back());
    std::size_t reach = 1;
    while (reach < rest.size() && rest[reach] < border) reach *= 2;
    edges.push_back(
        std::lower_bound(rest.begin(), rest.begin() + std::min(reach, rest.size()), border) -
        x.begin());
  }
  edges.push_back(x.size());
  return edges;
}

// What the points nearest to an arc's node say of f there
struct Reading {
  double offset;  // from the path
  double precision;
};

std::vector<Reading> bin_points(const DistinctRows& series, double variance, const Path& path,
                                int threads) {
  const std::vector<std::size_t> edges = bin_edges(series.x, path.arcs);
  std::vector<Reading> readings(path.arcs.size());
  in_chunks(series.size(), threads, [&](std::size_t from, std::size_t to) {
    const auto bin_from = [&](std::size_t point) -> std::size_t {
      return std::lower_bound(edges.begin(), edges.end() - 1, point) - edges.begin();
    };
    const std::size_t first = bin_from(from);
    const std::size_t last = bin_from(to);
    // f is known for the points [known, end).
    std::array<double, DistinctRows::kMostWeights> f;
    std::size_t known = 0, end = 0;
    for (std::size_t j = first; j < last; ++j) {
      Bin bin{};
      for (std::size_t i = edges[j]; i < edges[j + 1]; i = end) {
        if (i >= end) {
          known = i;
          end = std::min(i + f.size(), edges[last]);
          path.evaluate(series.x.subspan(i, end - i), 1, f.data(), nullptr, nullptr);
        }
        add_points(&series.y[i], &f[i - known], series.weights_from(i),
                   std::min(end, edges[j + 1]) - i, bin);
      }
      if (bin.weight > 0) readings[j] = {bin.residual / bin.weight, bin.weight / variance};
    }
  });
  return readings;
}

std::vector<std::size_t> piece_edges(const Buffer<Arc>& arcs) {
  std::vector<std::size_t> edges;
  for (std::size_t j = 0; j < arcs.size(); ++j) {
    if (arcs[j].opens) edges.push_back(j);
  }
  edges.push_back(arcs.size());
  return edges;
}

// A smoothing spline with one penalty throughout, and the same breaks as the path.
class Rival {
 public:
  Rival(const Buffer<Arc>& arcs, std::vector<Reading> readings)
      : arcs_(arcs),
        readings_(std::move(readings)),
        blocks_(piece_edges(arcs)),
        jets_(arcs.size()),
        variance_(arcs.size()) {
    for (std::size_t j = 0; j < arcs.size(); ++j) {
      pieces_ += arcs[j].opens ? 1 : 0;
      total_precision_ += readings_[j].precision;
      path_freedom_ += readings_[j].precision * arcs[j].variance;
    }
  }

  // The evidence peaks where the roughness equals the degrees of freedom that the penalty acts on.
  // Steps toward that point are lengthened, since plain ones fall short.
  void fit(int threads) {
    constexpr int kRounds = 3;
    constexpr double kStride = 1.3;
    const double span = arcs_.back().origin - arcs_.front().origin;
    double bandwidth = span / (2 * path_freedom_);
    for (int round = 0; round < kRounds; ++round) {
      std::vector<Sums> parts(blocks_.size());
      blocks_.each(threads, [&](std::size_t index, const SplineBlock& block) {
        parts[index] = solve(block, total_precision_ / span, bandwidth);
      });
      sums_ = {};
      for (const Sums& part : parts) sums_.add(part);
      const double ratio = (sums_.freedom - 2 * pieces_) / (sums_.roughness + 1e-300);
      bandwidth *= std::pow(std::clamp(ratio, 1e-3, 1e2), kStride / 4);
    }
  }

  // Stein's estimate is a parabola in the rival's share. It is noisy where the two curves are
  // close, so there the share stays near a usual one. The path has fewer degrees of freedom than
  // its band implies, since the band also holds its bias.
  double share() const {
    constexpr double kUsualShare = 0.4;
    constexpr double kSteadiness = 10;
    const double gain = sums_.gain + 2 * (path_freedom_ * 2 / 3 - sums_.freedom);
    return std::min(kUsualShare + gain / (2 * (sums_.distance + kSteadiness)), 1.0);
  }

  void pull(Arc& arc, std::size_t j, double share) const {
    for (int k = 0; k < 4; ++k) arc.f[k] += share * (jets_[j][k] - arc.f[k]);
    const double slope = after(j) > 0 ? (variance_[j + 1] - variance_[j]) / after(j) : 0;
    arc.variance += share * (variance_[j] - arc.variance);
    arc.variance_slope += share * (slope - arc.variance_slope);
  }

 private:
  struct Sums {
    double freedom = 0;
    double roughness = 0;  // the penalty's value
    double gain = 0;       // over the path, in residual squares
    double distance = 0;   // from the path, squared

    void add(const Sums& other) {
      freedom += other.freedom;
      roughness += other.roughness;
      gain += other.gain;
      distance += other.distance;
    }
  };

  double after(std::size_t j) const {
    return j + 1 == arcs_.size() || arcs_[j + 1].opens ? 0 : arcs_[j + 1].origin - arcs_[j].origin;
  }

  // With the bandwidth b, the penalty is density · ∫ b⁴ f''² + kThird b⁶ f'''².
  Sums solve(const SplineBlock& block, double density, double bandwidth) {
    constexpr double kThird = 10;
    const double square = bandwidth * bandwidth;
    const double penalty = density * square * square;
    Buffer<Node> nodes(block.last - block.first);
    for (std::size_t j = block.first; j < block.last; ++j) {
      // In a gap the rival is held loosely to the path.
      const double told = readings_[j].precision;
      nodes[j - block.first] = {arcs_[j].origin,
                                arcs_[j].f[0] + readings_[j].offset,
                                told > 0 ? told : 0.3 / arcs_[j].variance,
                                0,
                                penalty * ((j > 0 ? after(j - 1) : 0) + after(j)) / 2,
                                after(j) > 0 ? 1 / (kThird * penalty * square * after(j)) : 0};
    }
    Buffer<Jet> jets(nodes.size());
    Buffer<double> variance(nodes.size());
    fit_spline(nodes.data(), nodes.size(), jets.data(), variance.data());

    Sums sums;
    for (std::size_t j = block.keep_first; j < block.keep_last; ++j) {
      const Jet& f = jets_[j] = jets[j - block.first];
      variance_[j] = variance[j - block.first];
      const auto [offset, precision] = readings_[j];
      const double apart = f[0] - arcs_[j].f[0];
      sums.add({precision * variance_[j],
                nodes[j - block.first].stiffness * f[2] * f[2] +
                    kThird * penalty * square * after(j) * f[3] * f[3],
                precision * apart * (2 * offset - apart), precision * apart * apart});
    }
    return sums;
  }

  const Buffer<Arc>& arcs_;
  std::vector<Reading> readings_;
  SplineBlocks blocks_;
  Buffer<Jet> jets_;
  Buffer<double> variance_;
  double pieces_ = 0;
  double total_precision_ = 0;
  double path_freedom_ = 0;
  Sums sums_;
};

}  // namespace

void blend_with_spline(const DistinctRows& series, double variance, Path& path, int threads) {
  constexpr std::size_t kFewestPoints = 4;
  if (series.size() < kFewestPoints) return;
  // The rounding errors of an enormous reading would outweigh the noise in the rival's sums.
  const auto is_enormous = [&](const Arc& arc) {
    return std::abs(arc.f[0] - path.arcs[0].f[0]) > 1e12 * std::sqrt(variance);
  };
  if (std::any_of(path.arcs.begin(), path.arcs.end(), is_enormous)) return;
  Rival rival(path.arcs, bin_points(series, variance, path, threads));
  rival.fit(threads);
  const double share = rival.share();
  if (!(share > 0)) return;
  in_chunks(path.arcs.size(), threads, [&](std::size_t first, std::size_t last) {
    for (std::size_t j = first; j < last; ++j) rival.pull(path.arcs[j], j, share);
  });
}

}  // namespace locbayes::curve
