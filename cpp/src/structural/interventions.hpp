// Outliers and jumps, from the auxiliary residuals of Harvey and Koopman.
#pragma once

#include "structural/kalman.hpp"

namespace locbayes::structural {

/// What the other rows say of an outlier or a jump, whatever variance the row gives it now.
struct Intervention {
  Intervention(double slope, double curvature, double given);
  double squared_score() const { return size * size / variance; }

  double size;
  double variance;
};

/// Gives each row that stands out a variance of its own, and takes it from those that no longer do.
/// `ratio` is the residuals' variance over the model's. Returns whether any has gained or lost one.
bool renew_interventions(Span<Observation> rows, Span<const RowScores> scores, double ratio,
                         bool takes_outliers, bool takes_jumps);

/// The variance of the bulk of the residuals, over that which the model gives them.
double robust_variance_ratio(Observations rows, Span<const RowScores> scores);

void drop_doubtful_jumps(Span<Observation> rows, Span<const RowScores> scores);

double count_interventions(Observations rows);

/// The few readings after a jump at the very end may as well be outliers.
void hedge_last_jump(Span<Observation> rows);

double jump_probability(const Intervention& jump, std::size_t rows);

}  // namespace locbayes::structural
