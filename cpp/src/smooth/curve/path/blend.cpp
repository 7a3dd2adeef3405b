#include "smooth/curve/path/blend.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "smooth/curve/path/spline_blocks.hpp"
#include "smooth/curve/tuning.hpp"
#include "smooth/lack_of_fit.hpp"
#include "support/buffer.hpp"
#include "support/parallel.hpp"

namespace locbayes::curve {
namespace {

LOCBAYES_VECTORISED void add_points(const double* y, const double* f, const double* weight,
                                    std::size_t count, ResidualSum& bin) {
  double total = 0;
  double residual = 0;
#pragma omp simd reduction(+ : total, residual)
  for (std::size_t i = 0; i < count; ++i) {
    total += weight[i];
    residual += weight[i] * (y[i] - f[i]);
  }
  bin = {bin.weight + total, bin.residual + residual};
}

// The first of the points that are nearest to each segment's node, and then the number of points.
std::vector<std::size_t> bin_edges(Values x, const Buffer<Segment>& segments) {
  std::vector<std::size_t> edges{0};
  for (std::size_t j = 1; j < segments.size(); ++j) {
    // Just short of halfway, which on even x may be a point that rounding would throw either way
    const double border =
        segments[j].opens
            ? segments[j].start
            : segments[j].origin - 0.5000371 * (segments[j].origin - segments[j - 1].origin);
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

// What the points nearest to a segment's node say of f there
struct BinnedResidual {
  double offset;  // from the path
  double precision;
};

// Each bin in so many parts of equal length
std::vector<std::size_t> split_bins(const std::vector<std::size_t>& edges, std::size_t parts) {
  std::vector<std::size_t> split;
  for (std::size_t j = 0; j + 1 < edges.size(); ++j) {
    for (std::size_t k = 0; k < parts; ++k) {
      split.push_back(edges[j] + (k * (edges[j + 1] - edges[j]) + parts / 2) / parts);
    }
  }
  split.push_back(edges.back());
  return split;
}

std::vector<ResidualSum> bin_points(const DistinctRows& series, double variance,
                                    const CubicPath& path, const std::vector<std::size_t>& edges,
                                    int threads) {
  std::vector<ResidualSum> bins(edges.size() - 1);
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
      ResidualSum bin{};
      for (std::size_t i = edges[j]; i < edges[j + 1]; i = end) {
        if (i >= end) {
          known = i;
          end = std::min(i + f.size(), edges[last]);
          path.evaluate(series.x.subspan(i, end - i), 1, f.data(), nullptr, nullptr);
        }
        add_points(&series.y[i], &f[i - known], series.weights_from(i),
                   std::min(end, edges[j + 1]) - i, bin);
      }
      bins[j] = {bin.weight / variance, bin.residual / variance};
    }
  });
  return bins;
}

std::vector<BinnedResidual> join_parts(const std::vector<ResidualSum>& bins, std::size_t parts) {
  std::vector<BinnedResidual> readings(bins.size() / parts);
  for (std::size_t k = 0; k < bins.size(); ++k) {
    readings[k / parts].offset += bins[k].residual;
    readings[k / parts].precision += bins[k].weight;
  }
  for (BinnedResidual& reading : readings) {
    if (reading.precision > 0) reading.offset /= reading.precision;
  }
  return readings;
}

std::vector<std::size_t> piece_edges(const Buffer<Segment>& segments) {
  std::vector<std::size_t> edges;
  for (std::size_t j = 0; j < segments.size(); ++j) {
    if (segments[j].opens) edges.push_back(j);
  }
  edges.push_back(segments.size());
  return edges;
}

// A smoothing spline with one penalty throughout, and the same breaks as the path.
class PlainSpline {
 public:
  PlainSpline(const Buffer<Segment>& segments, std::vector<BinnedResidual> readings)
      : segments_(segments),
        readings_(std::move(readings)),
        blocks_(piece_edges(segments)),
        jets_(segments.size()),
        variance_(segments.size()) {
    for (std::size_t j = 0; j < segments.size(); ++j) {
      pieces_ += segments[j].opens ? 1 : 0;
      total_precision_ += readings_[j].precision;
      path_freedom_ += readings_[j].precision * segments[j].variance;
    }
  }

  // The evidence peaks where the roughness equals the degrees of freedom that the penalty acts on.
  void fit(double lack_of_fit, int threads) {
    constexpr int kRounds = 3;
    const double span = segments_.back().origin - segments_.front().origin;
    double bandwidth = span / (2 * (path_freedom_ + lack_of_fit));
    for (int round = 0; round < kRounds; ++round) {
      std::vector<SplineSums> parts(blocks_.size());
      blocks_.each(threads, [&](std::size_t index, const SplineBlock& block) {
        parts[index] = solve(block, total_precision_ / span, bandwidth);
      });
      sums_ = {};
      for (const SplineSums& part : parts) sums_.add(part);
      const double ratio = (sums_.freedom - 2 * pieces_) / (sums_.roughness + 1e-300);
      bandwidth *= std::pow(std::clamp(ratio, 1e-3, 1e2), 1.0 / 4);
    }
  }

