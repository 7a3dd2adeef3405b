// One structural model of the readings, on one scale.
#pragma once

#include <optional>

#include "data/sample.hpp"
#include "noise/link.hpp"
#include "structural/model.hpp"

namespace locbayes::structural {

/// Its rows hold (g(y + offset) - centre) / spread, where g is the link.
class ModelTrial {
 public:
  /// Readings that `are_coarse` take few values or are rare events, and have no outliers.
  ModelTrial(const Sample& sample, double step, Link link, bool are_coarse, int threads);

  /// The same cycles and shares of variance, on another scale.
  ModelTrial with_link(Link other) const;
  /// The same model, for a sample that holds this one's rows and more.
  ModelTrial with_sample(const Sample& whole) const;
  /// Returns false if the state has no room for all its clear harmonics. If it `regroups`, the
  /// cycle takes in those that are its harmonics, and then parts with any short cycle that stands
  /// out.
  bool add(const Period& period, bool is_exact, bool regroups = true);
  /// Leaves the level no freedom.
  void flatten();

  /// Fits the parameters, the harmonics' priors, the outliers and the jumps. Returns the greatest
  /// common divisor of the last cycle's evident harmonics, or 0 if it has none.
  int settle();
  /// Fits the parameters alone.
  void refit();
  /// The rest of `settle`, for parameters that are about right.
  int renew();
  /// Lets the variances drift along x, if the innovations evidently do.
  void fit_volatility(Buffer<double> innovations);
  /// Under the logarithm, lets a part of the noise grow only as √f, as that of counts does.
  void fit_counting_noise();
  /// Replaces the rows by working responses, whose fit is the mean even of small counts.
  void fit_mean();

  /// Of the readings themselves, less a penalty for each outlier and jump.
  double score() const;
  Buffer<double> standardised_innovations() const;

  /// 1 / f, relative to its usual value, at a level on the rows' scale
  double counting_factor(double level) const;

  Link link;
  bool has_working_responses = false;
  double offset = 0;
  double centre = 0;
  double spread = 1;
  /// The sample's weight at which a row has the model's white variance
  double usual_weight = 1;
  Model model;
  Buffer<Observation> rows;

 private:
  void calibrate();

  const Sample* sample_;
  bool are_coarse_;
  int threads_;
  double log_jacobian_ = 0;
  double log_lowest_ = 0;
};

}  // namespace locbayes::structural
