#include "noise/blurred_edge.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace locbayes {
namespace {

using EdgeResidual = BlurredEdgeLaw::EdgeResidual;

constexpr double kLogisticVariance = kPi * kPi / 3;
constexpr double kOutlierDensity = 0.003;
constexpr double kWidestBlur = 0.4;
constexpr double kCaution = 1.2;      // on the variance of the fit
constexpr double kMostDeviance = 12;  // that one response may offer a window
constexpr double kOutlierDeviance = 4;

// What one reading says, in units of the scale
struct EdgeScore {
  double blur;
  double depth;
  double score;  // for f, if the reading is no outlier
  double information;
  double sound;  // the probability that it is none
};

struct BlurredDensity {
  double side;
  double scale;
  double own_blur;

  LOCBAYES_INLINE EdgeScore score(const EdgeResidual& residual) const {
    const double slope = std::abs(side);
    const double square =
        own_blur * own_blur + kCaution * residual.variance / (scale * scale * kLogisticVariance);
    const double b = simd::min(std::sqrt(square), kWidestBlur);
    // Blur moves the edge of a falling density inward by its variance.
    const double depth = side == 0
                             ? 1 - std::abs(residual.value) / scale
                             : side * residual.value / scale - kLogisticVariance * b * b * (1 - b);
    const double inside = 1 / (1 + simd::exp(-depth / b));
    const double inward = side - (1 - slope) * std::copysign(1.0, residual.value);
    return {b, depth, inward * (slope - (1 - inside) / b), (1 - slope * b) / (2 * b),
            inside / (inside + kOutlierDensity)};
  }

  // ln ∫ exp(-d) Λ(d / b) dd = ln(πb / sin πb) ≈ (πb)² / 6
  LOCBAYES_INLINE double log_density(const EdgeResidual& residual) const {
    const double b = score(residual).blur;
    const double depth = score(residual).depth;
    const double fall = std::abs(side) * (simd::min(depth, 8.0) + kLogisticVariance * b * b / 2);
    return simd::log(1 / (simd::exp(fall) + simd::exp(fall - depth / b)) +
                     (depth < 0 ? kOutlierDensity : 0));
  }
};

LOCBAYES_VECTORISED double total_log_density(BlurredDensity density,
                                             Span<const EdgeResidual> residuals) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < residuals.size(); ++i) sum += density.log_density(residuals[i]);
  return sum - residuals.size() * std::log(density.scale);
}

// A reading far beyond the edge is an outlier, unless a jump is misplaced. So it keeps a weak pull
// toward itself, as does one far out on a one-sided law's long side. A reading at the edge asks for
// a long step. With the same score and more precision it asks for a short one. One that
// may lie across a cliff is taken as if the noise were Gaussian.
LOCBAYES_VECTORISED void edge_responses(BlurredDensity density, const double* y,
                                        const ScoringBlock& block) {
  const double* weight = block.rows.weight.data();
  const double* pilot = block.pilot.mean.data();
  const double* pilot_sd = block.pilot.sd.data();
  const double* bias = block.pilot.bias.data();
  double* response = block.response.data();
  double* precision = block.precision.data();
  const std::size_t count = block.rows.size();
  LOCBAYES_INDEPENDENT
  for (std::size_t i = 0; i < count; ++i) {
    const double unit = density.scale / std::sqrt(weight[i]);
    const double reach = (y[i] - pilot[i]) / unit;
    const EdgeScore own =
        density.score({reach * density.scale, pilot_sd[i] * pilot_sd[i] * weight[i]});
    const double deep = simd::max(own.depth, 1.0);
    const double near = blend(simd::max(own.information, own.score * own.score / kMostDeviance),
                              1 / deep, deep * deep * deep * deep, 1000);
    const double far = (1 - own.sound) * kOutlierDeviance / (reach * reach + 1);
    const bool is_unlikely = own.depth < -3 * own.blur || own.depth > 5;
    const bool is_across = is_unlikely && std::abs(reach) * unit < 6 * bias[i];
    const double total = is_across ? (density.side == 0 ? 3 : 1) : own.sound * near + far;
    const double step = (own.sound * own.score + far * reach) / total;
    response[i] = pilot[i] + unit * (is_across ? reach - density.side : step);
    precision[i] = total / (unit * unit);
  }
}

// The variance over the square of the scale
double relative_variance(const Edge& edge) { return edge.side == 0 ? 1.0 / 3 : 1; }

}  // namespace

