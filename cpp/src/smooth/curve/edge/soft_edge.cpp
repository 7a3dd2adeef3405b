#include "smooth/curve/edge/soft_edge.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "noise/blurred_edge.hpp"
#include "smooth/curve/smooth/scoring.hpp"

namespace locbayes::curve {
namespace {

// A reading far beyond the edge is a stray, unless a jump is misplaced. So it keeps a weak pull
// toward itself, as does one far out on a one-sided law's long side.
LOCBAYES_VECTORISED void stand_in_edge(BlurredEdge edge, const double* y, const double* weight,
                                       const Block& block) {
  constexpr double kStrayDeviance = 12;
  constexpr double kMostGain = 5;
  const double* pilot = block.pilot.data();
  const double* pilot_sd = block.pilot_sd.data();
  double* reading = block.reading.data();
  double* precision = block.precision.data();
  const std::size_t count = block.pilot.size();
  LOCBAYES_INDEPENDENT
  for (std::size_t i = 0; i < count; ++i) {
    const double unit = edge.scale / std::sqrt(weight[i]);
    const double reach = (y[i] - pilot[i]) / unit;
    const BlurredEdge::Pull pull =
        edge.pull({reach * edge.scale, pilot_sd[i] * pilot_sd[i] * weight[i]});
    const double deep = simd::max(pull.depth, 1.0);
    const double near = blend(simd::max(pull.information, pull.score * pull.score / kMostGain),
                              1 / deep, deep * deep * deep * deep, 1000);
    const double far = (1 - pull.sound) * kStrayDeviance / (reach * reach + 1);
    const double total = pull.sound * near + far;
    reading[i] = pilot[i] + unit * (pull.sound * pull.score + far * reach) / total;
    precision[i] = total / (unit * unit);
  }
}

class EdgeScorer final : public Scorer {
 public:
  EdgeScorer(const Job& job, const EdgeRows& rows)
      : edge{static_cast<double>(rows.side), rows.scale, 0.04}, job_(job), rows_(rows) {}

  void stand_in(const Block& block) const override {
    stand_in_edge(edge, &rows_.y[block.first], &rows_.weights.values[block.first], block);
  }

  void refit(const CubicPath& pilot) override {
    const Glimpse some = job_.glimpse(pilot, rows_.y, rows_.weights.values);
    residuals.resize(some.y.size());
    for (std::size_t i = 0; i < residuals.size(); ++i) {
      residuals[i] = {(some.y[i] - some.mean[i]) * std::sqrt(some.weight[i]),
                      some.sd[i] * some.sd[i] * some.weight[i]};
    }
    edge.refit(residuals, rows_.link != Link::kLog);
  }

  BlurredEdge edge;
  std::vector<BlurredEdge::Residual> residuals;  // of the last pilot

 private:
  const Job& job_;
  const EdgeRows& rows_;
};

}  // namespace

// The layer of readings next to the edge is compared with those behind it. Even at a sharp edge it
// is short of a reading or two for each tile. A one-sided density is taken to fall at half the
// exponential's rate, since many that users bring start flat.
bool edge_seems_blurred(const EdgeRows& rows, const Glimpse& some, double tiles,
                        double pilot_tiles) {
  // A sharp edge resolves more detail than the pilot, the more so the longer the tiles.
  const double usual = 1.6 * std::max(std::pow(rows.y.size() / (300 * pilot_tiles), 0.08), 1.0);
  if (tiles > usual * pilot_tiles + 3 && tiles * 30 < rows.y.size()) return true;
  const double excused = ((rows.side == 0 ? 8 : 3) + 1.5 * tiles) / some.stride;
  const double count = some.y.size();
  std::vector<double> depths(some.y.size());
  for (std::size_t i = 0; i < depths.size(); ++i) {
    depths[i] = depth_inside(rows.side,
                             (some.y[i] - some.mean[i]) * std::sqrt(some.weight[i]) / rows.scale);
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

SoftEdge fit_soft_edge(Job& job, EdgeRows& rows, CubicPath pilot) {
  constexpr ScoringPlan kPlan{/*most_passes=*/5};
  EdgeScorer scorer(job, rows);
  scorer.refit(pilot);
  for (int pass = 0; pass < 2; ++pass) pilot = score_roughly(job, scorer, pilot, kPlan);
  Tiled tiled = follow_scores(job, scorer, std::move(pilot), kPlan);
  const BlurredEdge& edge = scorer.edge;
  rows.scale = edge.scale;
  const double evidence = edge.log_likelihood(scorer.residuals) -
                          BlurredEdge{edge.side, edge.scale, 0}.log_likelihood(scorer.residuals);
  return {std::move(tiled),
          evidence > 1 ? edge.own_blur * std::sqrt(BlurredEdge::kLogisticVariance) : 0};
}

}  // namespace locbayes::curve
