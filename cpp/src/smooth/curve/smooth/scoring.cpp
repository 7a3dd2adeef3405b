#include "smooth/curve/smooth/scoring.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "support/parallel.hpp"

namespace locbayes::curve {
namespace {

struct StandIns {
  explicit StandIns(const Job& job) : reading(job.sample.y.size()), precision(reading.size()) {}

  Buffer<double> reading;
  Buffer<double> precision;
};

// The product of the old stand-ins to the power `kept`, and the new to the rest.
void damp(const Block& block, double kept, double* reading, double* precision) {
  for (std::size_t i = 0; i < block.reading.size(); ++i) {
    const double fresh = (1 - kept) * block.precision[i];
    precision[i] = kept * precision[i] + fresh;
    reading[i] += (block.reading[i] - reading[i]) * (fresh / precision[i]);
  }
}

void stand_in_all(const Job& job, const Scorer& scorer, const CubicPath& pilot, double kept,
                  StandIns& rows) {
  in_chunks(rows.reading.size(), job.threads, [&](std::size_t from, std::size_t to) {
    std::array<double, Block::kMostRows> mean, sd, new_reading, new_precision;
    for (std::size_t first = from; first < to; first += Block::kMostRows) {
      const std::size_t count = std::min(Block::kMostRows, to - first);
      pilot.evaluate({&job.sample.x[first], count}, job.distinct.x_scale, mean.data(), sd.data(),
                     nullptr);
      double* reading = &rows.reading[first];
      double* precision = &rows.precision[first];
      const Block block{first,
                        {mean.data(), count},
                        {sd.data(), count},
                        {kept > 0 ? new_reading.data() : reading, count},
                        {kept > 0 ? new_precision.data() : precision, count}};
      scorer.stand_in(block);
      if (kept > 0) damp(block, kept, reading, precision);
    }
  });
}

Tiled fit_stand_ins(Job& job, Scorer& scorer, const StandIns& rows, const ScoringPlan& plan,
                    Purpose purpose) {
  Tiled tiled =
      job.gaussian_pass(rows.reading, rows.precision, plan.variance_for_tiles, true, purpose).tiled;
  for (Segment& segment : tiled.path.segments) {
    segment.variance *= plan.variance_for_bands / plan.variance_for_tiles;
    segment.variance_slope *= plan.variance_for_bands / plan.variance_for_tiles;
  }
  scorer.refit(tiled.path);
  return tiled;
}

struct Move {
  double squares;  // in standard errors of the readings
  bool is_small;   // on average and as a whole
};

Move measure_move(const Glimpse& before, const Glimpse& after, double tolerance) {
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
  return {moved, moved < allowed && drift * drift < 0.2 * freedom * total};
}

}  // namespace

void refine_law(const Job& job, const CubicPath& pilot, Link link, const Variance& variance) {
  if (!job.law.needs_pilot()) return;
  Glimpse some = job.glimpse(pilot, job.sample.y, job.sample.weight);
  undo_link(link, some.mean, some.sd);
  double leverage = 0;
  for (std::size_t i = 0; i < some.y.size(); ++i) {
    leverage += std::min(some.sd[i] * some.sd[i] * some.weight[i] / variance(some.mean[i]), 1.0);
  }
  job.law.refine({some.y, some.weight, some.mean}, leverage / some.y.size());
}

CubicPath score_roughly(Job& job, Scorer& scorer, const CubicPath& pilot, const ScoringPlan& plan) {
  StandIns rows(job);
  stand_in_all(job, scorer, pilot, 0, rows);
  return fit_stand_ins(job, scorer, rows, plan, Purpose::kRoughPilot).path;
}

Tiled follow_scores(Job& job, Scorer& scorer, CubicPath pilot, const ScoringPlan& plan) {
  StandIns rows(job);
  const auto glimpse = [&](const CubicPath& path) {
    return job.glimpse(path, rows.reading, rows.precision);
  };
  double kept = 0;
  double last_squares = kInfinity;
  for (int pass = 1;; ++pass) {
    stand_in_all(job, scorer, pilot, kept, rows);
    Tiled tiled = fit_stand_ins(job, scorer, rows, plan, Purpose::kResult);
    const Move move = measure_move(glimpse(pilot), glimpse(tiled.path), plan.last_move);
    if (pass == plan.most_passes || move.is_small) return tiled;
    // Moves that do not shrink are swings, and are damped ever more.
    if (move.squares > 0.7 * std::exchange(last_squares, move.squares)) kept = 1 / (2 - kept);
    pilot = std::move(tiled.path);
  }
}

}  // namespace locbayes::curve
