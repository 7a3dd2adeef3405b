// The rays of ceiling.cpp, for the shapes g(u) = 1 + s (u - ū). Between the slopes of two edges
// of the hull, one corner holds the line back, and the density of s is smooth and nearly
// exponential. So each such stretch gets nodes of its own, and nothing has to be searched for.
#include "local/posterior/edge/ceiling_line.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "local/posterior/edge/power_mixture.hpp"
#include "local/posterior/edge/sliding_hull.hpp"
#include "local/posterior/power_tails.hpp"

namespace locbayes {
namespace {

constexpr int kLanes = 8;

int whole_lanes(int count) { return (count + kLanes - 1) / kLanes * kLanes; }

// products[k] = ∏ g(u) at slopes[k], over `factors` points u
LOCBAYES_VECTORISED void multiply_shapes(const double* points, int factors, double mean_u,
                                         int count, const double* slopes, double* products) {
  for (int start = 0; start < count; start += kLanes) {
    double product[kLanes] = {1, 1, 1, 1, 1, 1, 1, 1};
    for (int i = 0; i < factors; ++i) {
#pragma omp simd
      for (int k = 0; k < kLanes; ++k) product[k] *= 1 + slopes[start + k] * (points[i] - mean_u);
    }
#pragma omp simd
    for (int k = 0; k < kLanes; ++k) products[start + k] = product[k];
  }
}

// The density of s is weight r₁^-κ. Leaves its logarithm in `logs`, and returns where it peaks.
LOCBAYES_VECTORISED int log_densities(int count, double kappa, const double* starts, double* logs) {
#pragma omp simd
  for (int k = 0; k < count; ++k) logs[k] -= kappa * simd::log(starts[k]);
  int peak = 0;
  for (int k = 1; k < count; ++k) peak = logs[k] > logs[peak] ? k : peak;
  return peak;
}

// One corner's stretch of s, from its denser end.
struct SlopeInterval {
  double from, length;
  // How far the log density falls along it, and roughly its mass.
  double fall, mass;
  double offset, inverse_y;
};

// The midpoint rule in q, where s = from + length q / (1 + c (1 - q)) crowds the dense end.
LOCBAYES_VECTORISED void place_nodes(const SlopeInterval stretch, int count, double* slopes,
                                     double* volumes, double* inverse_starts) {
  const double c = stretch.fall / 2;
  const double step = 1.0 / count;
#pragma omp simd
  for (int k = 0; k < count; ++k) {
    const double q = (k + 0.5) * step;
    const double squeeze = 1 / (1 + c * (1 - q));
    slopes[k] = stretch.from + stretch.length * q * squeeze;
    volumes[k] = std::abs(stretch.length) * step * (1 + c) * squeeze * squeeze;
    inverse_starts[k] = (1 + slopes[k] * stretch.offset) * stretch.inverse_y;
  }
}

LOCBAYES_VECTORISED void to_shares(int count, const double* volumes, double* mass) {
  double total = 0;
#pragma omp simd reduction(+ : total)
  for (int k = 0; k < count; ++k) total += mass[k] *= volumes[k];
#pragma omp simd
  for (int k = 0; k < count; ++k) mass[k] *= 1 / total;
}

class CeilingLinePosterior : public PolytopePosterior {
 public:
  CeilingLinePosterior(const Sample& sample, const LimitRule& rule, const LocalModel& model,
                       const DesignRule::DesignMoments& tree, std::unique_ptr<Posterior> general)
      : sample_(sample),
        model_(model),
        hull_(sample, rule, SlidingHull::HullSide::kLower),
        design_(sample, tree, model.size),
        general_(std::move(general)) {}

  WindowEstimate fit(const Neighbourhood& window) override {
    if (!find_corners(window) || !find_stretches()) return general_->fit(window);
    Spread spread = integrate(0, kStandard);
    if (spread.grainy()) spread = integrate(0, kFine);
    return {marginal_.quantile(0.5), spread.sd};
  }

  std::optional<RoughEstimate> rough_fit(const Neighbourhood& window) override {
    if (!find_corners(window) || !find_stretches()) return std::nullopt;
    const Spread spread = rough_spread(frame_(window.centre));
    return RoughEstimate{{spread.mean, spread.sd}, 1.5 * spread.sd};
  }

