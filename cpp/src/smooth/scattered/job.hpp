// A fit in progress. Every law is fitted through Gaussian readings that stand in for its own.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "data/fitted_function.hpp"
#include "smooth/scattered/forest.hpp"

namespace locbayes::scattered {

/// How the surface that was fitted turns into f.
struct Output {
  bool logarithmic = false;
  /// A factor on the variance that the noise causes.
  double inflation = 1;
};

/// What the other readings say of f at one of them.
struct HeldOut {
  double mean;
  double variance;
  /// Large near a cliff, where f may be far from the mean.
  double doubt;
};

class Job {
 public:
  /// The stand-ins start as the readings, with their weights.
  Job(const Sample& sample, const Tilings& method, int threads);

  std::size_t size() const { return cloud.count; }
  /// The sample's y. But under any law, a spike of a thousand times the range of the bulk is drawn
  /// in to its neighbours, as it would swamp the whole surface.
  Values readings() const { return tamed_.empty() ? sample.y : tamed_; }
  /// A reading's weight, up to a limit beyond which it would drown the digits of the others.
  double given_weight(std::size_t i) const {
    return std::min(sample.weight_at(static_cast<Index>(i)), heaviest_);
  }
  /// No variance of the noise is taken to be below this.
  double least_variance() const { return least_variance_; }
  void set_least_variance(double variance) { least_variance_ = variance; }

  /// Draws in the stand-ins that lie far beyond all their neighbours. Says whether there were any.
  bool clip_spikes(double noise_size);

  /// Fits the backdrop to the stand-ins.
  void smooth(const Scatter& scatter);
  const Backdrop& backdrop() const { return backdrop_; }
  /// Grows a few trees afresh, for stand-ins of the variance `dispersion` / weight.
  void pilot(double dispersion);
  /// Gives the backdrop more waves, if it lacks them and the pilot is no simpler than it is. Says
  /// whether it did, and a new fit is due.
  bool enlarge_backdrop();
  bool has_pilot() const { return forest_ != nullptr; }
  /// Takes all say from a stand-in.
  void set_aside(std::size_t i);

  const Beliefs& beliefs() const { return forest_ ? beliefs_ : smooth_; }
  double leverage(std::size_t i) const;
  double freedom() const;
  HeldOut held_out(std::size_t i) const;
  /// The dispersion that the residuals show, away from cliffs.
  double residual_dispersion() const;
  /// Lets the law estimate its parameters from the fit.
  void refine(Law& law) const;

  /// Adds the rest of the trees to the last pilot. `outliers` are the rows that were set aside.
  std::unique_ptr<FittedFunction> finish(const Output& output,
                                         Span<const std::size_t> outliers = {}) &&;

  const Sample& sample;
  const int threads;
  const Space space;
  const Cloud cloud;
  /// The stand-ins. They are padded with zeros.
  std::vector<double> y;
  std::vector<double> weight;
  /// The values that the fit may take.
  Range range;

 private:
  Tilings method_;
  Buffer<double> tamed_;  // empty if no reading is enormous
  double heaviest_ = 1;
  double least_variance_;
  Backdrop backdrop_;
  double dispersion_ = 1;  // at which `smooth_` is taken
  std::unique_ptr<Forest> forest_;
  std::vector<double> precision_;
  Beliefs smooth_{0};
  Beliefs beliefs_{0};
};

// One for each form of likelihood. Each refines the law's estimated parameters, and leaves the job
// with a pilot.
Output fit_quadratic(Job& job, Law& law);
Output fit_family(Job& job, Law& law);
Output fit_general(Job& job, Law& law);
Output fit_bounded(Job& job, Law& law);

/// Fits Gaussian stand-ins whose dispersion is at most about `guess`, and returns its estimate.
double fit_unknown_dispersion(Job& job, double guess);

}  // namespace locbayes::scattered
