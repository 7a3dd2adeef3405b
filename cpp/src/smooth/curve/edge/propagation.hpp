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

/// The factor Φ((normal · θ - bound) / blur), and its site approximation in v = normal · θ:
/// exp(precision_mean v - precision v² / 2).
struct alignas(64) Constraints {
  double normal[kTerms][kPosteriors];
  double bound[kPosteriors];
  double precision[kPosteriors];
  double precision_mean[kPosteriors];
  double half_width[kPosteriors];  // how far the constraint recedes as the noise's scale grows by 1
};

/// Densities ∝ exp(-prior_precision ‖θ‖² / 2 - slope · θ) times the constraints.
struct alignas(64) PosteriorBatch {
  double prior_precision[kPosteriors];
  double slope[kTerms][kPosteriors];
  double blur[kPosteriors];

  double mean[kTerms][kPosteriors];
  double covariance[kPairs][kPosteriors];
  double log_integral[kPosteriors];
  double scale_gradient[kPosteriors];  // the derivative of `log_integral` by the noise's scale

  std::size_t groups;  // of lanes in use
};

/// Improves the site approximations one after another, `sweeps` times over, for θ of length
/// `terms`.
void propagate(int terms, Span<Constraints> constraints, int sweeps, PosteriorBatch& posteriors);

}  // namespace locbayes::curve