  std::optional<PosteriorExtent> extent() override {
    if (corners_.empty()) return std::nullopt;
    const Spread left = rough_spread(PosteriorExtent::kEnds[0]),
                 right = rough_spread(PosteriorExtent::kEnds[1]);
    const double slope =
        (right.mean - left.mean) / (PosteriorExtent::kEnds[1] - PosteriorExtent::kEnds[0]);
    return PosteriorExtent{
        frame_, {left.mean - slope * PosteriorExtent::kEnds[0], slope}, {left, right}, most_rows_};
  }

  double quantile(double probability) override {
    if (corners_.empty()) return general_->quantile(probability);
    if (most_nodes_ < kForTails) integrate(0, kForTails);
    return marginal_.quantile(probability);
  }

  double coefficient(int p) override {
    if (corners_.empty()) return general_->coefficient(p);
    integrate(p, kFine);
    return marginal_.quantile(0.5);
  }

 private:
  // The nodes of a stretch that holds all the mass.
  static constexpr int kStandard = 24;
  static constexpr int kForTails = 128;
  static constexpr int kFine = 512;

  bool find_corners(const Neighbourhood& window) {
    window_ = window;
    kappa_ = ceiling_kappa(model_, window);
    if (lacks_variance(1 / model_.m, model_.size, sample_, window)) {
      corners_ = {};
    } else {
      corners_ = hull_.corners(window.first, window.last);
    }
    return !corners_.empty();
  }

  // Of f(u). Each stretch is taken for two points of equal mass, with about its mean and variance.
  Spread rough_spread(double u) const {
    const double origin = 1 / stretches_.front().inverse_y;
    double first = 0;
    double second = 0;
    for (const SlopeInterval& stretch : stretches_) {
      for (const double depth : {1 / (5 + 3 * stretch.fall), 1 / (1.25 + stretch.fall / 2)}) {
        const double s = stretch.from + depth * stretch.length;
        const double value =
            (1 + s * (u - mean_u_)) / ((1 + s * stretch.offset) * stretch.inverse_y);
        first += stretch.mass * (value - origin);
        second += stretch.mass * (value - origin) * (value - origin);
      }
    }
    first /= 2 * total_mass_;
    const double mean = (origin + first) * kappa_ / (kappa_ - 1);
    const double scatter = std::max(second / (2 * total_mass_) - first * first, 0.0);
    return {mean, std::sqrt(scatter + mean * mean / (kappa_ * (kappa_ - 2)))};
  }

  // -Σ ln g(xᵢ) / m at each of `slopes_`
  void log_weights(Buffer<double>& logs) {
    const auto count = static_cast<int>(slopes_.size());
    products_.resize(count);
    std::fill(logs.begin(), logs.end(), 0.0);
    for (const DesignRule::Group& group : design_.groups()) {
      multiply_shapes(&design_.points()[group.first], group.last - group.first, mean_u_, count,
                      slopes_.data(), products_.data());
      add_logs(count, -group.weight / model_.m, products_.data(), logs.data());
    }
  }

  // The derivative in s of the log density, while the corner at ū + `offset` holds.
  double rate_at(double s, double offset) const {
    const Coefficients means = design_.mean_basis({1 - s * mean_u_, s});
    return kappa_ * offset / (1 + s * offset) -
           (means[1] - mean_u_ * means[0]) * window_.count() / model_.m;
  }

