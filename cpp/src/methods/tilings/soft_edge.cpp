#include "methods/tilings/soft_edge.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "methods/tilings/scoring.hpp"

namespace locbayes::tilings {
namespace {

// At the depth r, the density is about e^(-slope r) Λ(r / b) + kStrays, where Λ is the logistic
// function and the slope is 1 for a one-sided law and otherwise 0. The pilot's error adds to b.
constexpr double kStrays = 0.003;
constexpr double kWidestBlur = 0.45;
constexpr double kLogisticVariance = kPi * kPi / 3;

struct Edge {
  double depth;
  double blur;
  double inside;  // Λ

  LOCBAYES_INLINE Edge(const EdgeRows& rows, double residual, double unit, double pilot_sd,
                       double own_blur)
      : depth(rows.depth(residual, unit)),
        blur(simd::min(std::sqrt(own_blur * own_blur +
                                 pilot_sd * pilot_sd / (unit * unit * kLogisticVariance)),
                       kWidestBlur)),
        inside(1 / (1 + simd::exp(-depth / blur))) {}
};

// ∫ e^-r Λ(r / b) dr = πb / sin πb
LOCBAYES_VECTORISED double log_likelihood(const EdgeRows& rows, const Glimpse& some, double scale,
                                          double blur) {
  const double slope = std::abs(rows.side);
  const double* y = some.y.data();
  const double* weight = some.weight.data();
  const double* mean = some.mean.data();
  const double* sd = some.sd.data();
  const std::size_t count = some.y.size();
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < count; ++i) {
    const Edge edge(rows, y[i] - mean[i], scale / std::sqrt(weight[i]), sd[i], blur);
    const double angle = kPi * edge.blur * edge.blur * kPi;
    const double log_height = -simd::clamp(edge.depth, -2.0, 8.0) - angle * (1.0 / 6 + angle / 180);
    sum += simd::log(simd::exp(slope * log_height) * edge.inside + (edge.depth < 0 ? kStrays : 0));
  }
  return sum - count * std::log(scale);
}

// A reading far beyond the edge is a stray, unless a jump is misplaced. So it keeps a weak pull
// toward itself, as does one far out on a one-sided law's long side.
LOCBAYES_VECTORISED void stand_in_edge(const EdgeRows& rows, double blur, const Block& block) {
  constexpr double kStrayDeviance = 12;
  constexpr double kMostGain = 5;
  const double slope = std::abs(rows.side);
  const double* y = &rows.y[block.first];
  const double* weight = &rows.weights.values[block.first];
  const double* pilot = block.pilot.data();
  const double* pilot_sd = block.pilot_sd.data();
  double* reading = block.reading.data();
  double* precision = block.precision.data();
  const std::size_t count = block.pilot.size();
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) {
    const double unit = rows.scale / std::sqrt(weight[i]);
    const double reach = (y[i] - pilot[i]) / unit;
    const Edge edge(rows, y[i] - pilot[i], unit, pilot_sd[i], blur);
    const double inward = rows.side - (1 - slope) * std::copysign(1.0, reach);
    const double score = inward * (slope - (1 - edge.inside) / edge.blur);
    const double information = (1 - slope * edge.blur) / (2 * edge.blur);
    const double deep = simd::max(edge.depth, 1.0);
    const double near = blend(simd::max(information, score * score / kMostGain), 1 / deep,
                              deep * deep * deep * deep, 1000);
    const double far = kStrayDeviance / (reach * reach + 1);
    const double sound = edge.inside / (edge.inside + kStrays);
    const double total = sound * near + (1 - sound) * far;
    reading[i] = pilot[i] + unit * (sound * score + (1 - sound) * far * reach) / total;
    precision[i] = total / (unit * unit);
  }
}

class EdgeScorer final : public Scorer {
 public:
  EdgeScorer(const Job& job, EdgeRows& rows) : job_(job), rows_(rows) {}

  double blur() const { return blur_; }

  void stand_in(const Block& block) const override { stand_in_edge(rows_, blur_, block); }

  // A compass search, in steps that halve.
  void refit(const Path& pilot) override {
    const Glimpse some = job_.glimpse(pilot, rows_.y, rows_.weights.values);
    double best = log_likelihood(rows_, some, rows_.scale, blur_);
    const auto attempt = [&](double scale, double blur) {
      if (blur < 1e-3 || blur > kWidestBlur) return false;
      const double value = log_likelihood(rows_, some, scale, blur);
      if (!(value > best)) return false;
      best = value;
      rows_.scale = scale;
      blur_ = blur;
      return true;
    };
    for (const double step : {0.8, 0.4, 0.2, 0.1, 0.05}) {
      if (!attempt(rows_.scale, blur_ * std::exp(step)))
        attempt(rows_.scale, blur_ * std::exp(-step));
      if (rows_.link == Link::kLog) continue;
      const double change = std::exp(rows_.side == 0 ? step / 16 : step / 4);
      if (!attempt(rows_.scale * change, blur_)) attempt(rows_.scale / change, blur_);
    }
  }

 private:
  const Job& job_;
  EdgeRows& rows_;
  double blur_ = 0.04;
};

}  // namespace

// The layer of readings next to the edge is compared with those behind it. Even at a sharp edge it
// is short of a reading or two for each tile. A one-sided density is taken to fall at half the
// exponential's rate, since many that users bring start flat.
bool edge_seems_blurred(const EdgeRows& rows, const Glimpse& some, double tiles,
                        double pilot_tiles) {
  if (tiles > 1.6 * pilot_tiles + 3 && tiles * 30 < rows.y.size()) return true;
  const double excused = ((rows.side == 0 ? 8 : 3) + 1.5 * tiles) / some.stride;
  const double count = some.y.size();
  std::vector<double> depths(some.y.size());
  for (std::size_t i = 0; i < depths.size(); ++i) {
    depths[i] = rows.depth(some.y[i] - some.mean[i], rows.scale / std::sqrt(some.weight[i]));
  }
  const auto within = [&](double most) -> double {
    return std::count_if(depths.begin(), depths.end(),
                         [most](double depth) { return depth < most; });
  };
  for (int step = 0; step < std::log(0.28 * count / 30) / -std::log(0.6); ++step) {
    const double layer = 0.28 * std::pow(0.6, step);
    const double back = std::min(6 * layer, layer + 0.4);
    const double first = within(layer);
    const double expected =
        (within(back) - first) * layer / (back - layer) * (1 + back / 4 * std::abs(rows.side));
    if (expected - first > std::max(excused + 1.6 * std::sqrt(expected), 0.2 * expected))
      return true;
  }
  return false;
}

SoftEdge fit_soft_edge(Job& job, EdgeRows& rows, Path pilot) {
  constexpr ScoringPlan kPlan{/*fewest_passes=*/3, /*most_passes=*/7};
  EdgeScorer scorer(job, rows);
  scorer.refit(pilot);
  Tiled tiled = follow_scores(job, scorer, std::move(pilot), kPlan);
  const Glimpse some = job.glimpse(tiled.path, rows.y, rows.weights.values);
  const double evidence = log_likelihood(rows, some, rows.scale, scorer.blur()) -
                          log_likelihood(rows, some, rows.scale, 0);
  return {std::move(tiled), evidence > 1 ? scorer.blur() * std::sqrt(kLogisticVariance) : 0};
}

}  // namespace locbayes::tilings
