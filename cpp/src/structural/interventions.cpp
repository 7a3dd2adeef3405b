#include "structural/interventions.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "structural/tuning.hpp"
#include "support/quantile.hpp"

namespace locbayes::structural {
namespace {

Intervention outlier_at(const Observation& row, const RowScores& scores) {
  return {scores.reading, scores.reading_curvature, row.outlier};
}

double largest_near(Values values, std::size_t place, std::size_t reach) {
  return *std::max_element(values.begin() + (place - std::min(place, reach)),
                           values.begin() + std::min(place + reach + 1, values.size()));
}

}  // namespace

Intervention::Intervention(double slope, double curvature, double given)
    : size(slope / std::max(curvature, 1e-30)),
      variance(std::max(1 / std::max(curvature, 1e-30) - given, 1e-12 * given)) {}

double robust_variance_ratio(Observations rows, Span<const RowScores> scores) {
  constexpr double kShare = 0.85;
  constexpr double kNormalSquare = 2.072;  // at that quantile
  std::vector<double> squares;
  for (std::size_t i = 0; i < rows.size(); i += 1 + 2 * (rows.size() / 16384))
    squares.push_back(outlier_at(rows[i], scores[i]).squared_score());
  return std::max(select_quantile(squares, kShare) / kNormalSquare, 1e-6);
}

bool renew_interventions(Span<Observation> rows, Span<const RowScores> scores, double ratio,
                         bool takes_outliers, bool takes_jumps) {
  // A large one raises the scores around it, so smaller ones nearby wait for the next round.
  constexpr std::size_t kBeside = 2;
  constexpr std::size_t kNear = 32;
  constexpr double kShareOfLargest = 0.5;
  const double chance = 2 * std::log(rows.size());

  // Squared scores over their thresholds
  const auto excess = [&](const Intervention& one, double margin) {
    return one.squared_score() / (ratio * (chance + margin));
  };
  const auto jump_at = [&](std::size_t i) {
    return Intervention(scores[i].jump, scores[i].jump_curvature, rows[i].jump);
  };
  bool has_changed = false;
  Buffer<double> largest(rows.size());
  Buffer<std::uint8_t> is_jump(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Observation& row = rows[i];
    const Intervention outlier = outlier_at(row, scores[i]);
    const Intervention jump = jump_at(i);
    // One reading beyond a jump is an outlier.
    const bool may_jump = takes_jumps && i > 1 && i + 1 < rows.size() && row.x > rows[i - 1].x;
    double as_outlier = takes_outliers ? excess(outlier, tuning::kOutlierMargin) : 0;
    double as_jump = may_jump ? excess(jump, tuning::kJumpMargin) : 0;
    const auto renew = [&](double& variance, double& evidence, const Intervention& one) {
      if (variance == 0) return;
      variance = evidence > 1 ? one.size * one.size : 0;
      has_changed = has_changed || variance == 0;
      evidence = 0;
    };
    renew(row.outlier, as_outlier, outlier);
    renew(row.jump, as_jump, jump);
    largest[i] = std::max(as_outlier, as_jump);
    is_jump[i] = as_jump > as_outlier ? 1 : 0;
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!(largest[i] > 1) ||
        largest[i] < largest_near(largest, i, is_jump[i] == 1 ? kNear / 4 : kBeside) ||
        largest[i] < kShareOfLargest * largest_near(largest, i, kNear)) {
      continue;
    }
    const double size = is_jump[i] == 1 ? jump_at(i).size : outlier_at(rows[i], scores[i]).size;
    (is_jump[i] == 1 ? rows[i].jump : rows[i].outlier) = size * size;
    has_changed = true;
  }
  return has_changed;
}

void drop_doubtful_jumps(Span<Observation> rows, Span<const RowScores> scores) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    double& jump = rows[i].jump;
    if (jump > 0 &&
        jump_probability({scores[i].jump, scores[i].jump_curvature, jump}, rows.size()) < 0.5)
      jump = 0;
  }
}

double count_interventions(Observations rows) {
  double count = 0;
  for (const Observation& row : rows) count += (row.outlier > 0 ? 1 : 0) + (row.jump > 0 ? 1 : 0);
  return count;
}

// If k outliers have k times the jump's variance, half of it is taken, with a band that spans both.
void hedge_last_jump(Span<Observation> rows) {
  constexpr std::size_t kLongestRun = 3;
  for (std::size_t run = 2; run <= kLongestRun && run < rows.size(); ++run) {
    const std::size_t first = rows.size() - run;
    for (std::size_t i = first; i < rows.size(); ++i) rows[i].outlier += run * rows[first].jump;
  }
}

// The odds are even at the threshold.
double jump_probability(const Intervention& jump, std::size_t rows) {
  const double excess = jump.squared_score() - 2 * std::log(rows) - tuning::kJumpMargin;
  return 1 / (1 + std::exp(-excess / 2));
}

}  // namespace locbayes::structural