  // Where rounding has spoiled them, it leaves the window to the general method.
  bool find_stretches() {
    frame_ = frame_of_rows(sample_, window_.first, window_.last);
    design_.cover(window_);
    mean_u_ = design_.mean_u();

    // The line of each edge is start (1 + slope (u - ū)). The last one pads the lanes.
    const auto edges = static_cast<int>(corners_.size()) - 1;
    const int count = whole_lanes(edges);
    for (Buffer<double>* buffer : {&slopes_, &starts_, &logs_}) buffer->resize(count);
    for (int e = 0; e < count; ++e) {
      const SlidingHull::Corner* edge = &corners_[std::min(e, edges - 1)];
      const double rise = (edge[1].y - edge[0].y) / (edge[1].x - edge[0].x);
      starts_[e] = edge[0].y + rise * frame_.scale * (mean_u_ - frame_(edge[0].x));
      slopes_[e] = rise * frame_.scale / starts_[e];
    }
    int peak = 0;
    for (int round = 0; round < 2; ++round) {
      log_weights(logs_);
      peak = log_densities(count, kappa_, starts_.data(), logs_.data());
      const double s = slopes_[peak];
      if (round > 0 || !design_.follow({1 - s * mean_u_ + 1 / kappa_, s})) break;
    }

    // A row that enters or leaves tilts the log density by up to 1 for each unit of s.
    most_rows_ = kInfinity;
    for (int e = 0; e < edges; ++e) {
      const double spare = (logs_[peak] - logs_[e] + 1) / 2;
      most_rows_ = simd::min(spare / (2 * std::abs(slopes_[e] - slopes_[peak])), most_rows_);
    }

    // Corner j holds between edges j - 1 and j. An end corner holds until g falls to 0 there.
    constexpr double kNegligible = 16;
    stretches_.clear();
    total_mass_ = 0;
    for (int j = 0; j <= edges; ++j) {
      const bool end = j == 0 || j == edges;
      const int dense = j == 0 || (!end && logs_[j] > logs_[j - 1]) ? j : j - 1;
      if (logs_[dense] < logs_[peak] - kNegligible) continue;
      const int sparse = 2 * j - 1 - dense;
      const double offset = frame_(corners_[j].x) - mean_u_;
      const double length = (end ? -1 / offset : slopes_[sparse]) - slopes_[dense];
      double fall = end ? kappa_ : logs_[dense] - logs_[sparse];
      // The mass of a long fall lies at its start, where the rate can be far from the mean rate.
      if (fall > kNegligible) fall = std::max(-rate_at(slopes_[dense], offset) * length, 4.0);
      const double mass = simd::exp(logs_[dense] - logs_[peak]) * std::abs(length) / (1 + fall);
      stretches_.push_back({slopes_[dense], length, fall, mass, offset, 1 / corners_[j].y});
      total_mass_ += mass;
    }
    if (!(total_mass_ > 0 && total_mass_ < kInfinity)) corners_ = {};
    return !corners_.empty();
  }

  Spread integrate(int p, int most_nodes) {
    most_nodes_ = most_nodes;
    const auto nodes_of = [&](const SlopeInterval& stretch) {
      const double share = stretch.mass / total_mass_;
      return share < 2e-4 ? 0 : whole_lanes(1 + static_cast<int>(most_nodes * std::sqrt(share)));
    };
    int count = 0;
    for (const SlopeInterval& stretch : stretches_) count += nodes_of(stretch);
    for (Buffer<double>* buffer : {&slopes_, &starts_, &volumes_, &mass_}) buffer->resize(count);
    int done = 0;
    for (const SlopeInterval& stretch : stretches_) {
      const int nodes = nodes_of(stretch);
      if (nodes > 0) place_nodes(stretch, nodes, &slopes_[done], &volumes_[done], &starts_[done]);
      done += nodes;
    }
    log_weights(mass_);
    marginal_.weigh(kappa_, starts_, {}, mass_.data());
    to_shares(count, volumes_.data(), mass_.data());

    // θ₀ = r g(u₀) and θ₁ = r s h / scale
    const double base = p == 0 ? 1 : 0;
    const double rate = p == 0 ? frame_(window_.centre) - mean_u_ : window_.width / frame_.scale;
    for (double& slope : slopes_) slope = base + rate * slope;
    return marginal_.take_marginal(mass_, slopes_);
  }

  const Sample& sample_;
  LocalModel model_;
  SlidingHull hull_;
  DesignRule design_;
  std::unique_ptr<Posterior> general_;

  // Of the window in hand. It has no corners if `general_` took it.
  Neighbourhood window_;
  Span<const SlidingHull::Corner> corners_;
  Frame frame_;
  double kappa_ = 0;
  double mean_u_ = 0;
  std::vector<SlopeInterval> stretches_;
  double total_mass_ = 0;
  double most_rows_ = 0;
  int most_nodes_ = 0;
  Buffer<double> slopes_, starts_, logs_, products_, volumes_, mass_;
  PowerMixture marginal_;
};

}  // namespace

std::unique_ptr<PolytopePosterior> ceiling_line_posterior(const Sample& sample,
                                                          const LimitRule& rule,
                                                          const LocalModel& model,
                                                          const DesignRule::DesignMoments& tree,
                                                          std::unique_ptr<Posterior> general) {
  return std::make_unique<CeilingLinePosterior>(sample, rule, model, tree, std::move(general));
}

}  // namespace locbayes