BlurredEdgeLaw::BlurredEdgeLaw(const Law& sharp, const Edge& edge, const Sample& sample)
    : Law(sample), sharp_(sharp), edge_(edge), least_scale_(sample.y_rounding()) {}

double BlurredEdgeLaw::linked(double y) const {
  return edge_.link == Link::kLog ? simd::log(std::max(y, edge_.lowest_reading)) : y;
}

EdgeResidual BlurredEdgeLaw::residual(const Batch& batch, std::size_t i) const {
  const double f = batch.f[i];
  const double sd = batch.f_sd.empty() ? 0 : batch.f_sd[i] / (edge_.link == Link::kLog ? f : 1);
  return {(linked(batch.y[i]) - linked(f)) * std::sqrt(batch.weight_at(i)),
          sd * sd * batch.weight_at(i)};
}

double BlurredEdgeLaw::blur() const {
  const double side = edge_.side;
  const double evidence = total_log_density({side, edge_.scale, own_blur_}, residuals_) -
                          total_log_density({side, edge_.scale, 0}, residuals_);
  return evidence > 1 ? own_blur_ * std::sqrt(kLogisticVariance) : 0;
}

void BlurredEdgeLaw::log_likelihood(const Batch& batch, Span<double> out) const {
  const BlurredDensity density{static_cast<double>(edge_.side), edge_.scale, own_blur_};
  for (std::size_t i = 0; i < batch.size(); ++i) out[i] = density.log_density(residual(batch, i));
}

// The readings, less the mean of the noise
FirstResponses BlurredEdgeLaw::first_responses(const Sample& /*sample*/, const WeightedRows& rows,
                                               Link /*link*/, ResponseStorage& storage,
                                               int /*threads*/) const {
  storage.y.resize(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    storage.y[i] = linked(rows.y[i]) - edge_.side * edge_.scale / std::sqrt(rows.weight_at(i));
  }
  const double variance = relative_variance(edge_) * edge_.scale * edge_.scale;
  return {{{storage.y, rows.weight}, variance, edge_.link == Link::kLog}, true};
}

bool BlurredEdgeLaw::learn_variance(double variance) {
  if (edge_.link == Link::kLog) return false;
  const double found = std::max(std::sqrt(variance / relative_variance(edge_)), least_scale_);
  const double assumed = std::exchange(edge_.scale, std::min(found, 1.2 * edge_.scale));
  return edge_.side != 0 && edge_.scale < 0.97 * assumed;
}

void BlurredEdgeLaw::working_responses(const ScoringBlock& block) const {
  std::array<double, ScoringBlock::kMostRows> y;
  for (std::size_t i = 0; i < block.rows.size(); ++i) y[i] = linked(block.rows.y[i]);
  edge_responses({static_cast<double>(edge_.side), edge_.scale, own_blur_}, y.data(), block);
}

// No opposite edge cancels the error of a one-sided law's blur.
ScoringPlan BlurredEdgeLaw::scoring_plan() const {
  return {edge_.link == Link::kLog ? 1 : 0.85, edge_.side == 0 ? 1 : 1.4, 5};
}

// A compass search for the likeliest blur and scale, in steps that shrink.
void BlurredEdgeLaw::refine(const Batch& batch, double /*spent*/) {
  residuals_.resize(batch.size());
  for (std::size_t i = 0; i < batch.size(); ++i) residuals_[i] = residual(batch, i);
  BlurredDensity best{static_cast<double>(edge_.side), edge_.scale, own_blur_};
  double most = total_log_density(best, residuals_);
  const auto improves = [&](double stretch, double widen) {
    const BlurredDensity trial{best.side, best.scale * stretch,
                               std::clamp(best.own_blur * widen, 1e-3, kWidestBlur)};
    const double value = total_log_density(trial, residuals_);
    if (!(value > most)) return false;
    most = value;
    best = trial;
    return true;
  };
  for (int round = 0; round < 9; ++round) {
    const double step = 2 * std::pow(0.6, round);
    const double stretch = std::exp(step / (edge_.side == 0 ? 24 : 8));
    if (edge_.link != Link::kLog && !improves(stretch, 1)) improves(1 / stretch, 1);
    if (step > 0.2 && !improves(1, std::exp(step))) improves(1, std::exp(-step));
  }
  edge_.scale = edge_.link == Link::kLog ? 1 : std::max(best.scale, least_scale_);
  own_blur_ = best.own_blur;
}

}  // namespace locbayes
