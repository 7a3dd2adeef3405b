// Expectation propagation for many small posteriors at once, one in each vector lane.
#pragma once

#include <vector>

#include "smooth/curve/tiles/moments.hpp"

namespace locbayes::curve {

constexpr std::size_t kGroup = 8;  // lanes are used in whole groups
constexpr std::size_t kPosteriors = 6 * kGroup;
constexpr int kPairs = kTerms * (kTerms + 1) / 2;

/// The place of entry (i, k) in a symmetric matrix that is stored by its lower triangle.
constexpr int pair_index(int i, int k) { return i > k ? i * (i + 1) / 2 + k : k * (k + 1) / 2 + i; }

/// The factor Φ((normal · θ - bound) / blur), and the Gaussian exp(pull v - precision v² / 2) in
/// v = normal · θ that stands in for it.
struct alignas(64) Walls {
  double normal[kTerms][kPosteriors];
  double bound[kPosteriors];
  double precision[kPosteriors];
  double pull[kPosteriors];
  double give[kPosteriors];  // how far the wall recedes as the noise's scale grows by 1
};

/// Densities ∝ exp(-prior_precision ‖θ‖² / 2 - slope · θ) times the walls.
struct alignas(64) Posteriors {
  double prior_precision[kPosteriors];
  double slope[kTerms][kPosteriors];
  double blur[kPosteriors];

  double mean[kTerms][kPosteriors];
  double covariance[kPairs][kPosteriors];
  double log_integral[kPosteriors];
  double strain[kPosteriors];  // the derivative of `log_integral` by the noise's scale

  std::size_t groups;  // of lanes in use
};

/// Improves the stand-ins one after another, `sweeps` times over, for θ of length `terms`.
void propagate(int terms, Span<Walls> walls, int sweeps, Posteriors& posteriors);

}  // namespace locbayes::curve
