#include "methods/tilings/blend.hpp"

#include <algorithm>
#include <cmath>

#include "support/buffer.hpp"
#include "support/parallel.hpp"

namespace locbayes::tilings {
namespace {

struct Bin {
  double weight;
  double residual;  // Σ w (y - f)
};

LOCBAYES_VECTORISED Bin sum_bin(const double* y, const double* f, const double* weight,
                                std::size_t count) {
  double total = 0;
  double residual = 0;
#pragma omp simd reduction(+ : total, residual)
  for (std::size_t i = 0; i < count; ++i) {
    total += weight[i];
    residual += weight[i] * (y[i] - f[i]);
  }
  return {total, residual};
}

// The first of the points that are nearest to each arc's node, and then the number of points.
std::vector<std::size_t> bin_edges(Values x, const std::vector<Arc>& arcs) {
  std::vector<std::size_t> edges{0};
  for (std::size_t j = 1; j < arcs.size(); ++j) {
    // Just short of halfway, which on even x may be a point that rounding would throw either way
    const double border = arcs[j].opens ? arcs[j].start : arcs[j].origin - 0.5000371 * (arcs[j].origin - arcs[j - 1].origin);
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

// A node at each arc, which reads the path plus the mean residual of the nearest points.
std::vector<Node> bin_points(const Series& series, double variance, const Path& path, int threads) {
  const std::vector<std::size_t> edges = bin_edges(series.x, path.arcs);
  std::vector<Node> nodes(path.arcs.size());
  in_chunks(series.size() + 1, threads, [&](std::size_t from, std::size_t to) {
    const std::size_t first =
        std::lower_bound(edges.begin(), edges.end() - 1, from) - edges.begin();
    const std::size_t last = std::lower_bound(edges.begin(), edges.end() - 1, to) - edges.begin();
    Buffer<double> f(edges[last] - edges[first]);
    if (!f.empty())
      path.evaluate(series.x.subspan(edges[first], f.size()), 1, f.data(), nullptr, nullptr);
    for (std::size_t j = first; j < last; ++j) {
      const Bin bin = sum_bin(series.y.data() + edges[j], f.data() + (edges[j] - edges[first]),
                              series.weight.data() + edges[j], edges[j + 1] - edges[j]);
      nodes[j].x = path.arcs[j].origin;
      nodes[j].y = path.arcs[j].f[0] + (bin.weight > 0 ? bin.residual / bin.weight : 0);
      nodes[j].precision = bin.weight / variance;
    }
  });
  return nodes;
}

// A smoothing spline with one penalty throughout, and the same breaks as the path.
class Rival {
 public:
  Rival(const std::vector<Arc>& arcs, std::vector<Node> nodes)
      : arcs_(arcs),
        nodes_(std::move(nodes)),
        told_(arcs.size()),
        jets_(arcs.size()),
        variance_(arcs.size()) {
    for (std::size_t j = 0; j < arcs.size(); ++j) {
      told_[j] = nodes_[j].precision;
      // In a gap the rival is held loosely to the path.
      if (told_[j] == 0) nodes_[j].precision = 0.3 / arcs[j].variance;
      if (arcs[j].opens) pieces_.push_back(j);
      total_ += told_[j];
      path_freedom_ += told_[j] * arcs[j].variance;
    }
    pieces_.push_back(arcs.size());
  }

  // The evidence peaks where the roughness equals the degrees of freedom that the penalty acts on.
  // Steps toward that point are lengthened, since plain ones fall short.
  void fit(int threads) {
    constexpr int kRounds = 3;
    constexpr double kStride = 1.3;
    const double span = nodes_.back().x - nodes_.front().x;
    double bandwidth = span / (2 * path_freedom_);
    for (int round = 0; round < kRounds; ++round) {
      const double roughness = solve(total_ / span, bandwidth, threads);
      const double ratio = (freedom_ - 2.0 * (pieces_.size() - 1)) / (roughness + 1e-300);
      bandwidth *= std::pow(std::clamp(ratio, 1e-3, 1e2), kStride / 4);
    }
  }

  // Stein's estimate is a parabola in the rival's share. It is noisy where the two curves are
  // close, so there the share stays near a usual one. The path's degrees of freedom are about half
  // of what its band implies, since the band also holds its bias.
  double share() const {
    constexpr double kUsualShare = 0.4;
    constexpr double kSteadiness = 10;
    double gain = 2 * (0.6 * path_freedom_ - freedom_);
    double distance = 0;
    for (std::size_t j = 0; j < arcs_.size(); ++j) {
      const double apart = jets_[j][0] - arcs_[j].f[0];
      gain += told_[j] * apart * (2 * (nodes_[j].y - arcs_[j].f[0]) - apart);
      distance += told_[j] * apart * apart;
    }
    return std::min(kUsualShare + gain / (2 * (distance + kSteadiness)), 1.0);
  }

  void pull(Arc& arc, std::size_t j, double share) const {
    for (int k = 0; k < 4; ++k) arc.f[k] += share * (jets_[j][k] - arc.f[k]);
    const double slope = after(j) > 0 ? (variance_[j + 1] - variance_[j]) / after(j) : 0;
    arc.variance += share * (variance_[j] - arc.variance);
    arc.variance_slope += share * (slope - arc.variance_slope);
  }

 private:
  double after(std::size_t j) const {
    return j + 1 == arcs_.size() || arcs_[j + 1].opens ? 0 : nodes_[j + 1].x - nodes_[j].x;
  }

  // The penalty is density · ∫ b⁴ f''² + 4 b⁶ f'''². Returns its value.
  double solve(double density, double bandwidth, int threads) {
    const double penalty = density * std::pow(bandwidth, 4);
    for (std::size_t j = 0; j < nodes_.size(); ++j) {
      nodes_[j].stiffness = penalty * ((j > 0 ? after(j - 1) : 0) + after(j)) / 2;
      nodes_[j].slack = after(j) > 0 ? 1 / (4 * penalty * bandwidth * bandwidth * after(j)) : 0;
    }
    for (std::size_t piece = 0; piece + 1 < pieces_.size(); ++piece) {
      const std::size_t first = pieces_[piece];
      fit_spline(&nodes_[first], pieces_[piece + 1] - first, &jets_[first], &variance_[first]);
    }
    (void)threads;
    freedom_ = 0;
    double roughness = 0;
    for (std::size_t j = 0; j < nodes_.size(); ++j) {
      freedom_ += told_[j] * variance_[j];
      roughness += nodes_[j].stiffness * jets_[j][2] * jets_[j][2];
      if (nodes_[j].slack > 0) roughness += jets_[j][3] * jets_[j][3] / nodes_[j].slack;
    }
    return roughness;
  }

  const std::vector<Arc>& arcs_;
  std::vector<Node> nodes_;
  std::vector<double> told_;  // the precision that comes from data
  std::vector<Jet> jets_;
  std::vector<double> variance_;
  std::vector<std::size_t> pieces_;
  double total_ = 0;
  double path_freedom_ = 0;
  double freedom_ = 0;
};

}  // namespace

void blend_with_spline(const Series& series, double variance, Path& path, int threads) {
  constexpr std::size_t kFewestPoints = 4;
  if (series.size() < kFewestPoints) return;
  Rival rival(path.arcs, bin_points(series, variance, path, threads));
  rival.fit(threads);
  const double share = rival.share();
  if (!(share > 0)) return;
  for (std::size_t j = 0; j < path.arcs.size(); ++j) rival.pull(path.arcs[j], j, share);
}

}  // namespace locbayes::tilings
