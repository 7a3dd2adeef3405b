// Fits f and the parameters of its noise in turn.
#pragma once

#include <memory>
#include <optional>

#include "fit/auto/atoms.hpp"
#include "fit/auto/first_guess.hpp"
#include "fit/auto/responses.hpp"

namespace locbayes::automatic {

class NoiseLearner {
 public:
  /// Makes a first guess from neighbours alone. The arguments must outlive the learner.
  NoiseLearner(const Sample& sample, const Atoms& atoms, Smoother& smoother, int threads);

  /// False if the readings are a function without noise. This may take a first fit.
  bool has_noise();
  /// Goes on until the fit and the parameters agree.
  void run();
  /// The smoother is used up.
  std::unique_ptr<FittedFunction> finish();

  const NoiseParameters& noise() const { return noise_; }
  /// The variance of a long mean, over that of as many independent readings
  double long_run() const { return long_run_; }
  /// Null if the readings show no noise. Of a long curve with plain noise, only some rows.
  const Residuals* residuals() const { return rows_.get(); }
  /// Rows of the sample
  const std::vector<std::size_t>& outliers() const { return outliers_; }

 private:
  void guess_amounts();
  void guess_additive(const FirstGuess& guess);
  bool first_fit_leaves_noise();
  bool interpolates() const;
  bool fit_first();
  bool thinned_rows_are_plain();
  void make_residuals(const Sample& sample, const WeightedRows& rows);
  void learn_noise();
  void learn_dependence(const WeightedRows& responses, Values residuals, double fine);
  void renew_responses();
  void smooth(Effort effort);
  void smooth_plainly(const WeightedRows& rows);
  bool is_plain() const;
  bool is_settled(Values last_f) const;
  void keep_total();

  const Sample& sample_;
  Smoother& smoother_;
  int threads_;
  const Series series_;
  ReadingLimits support_;

  NoiseParameters noise_;
  double long_run_ = 1;
  double fine_ = 1;
  double scale_freedom_ = kInfinity;
  std::vector<std::size_t> outliers_;
  std::optional<Sample> thinned_;
  std::unique_ptr<Residuals> rows_;
  Buffer<double> linked_;
  Buffer<double> first_factor_;  // on the variance at each place, or empty
  std::vector<std::size_t> first_spikes_;
  bool shows_noise_ = false;
  std::optional<bool> first_fit_left_noise_;

  /// Empty rows stand for the readings themselves, with an unknown variance.
  MeanResponses next_;
  MeanResponses fitted_;
  double fitted_variance_ = 1;
};

}  // namespace locbayes::automatic
