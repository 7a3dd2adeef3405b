#include "methods/tilings/smooth/scoring.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "support/parallel.hpp"

namespace locbayes::tilings {
namespace {

struct StandIns {
  explicit StandIns(const Job& job) : reading(job.sample.y.size()), precision(reading.size()) {}

  Buffer<double> reading;
  Buffer<double> precision;
};

void stand_in_all(const Job& job, const Scorer& scorer, const Path& pilot, Span<double> reading,
                  Span<double> precision) {
  in_chunks(reading.size(), job.threads, [&](std::size_t from, std::size_t to) {
    std::array<double, Block::kMostRows> mean, sd;
    for (std::size_t first = from; first < to; first += Block::kMostRows) {
      const std::size_t count = std::min(Block::kMostRows, to - first);
      pilot.evaluate({&job.sample.x[first], count}, job.spots.x_scale, mean.data(), sd.data(),
                     nullptr);
      scorer.stand_in({first,
                       {mean.data(), count},
                       {sd.data(), count},
                       reading.subspan(first, count),
                       precision.subspan(first, count)});
    }
  });
}

Tiled score_once(Job& job, Scorer& scorer, const Path& pilot, const ScoringPlan& plan,
                 Purpose purpose, StandIns& rows) {
  stand_in_all(job, scorer, pilot, rows.reading, rows.precision);
  Tiled tiled =
      job.gaussian_pass(rows.reading, rows.precision, plan.variance_for_tiles, true, purpose).tiled;
  for (Arc& arc : tiled.path.arcs) {
    arc.variance *= plan.variance_for_bands / plan.variance_for_tiles;
    arc.variance_slope *= plan.variance_for_bands / plan.variance_for_tiles;
  }
  scorer.refit(tiled.path);
  return tiled;
}

// Whether a pass has moved the path but little, on average and as a whole.
bool settled(const Glimpse& before, const Glimpse& after, double tolerance) {
  double moved = 0;
  double freedom = 0;
  double drift = 0;
  double total = 0;
  for (std::size_t i = 0; i < after.mean.size(); ++i) {
    const double step = after.mean[i] - before.mean[i];
    moved += after.weight[i] * step * step;
    freedom += after.weight[i] * after.sd[i] * after.sd[i];
    drift += after.weight[i] * step;
    total += after.weight[i];
  }
  // A path that follows nearly every reading is vague, and would excuse any move.
  const double allowed = std::min(tolerance * freedom, 0.1 * after.mean.size());
  return moved < allowed && drift * drift < 0.2 * freedom * total;
}

}  // namespace

void refine_law(const Job& job, const Path& pilot, Link link, const Variance& variance) {
  if (!job.law.needs_pilot()) return;
  Glimpse some = job.glimpse(pilot, job.sample.y, job.sample.weight);
  undo_link(link, some.mean, some.sd);
  double leverage = 0;
  for (std::size_t i = 0; i < some.y.size(); ++i) {
    leverage += std::min(some.sd[i] * some.sd[i] * some.weight[i] / variance(some.mean[i]), 1.0);
  }
  job.law.refine({some.y, some.weight, some.mean}, leverage / some.y.size());
}

Path score_roughly(Job& job, Scorer& scorer, const Path& pilot, const ScoringPlan& plan) {
  StandIns rows(job);
  return score_once(job, scorer, pilot, plan, Purpose::kRoughPilot, rows).path;
}

Tiled follow_scores(Job& job, Scorer& scorer, Path pilot, const ScoringPlan& plan) {
  StandIns rows(job);
  const auto glimpse = [&](const Path& path) {
    return job.glimpse(path, rows.reading, rows.precision);
  };
  for (int pass = 1;; ++pass) {
    Tiled tiled = score_once(job, scorer, pilot, plan, Purpose::kResult, rows);
    if (pass == plan.most_passes || settled(glimpse(pilot), glimpse(tiled.path), plan.last_move)) {
      return tiled;
    }
    pilot = std::move(tiled.path);
  }
}

}  // namespace locbayes::tilings
