// The Gaussian readings on which the backdrop takes a step of Fisher scoring.
#pragma once

#include <numeric>
#include <optional>

#include "noise/law.hpp"
#include "smooth/scattered/waves.hpp"

namespace locbayes::scattered {

/// What η, the sum of the terms, stands for: f, ln f or ln(f / (1 - f)).
enum class Link { kIdentity, kLog, kLogit };

struct Linked {
  double f;
  double slope;  // df / dη
};

LOCBAYES_INLINE Linked unlink(Link link, double eta) {
  constexpr double kLargestLog = 200;
  constexpr double kLargestLogit = 30;
  if (link == Link::kIdentity) return {eta, 1};
  const double bound = link == Link::kLog ? kLargestLog : kLargestLogit;
  const double odds = simd::exp(simd::clamp(eta, -bound, bound));
  if (link == Link::kLog) return {odds, odds};
  return {odds / (1 + odds), odds / ((1 + odds) * (1 + odds))};
}

/// Readings at the points of a cloud. The arrays are padded with zeros.
struct Readings {
  const Cloud& cloud;
  const double* y;
  const double* weight;
};

/// How a reading of weight w scatters: with the variance dispersion · variance(f) / w.
struct Scatter {
  Link link = Link::kIdentity;
  Variance variance{1};
  /// The dispersion is estimated between these bounds.
  double least_dispersion = 1;
  double most_dispersion = kInfinity;
};

/// Readings of η less an offset, at every `step`-th point. `readings` must outlive it.
class Working {
 public:
  /// η starts from the means of short runs of neighbours.
  Working(const Readings& readings, const Scatter& scatter, std::size_t step);

  const Cloud& cloud() const { return thinned_ ? *thinned_ : all_; }
  const double* y() const { return rows_[kY]; }
  const double* weight() const { return rows_[kWeight]; }
  double total_weight() const { return std::reduce(weight(), weight() + cloud().count); }
  /// The mean of η at the start, which is the first offset.
  double first_mean() const { return first_mean_; }

  /// Moves η toward `offset` + `sum`, and takes the readings there, less `offset`. Returns the mean
  /// square of the move over that of the noise.
  double move(const WaveSum& sum, double offset, int threads);
  /// What the last `sum` leaves of the readings. It can be asked for once.
  const double* residuals();

 private:
  enum Row { kGivenY, kGivenWeight, kEta, kSum, kY, kWeight, kRows };

  double start();
  void recentre();
  void linearise(double offset);

  Scatter scatter_;
  const Cloud& all_;
  std::optional<Cloud> thinned_;
  Matrix rows_;
  double first_mean_ = 0;
};

}  // namespace locbayes::scattered
