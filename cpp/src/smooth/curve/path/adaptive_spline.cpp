#include "smooth/curve/path/adaptive_spline.hpp"

#include <algorithm>
#include <cmath>

#include "smooth/curve/tuning.hpp"

namespace locbayes::curve {
namespace {

constexpr int kRounds = 3;

// A weighted mean over neighbouring nodes.
class KernelAverage {
 public:
  KernelAverage(std::size_t count, std::size_t radius)
      : taps_(2 * radius + 1), padded_(count + 2 * radius) {
    for (std::size_t k = 0; k < taps_.size(); ++k) {
      const double u = (k + 1.0) / (radius + 1.0) - 1;
      taps_[k] = (1 - u * u) * (1 - u * u);
    }
    std::vector<double> ones(count, 1.0);
    total_ = ones;
    (*this)(ones);
    total_ = std::move(ones);
  }

  void operator()(std::vector<double>& values) {
    std::copy(values.begin(), values.end(), &padded_[taps_.size() / 2]);
    convolve(taps_, padded_.data(), total_.data(), values);
  }

 private:
  LOCBAYES_VECTORISED static void convolve(Values taps, const double* padded, const double* total,
                                           Span<double> out) {
    constexpr std::size_t kBlock = 512;
    for (std::size_t first = 0; first < out.size(); first += kBlock) {
      const std::size_t last = simd::min(first + kBlock, out.size());
      for (std::size_t i = first; i < last; ++i) out[i] = 0;
      for (std::size_t k = 0; k < taps.size(); ++k) {
#pragma omp simd
        for (std::size_t i = first; i < last; ++i) out[i] += taps[k] * padded[i + k];
      }
      for (std::size_t i = first; i < last; ++i) out[i] /= total[i];
    }
  }

  std::vector<double> taps_;
  std::vector<double> padded_;
  std::vector<double> total_;
};

class AdaptiveSpline {
 public:
  AdaptiveSpline(Values x, Span<const AverageKnot> knots) {
    const auto [lowest, highest] = std::minmax_element(
        knots.begin(), knots.end(),
        [](const AverageKnot& a, const AverageKnot& b) { return a.mean < b.mean; });
    const double range = highest->mean - lowest->mean;
    const auto spacing = [&](std::size_t first, std::size_t last) {
      return first == last ? 0.0 : (x[knots[last].point] - x[knots[first].point]) / (last - first);
    };
    nodes_.reserve(knots.size());
    source_.reserve(knots.size());
    observed_.reserve(knots.size());
    for (std::size_t j = 0; j < knots.size(); ++j) {
      const AverageKnot& knot = knots[j];
      add({x[knot.point], knot.mean, knot.precision, 0, 0, 0}, knot, true);
      if (j + 1 == knots.size()) break;
      constexpr std::size_t kNear = 4;
      const double usual = std::max(spacing(j - std::min(j, kNear), j),
                                    spacing(j + 1, std::min(j + 1 + kNear, knots.size() - 1)));
      if (usual > 0 && spacing(j, j + 1) > tuning::kLeastGap * usual) {
        bridge(x, knot, knots[j + 1], usual, range * tuning::kGapSd);
      }
    }
    jets_.resize(nodes_.size());
    variance_.resize(nodes_.size());
  }

  void run() {
    const std::size_t count = nodes_.size();
    KernelAverage average(count, std::lround(tuning::kRoughnessRadius));
    for (std::size_t j = 0; j + 1 < count; ++j) nodes_[j].slack = natural_slack(j);
    const int rounds = count > 1 && tuning::kAdaptsSpline ? kRounds : 0;
    for (int round = 0; round < rounds; ++round) {
      fit_spline(nodes_.data(), count, jets_.data(), nullptr);
      follow_derivatives(average);
    }
    fit_spline(nodes_.data(), count, jets_.data(), variance_.data());
    if (tuning::kCalibratesVariance) calibrate(average);
  }

  Buffer<Segment> segments() const {
    Buffer<Segment> segments;
    segments.reserve(nodes_.size());
    for (std::size_t j = 0; j < nodes_.size(); ++j) {
      const double slope =
          j + 1 < nodes_.size() ? (variance_[j + 1] - variance_[j]) / interval(j) : 0.0;
      segments.push_back({nodes_[j].x, nodes_[j].x, jets_[j], variance_[j], slope,
                          simd::exp(source_[j]->log_width), j == 0, observed_[j] != 0});
    }
    return segments;
  }

