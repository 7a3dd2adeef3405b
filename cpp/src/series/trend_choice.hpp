// Whether a series is better described by the structural model than by tiles.
#pragma once

#include "structural/trial.hpp"

namespace locbayes::series {

/// A quick test: whether most second differences grow with their lag about as a random walk's do.
bool looks_rough(const Sample& sample);

struct TrendVerdict {
  /// Whether the structural model is the better guide to a new reading.
  bool predicts_better = false;
  /// Whether it is the better guide to the trend too.
  bool fits_better = false;
};

TrendVerdict judge_trend(const structural::ModelTrial& trial);

}  // namespace locbayes::series