  // Stein's estimate is a parabola in the spline's share. It is noisy where the two curves are
  // close, so there the share stays near a usual one. The path has fewer degrees of freedom than
  // its band implies, since the band also holds its bias.
  double share() const {
    const double gain =
        sums_.gain + 2 * (path_freedom_ * tuning::kFreedomPerVariance - sums_.freedom);
    return std::min(
        tuning::kUsualSplineShare + gain / (2 * (sums_.distance + tuning::kSplineShareShrinkage)),
        1.0);
  }

  double path_freedom() const { return path_freedom_; }

  void move_toward(Segment& segment, std::size_t j, double share) const {
    for (int k = 0; k < 4; ++k) segment.f[k] += share * (jets_[j][k] - segment.f[k]);
    const double slope = after(j) > 0 ? (variance_[j + 1] - variance_[j]) / after(j) : 0;
    segment.variance += share * (variance_[j] - segment.variance);
    segment.variance_slope += share * (slope - segment.variance_slope);
  }

 private:
  struct SplineSums {
    double freedom = 0;
    double roughness = 0;  // the penalty's value
    double gain = 0;       // over the path, in residual squares
    double distance = 0;   // from the path, squared

    void add(const SplineSums& other) {
      freedom += other.freedom;
      roughness += other.roughness;
      gain += other.gain;
      distance += other.distance;
    }
  };

  double after(std::size_t j) const {
    return j + 1 == segments_.size() || segments_[j + 1].opens
               ? 0
               : segments_[j + 1].origin - segments_[j].origin;
  }

  // With the bandwidth b, the penalty is density · ∫ b⁴ f''² + c b⁶ f'''².
  SplineSums solve(const SplineBlock& block, double density, double bandwidth) {
    const double square = bandwidth * bandwidth;
    const double penalty = density * square * square;
    Buffer<SplineNode> nodes(block.last - block.first);
    for (std::size_t j = block.first; j < block.last; ++j) {
      // In a gap the spline is held loosely to the path.
      const double told = readings_[j].precision;
      nodes[j - block.first] = {
          segments_[j].origin,
          segments_[j].f[0] + readings_[j].offset,
          told > 0 ? told : tuning::kGapPrecision / segments_[j].variance,
          0,
          penalty * ((j > 0 ? after(j - 1) : 0) + after(j)) / 2,
          after(j) > 0 ? 1 / (tuning::kThirdDerivativePenalty * penalty * square * after(j)) : 0};
    }
    Buffer<Jet> jets(nodes.size());
    Buffer<double> variance(nodes.size());
    fit_spline(nodes.data(), nodes.size(), jets.data(), variance.data());

    SplineSums sums;
    for (std::size_t j = block.keep_first; j < block.keep_last; ++j) {
      const Jet& f = jets_[j] = jets[j - block.first];
      variance_[j] = variance[j - block.first];
      const auto [offset, precision] = readings_[j];
      const double apart = f[0] - segments_[j].f[0];
      sums.add({precision * variance_[j],
                nodes[j - block.first].stiffness * f[2] * f[2] +
                    tuning::kThirdDerivativePenalty * penalty * square * after(j) * f[3] * f[3],
                precision * apart * (2 * offset - apart), precision * apart * apart});
    }
    return sums;
  }

  const Buffer<Segment>& segments_;
  std::vector<BinnedResidual> readings_;
  SplineBlocks blocks_;
  Buffer<Jet> jets_;
  Buffer<double> variance_;
  double pieces_ = 0;
  double total_precision_ = 0;
  double path_freedom_ = 0;
  SplineSums sums_;
};

}  // namespace

double blend_with_spline(const DistinctRows& series, double variance, CubicPath& path,
                         int threads) {
  constexpr std::size_t kFewestPoints = 4;
  if (series.size() < kFewestPoints) return 1;
  // The rounding errors of an enormous reading would outweigh the noise in the spline's sums.
  const auto is_enormous = [&](const Segment& segment) {
    return std::abs(segment.f[0] - path.segments[0].f[0]) > 1e12 * std::sqrt(variance);
  };
  if (std::any_of(path.segments.begin(), path.segments.end(), is_enormous)) return 1;
  constexpr std::size_t kMostBins = 256;
  std::size_t parts = 1;
  while (2 * parts * path.segments.size() <= std::min(kMostBins, series.size() / 2)) parts *= 2;
  std::vector<ResidualSum> bins = bin_points(
      series, variance, path, split_bins(bin_edges(series.x, path.segments), parts), threads);
  PlainSpline spline(path.segments, join_parts(bins, parts));
  spline.fit(expected_lack_of_fit(bins, tuning::kFreedomPerVariance * spline.path_freedom()),
             threads);
  const double share = std::max(spline.share(), 0.0);
  double freedom = 0;
  for (std::size_t j = 0; j < path.segments.size(); ++j) {
    const double before = path.segments[j].f[0];
    if (share > 0) spline.move_toward(path.segments[j], j, share);
    for (std::size_t k = j * parts; k < (j + 1) * parts; ++k) {
      bins[k].residual -= bins[k].weight * (path.segments[j].f[0] - before);
      freedom += bins[k].weight * path.segments[j].variance;
    }
  }
  const double spent = tuning::kFreedomPerVariance * freedom;
  const double bias = tuning::kUnseenBias + expected_lack_of_fit(std::move(bins), spent);
  return std::max((spent + bias) / freedom, 1.0);
}

}  // namespace locbayes::curve