 private:
  void add(const SplineNode& node, const AverageKnot& source, bool observed) {
    nodes_.push_back(node);
    source_.push_back(&source);
    observed_.push_back(observed ? 1 : 0);
  }

  // Nodes that thin out toward the middle of a gap. Each is held loosely to the chord, so that a
  // long gap is crossed without a wild swing.
  void bridge(Values x, const AverageKnot& left, const AverageKnot& right, double spacing,
              double leeway) {
    const double start = x[left.point];
    const double gap = x[right.point] - start;
    std::vector<double> shares;
    double next = std::max(spacing / gap, 1e-9);
    while (next < 0.4471) {
      shares.push_back(next);
      next += std::min(next, 0.125);
    }
    shares.push_back(0.5);
    for (std::size_t k = shares.size() - 1; k-- > 0;) shares.push_back(1 - shares[k]);
    for (const double share : shares) {
      const AverageKnot& near = share < 0.5 ? left : right;
      const double at = start + share * gap;
      if (!(at > nodes_.back().x && at < x[right.point])) continue;
      add({at, left.mean + share * (right.mean - left.mean),
           1 / (leeway * leeway + 1 / near.precision), 0, 0, 0},
          near, false);
    }
  }

  double interval(std::size_t j) const {
    const std::size_t first = std::min(j, nodes_.size() - 2);
    return nodes_[first + 1].x - nodes_[first].x;
  }

  double spacing(std::size_t j) const {
    return (interval(j - (j > 0 ? 1 : 0)) + interval(j) + interval(j + 1)) / 3;
  }

  // The slack at which the spline smooths over about one interval. In a gap it goes by the points
  // at the edges, or the loose hold on the chord would distort a curve that they determine.
  double natural_slack(std::size_t j) const {
    const double square = spacing(j) * spacing(j);
    return 1 / (source_[j]->precision * square * square * spacing(j) * interval(j) + 1e-280);
  }

  void follow_derivatives(KernelAverage& average) {
    constexpr double kMost = 1e7;  // times the natural penalty: beyond it digits are lost
    const std::size_t count = nodes_.size();
    std::array<std::vector<double>, 3> energy;
    for (int order = 1; order <= 3; ++order) {
      std::vector<double>& squares = energy[order - 1];
      squares.resize(count);
      for (std::size_t j = 0; j < count; ++j) {
        squares[j] = jets_[j][order] * jets_[j][order] * interval(j);
      }
      average(squares);
    }
    for (std::size_t j = 0; j < count; ++j) {
      SplineNode& node = nodes_[j];
      const double h = interval(j);
      const double square = spacing(j) * spacing(j);
      const double most = kMost * source_[j]->precision * square;
      if (tuning::kPenalisesSlope) {
        node.tension = std::min(h / (tuning::kRoughnessNodes * energy[0][j] + 1e-280), most);
      }
      if (tuning::kPenalisesCurvature) {
        node.stiffness =
            std::min(h / (tuning::kRoughnessNodes * energy[1][j] + 1e-280), most * square);
      }
      node.slack = tuning::kRoughnessNodes * energy[2][j] / h;
    }
  }

  // The spline's variance is smooth and grows in gaps, but it takes the penalties for known. The
  // average's is honest but ragged. So the first is scaled to the second.
  void calibrate(KernelAverage& average) {
    std::vector<double> log_ratio(nodes_.size());
    for (std::size_t j = 0; j < nodes_.size(); ++j) {
      if (observed_[j] == 0) continue;
      log_ratio[j] = simd::log(source_[j]->variance) - simd::log(variance_[j]);
    }
    average(log_ratio);
    for (std::size_t j = 0; j < nodes_.size(); ++j) variance_[j] *= simd::exp(log_ratio[j]);
  }

  std::vector<SplineNode> nodes_;
  std::vector<const AverageKnot*> source_;
  std::vector<std::uint8_t> observed_;
  std::vector<Jet> jets_;
  std::vector<double> variance_;
};

}  // namespace

Buffer<Segment> fit_adaptive_spline(Values x, Span<const AverageKnot> knots) {
  AdaptiveSpline spline(x, knots);
  spline.run();
  return spline.segments();
}

}  // namespace locbayes::curve
