// The Kalman filter and the disturbance smoother, in the notation of Durbin and Koopman.
#pragma once

#include "structural/model.hpp"

namespace locbayes::structural {

/// A vector and a symmetric matrix, for the state at one row before its reading is seen. Going
/// forward they are its mean a and variance P. Going backward they are r and N, the slope and the
/// curvature in a of the log-likelihood of that row and the later ones.
struct StateMoments {
  explicit StateMoments(std::size_t size) : vector(size, 0), matrix(size * size, 0) {}
  static StateMoments prior(const Model& model);

  Buffer<double> vector;
  Buffer<double> matrix;
};

/// What the filter leaves of each row. A row whose `outlier` is infinite has no reading.
struct Innovations {
  /// v, and 1 / F
  Buffer<double> error, precision;
  /// P z / F, kept only for the smoother
  Buffer<double> gain;

  double log_likelihood() const;
};

/// Linear functions of the state, each at some row.
struct Functionals {
  /// They rise.
  std::vector<std::size_t> row;
  Buffer<double> loadings;
  /// Given the earlier rows after `filter`, and given all after `smooth`
  Buffer<double> mean, variance;
  Buffer<double> covariance;
};

/// The slopes and curvatures of the log-likelihood, by one reading and by a jump before it.
struct RowScores {
  double reading, reading_curvature;
  double jump, jump_curvature;
};

/// Takes `state` from the first row to the last. `z` holds the rows' loadings. The smoother can
/// follow only if `wanted` is not null.
void filter(const Model& model, Observations rows, Values z, StateMoments& state, Innovations& out,
            Functionals* wanted = nullptr);

/// Takes `state` from past the last row's reading back to the first row.
void smooth(const Model& model, Observations rows, Values z, const Innovations& innovations,
            StateMoments& state, Functionals& wanted, Span<RowScores> scores);

}  // namespace locbayes::structural
