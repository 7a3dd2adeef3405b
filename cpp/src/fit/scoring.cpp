#include "fit/scoring.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "noise/working_responses.hpp"

namespace locbayes {
namespace {

// A fit at a few thousand rows, evenly spread
struct ThinnedFit {
  ThinnedFit(const Smoother& smoother, std::size_t rows)
      : stride(stride_for(rows)), mean((rows + stride - 1) / stride), sd(mean.size()) {
    smoother.read(0, stride, mean, sd);
  }

  std::size_t stride;
  std::vector<double> mean, sd;
};

struct Move {
  double squares;  // in standard errors of the responses
  double spent;    // the mean leverage
  bool is_small;   // on average and as a whole
};

Move measure_move(const ThinnedFit& before, const ThinnedFit& after, Values precision) {
  // The mean square of a last move, in the fit's variances. The next would be a small share of it.
  constexpr double kLastMove = 3;
  const std::size_t count = after.mean.size();
  double squares = 0;
  double freedom = 0;
  double drift = 0;
  double total = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const double weight = precision[i * after.stride];
    const double step = after.mean[i] - before.mean[i];
    squares += weight * step * step;
    freedom += std::min(weight * after.sd[i] * after.sd[i], 1.0);
    drift += weight * step;
    total += weight;
  }
  // A fit that follows nearly every reading is vague, and would excuse any move.
  const double allowed = std::min(kLastMove * freedom, 0.1 * count);
  return {squares, freedom / count, squares < allowed && drift * drift < 0.2 * freedom * total};
}

double mean_leverage(const ThinnedFit& fit, const Responses& responses) {
  double sum = 0;
  for (std::size_t i = 0; i < fit.sd.size(); ++i) {
    const double precision = responses.rows.weight_at(i * fit.stride) / responses.variance;
    sum += std::min(fit.sd[i] * fit.sd[i] * precision, 1.0);
  }
  return sum / fit.sd.size();
}

}  // namespace

// Returns whether that is all.
bool ScoringLoop::fit_first_responses() {
  constexpr int kMostTries = 8;
  for (int tries = 1;; ++tries) {
    auto [responses, have_long_tails, are_final] =
        law_.first_responses(sample_, rows_, link_, working_, threads_);
    if (have_long_tails) responses.rows.y = working_.y = smoother_.winsorised(responses);
    responses.variance = smoother_.smooth(responses, are_final ? Effort::kFull : Effort::kRough);
    const bool is_stale = law_.learn_variance(responses.variance);
    if (is_stale && tries < kMostTries) continue;
    if (law_.needs_pilot()) refine_law(mean_leverage({smoother_, rows_.size()}, responses));
    return are_final;
  }
}

Batch ScoringLoop::HeldOutRows::batch() const { return {y, weight, mean, sd}; }

ScoringLoop::HeldOutRows ScoringLoop::hold_out() const {
  HeldOutRows some;
  const std::size_t stride = stride_for(rows_.size());
  for (std::size_t i = 0; i < rows_.size(); i += stride) {
    some.y.push_back(rows_.y[i]);
    some.weight.push_back(rows_.weight_at(i));
  }
  some.mean.resize(some.y.size());
  some.sd.resize(some.y.size());
  std::vector<double> bias(some.y.size());
  smoother_.read_held_out(0, stride, {some.mean, some.sd, bias});
  undo_link(link_, some.mean, some.sd);
  return some;
}

// Residuals that are held out have spent nothing.
void ScoringLoop::refine_law(double spent) {
  law_.refine(hold_out().batch(), smoother_.holds_rows_out() ? 0 : spent);
}

double ScoringLoop::held_out_log_likelihood() const {
  HeldOutRows some = hold_out();
  // A rate of 0 is not certain, and must not rule a count out.
  const Range range = law_.inner_range();
  for (std::size_t i = 0; i < some.mean.size(); ++i) {
    const double room = std::min(some.sd[i] / 2, (range.high - range.low) / 4);
    some.mean[i] = std::clamp(some.mean[i], range.low + room, range.high - room);
  }
  std::vector<double> terms(some.y.size());
  law_.log_likelihood(some.batch(), terms);
  return std::accumulate(terms.begin(), terms.end(), 0.0);
}

void ScoringLoop::run() {
  if (!fit_first_responses()) resume();
}

void ScoringLoop::resume() {
  constexpr int kMostPasses = 12;
  const auto read_pilot = [&](std::size_t first, const PilotStorage& out) {
    smoother_.read_held_out(first, 1, out);
  };
  const ScoringPlan plan = law_.scoring_plan();
  ThinnedFit before(smoother_, rows_.size());
  double kept = 0;
  double last_squares = kInfinity;
  for (int pass = 1;; ++pass) {
    take_working_responses(law_, rows_, link_, read_pilot, kept, working_, threads_);
    smoother_.smooth({{working_.y, working_.weight}, plan.variance_for_windows},
                     pass + 1 < plan.least_passes ? Effort::kRough : Effort::kFull);
    ThinnedFit after(smoother_, rows_.size());
    const Move move = measure_move(before, after, working_.weight);
    if (law_.needs_pilot()) refine_law(move.spent);
    before = std::move(after);
    if (pass < plan.least_passes) continue;
    if (pass == kMostPasses || move.is_small) return;
    // Moves that do not shrink are swings, and are damped ever more.
    if (move.squares > 0.7 * std::exchange(last_squares, move.squares)) kept = 1 / (2 - kept);
  }
}

std::unique_ptr<FittedFunction> ScoringLoop::finish() {
  const ScoringPlan plan = law_.scoring_plan();
  return smoother_.finish(link_, plan.variance_for_bands / plan.variance_for_windows);
}

}  // namespace locbayes
