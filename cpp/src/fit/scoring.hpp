#pragma once

#include "noise/law.hpp"
#include "smooth/smoother.hpp"

namespace locbayes {

/// Fisher scoring: the law makes working responses at the smoother's last fit, and the smoother
/// fits them, until the fit settles. The law's missing parameters are estimated on the way.
class ScoringLoop {
 public:
  /// The smoother fits f on the scale of `link`.
  ScoringLoop(const Sample& sample, Law& law, Link link, Smoother& smoother, int threads)
      : sample_(sample),
        law_(law),
        smoother_(smoother),
        rows_(smoother.rows()),
        link_(link),
        threads_(threads) {}

  /// From the law's own first responses.
  void run();
  /// From the fit that the smoother holds.
  void resume();

  /// Of a few thousand readings.
  double held_out_log_likelihood() const;
  /// The smoother is used up.
  std::unique_ptr<FittedFunction> finish();

 private:
  struct HeldOutRows {
    Batch batch() const;

    std::vector<double> y, weight, mean, sd;
  };

  bool fit_first_responses();
  HeldOutRows hold_out() const;
  void refine_law(double spent);

  const Sample& sample_;
  Law& law_;
  Smoother& smoother_;
  WeightedRows rows_;
  Link link_;
  int threads_;
  ResponseStorage working_;
};

}  // namespace locbayes
