// What is known of a sample's noise, as fit after fit adds to it.
#pragma once

#include <memory>
#include <vector>

#include "data/fitted_function.hpp"
#include "fit/auto/correlation.hpp"
#include "fit/auto/events.hpp"
#include "fit/auto/local_size.hpp"
#include "fit/auto/rounding.hpp"
#include "fit/auto/ties.hpp"
#include "noise/spikes.hpp"

namespace locbayes::recognise {

enum class Change {
  kNone,
  kOutliers,
  kStructure,  // the noise's size, correlation, skew or rounding
};

class Diagnosis {
 public:
  /// Starts from what the readings show without a fit. `sd` is a first estimate.
  Diagnosis(const Sample& sample, double sd, int threads);

  /// Reads the residuals of a fit. `fitted_sd` is the fit's own estimate, unless `fixes_sd`.
  void read(const FittedFunction& curve, double fitted_sd);
  /// Learns from those residuals. What would change a fit but little stays as it is.
  Change learn();

  /// Takes the standard deviation at each place, or one for all if `sd` is empty.
  void set_local_size(std::vector<double> sd);

  /// Whether the noise seems independent, steady and free of outliers.
  bool is_plain() const;
  /// Whether a fit would misjudge the noise's size from its residuals, and must be told `size`.
  bool fixes_sd() const { return phi > 0 || ties.everywhere || long_tail != 0 || size.least > 0; }

  /// The last fit at a place, unless the reading there is enormous.
  double fit_at(std::size_t place) const;
  /// A harmless reading to stand in for an outlier.
  double level_at(std::size_t place) const;

  /// How many fits have been read.
  int rounds() const { return rounds_; }

  const Series series;
  const Coarseness coarse;
  SizeModel size;
  double phi = 0;
  /// Under correlated noise, 1 where a fit has missed the readings by more than the noise can.
  /// There they count as independent.
  std::vector<std::uint8_t> detail;
  int long_tail = 0;             // its side
  std::vector<double> plateaus;  // see plateau_inflation
  SharedNoise ties;
  std::optional<Events> events;
  std::vector<std::size_t> outliers;  // places

  /// Where the last fit ran after a spike, they are from the level of the spike's neighbours.
  Residuals residuals;

 private:
  void screen();
  void add_spikes(const std::vector<Spike>& more);
  bool see_through_spikes();
  void set_aside(std::vector<std::size_t> places);
  double taken_up() const;

  bool learn_events();
  bool learn_detail();
  bool learn_correlation();
  bool learn_local_size();
  bool learn_skew();
  bool learn_sd();
  bool learn_outliers();

  const Sample& sample_;
  int threads_;
  double first_sd_;
  BendCorrelation bends_say_;
  bool sparse_noise_ = false;  // whether only a few readings have any
  int rounds_ = 0;
  std::vector<Spike> spikes_;
  double screened_sd_ = 0;
};

}  // namespace locbayes::recognise
