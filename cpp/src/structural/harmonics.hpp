// Which harmonics a cycle has, and their prior variances.
#pragma once

#include "structural/kalman.hpp"

namespace locbayes::structural {

/// Gives a cycle that is to join the model the harmonics that show in the `innovations`, besides
/// those that it has. Returns false if there was no room for some that are clear.
bool choose_harmonics(const Model& model, Cycle& cycle, Observations rows, Values innovations);

/// Moves into a cycle those of the model whose periods divide its own.
void absorb_harmonics(Model& model, Cycle& cycle);

/// If a high harmonic stands out from those below, as a day does in a week, it and its multiples
/// move to a cycle of their own.
void split_off_short_cycle(Model& model, Cycle& cycle);

/// Sets the prior variances from the readings, on the generous side.
void start_harmonics(const Model& model, Cycle& cycle, Observations rows);

/// Renews the variances from r and N at the first row, and drops the high harmonics that are not
/// evident. Returns the greatest common divisor of the last cycle's evident orders, or 0.
int shrink_harmonics(Model& model, const StateMoments& first_scores);

}  // namespace locbayes::structural
