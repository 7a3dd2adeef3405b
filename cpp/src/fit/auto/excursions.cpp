#include "fit/auto/excursions.hpp"

#include <algorithm>
#include <cmath>

#include "noise/tails.hpp"
#include "support/quantile.hpp"
#include "support/scan.hpp"

namespace locbayes::recognise {
namespace {

constexpr std::size_t kLongest = 9;
constexpr std::size_t kFlank = 3;
constexpr double kOrdinary = 3.5;  // standard deviations

// The places [first, last), between two at which the fit is steady, or an end.
class Excursion {
 public:
  Excursion(const Diagnosis& found, std::size_t first, std::size_t last)
      : found_(found),
        first_(first),
        last_(last),
        has_before_(first > kFlank),
        has_after_(last + kFlank < found.series.size()) {}

  // Adds its spikes, unless it has the shoulders of a peak or is too wide. Returns whether it did.
  bool add_spikes(std::size_t longest, double far, std::vector<Spike>& spikes) const {
    if (!has_before_ && !has_after_) return true;
    std::vector<Spike> own;
    std::size_t run = 0;
    for (std::size_t i = first_; i < last_; ++i) {
      const Spike spike = measure(i);
      run = std::abs(spike.height) > kOrdinary && found_.residuals.aside[i] == 0 ? run + 1 : 0;
      if (run == 0) continue;
      if (run > longest || std::abs(spike.height) < far || rise_toward(spike) > 1.5) return false;
      own.push_back(spike);
    }
    spikes.insert(spikes.end(), own.begin(), own.end());
    return true;
  }

 private:
  double sd(std::size_t place) const {
    return found_.size.at(place) / std::sqrt(found_.series.weight_at(place));
  }

  // The fit on one side, carried on to a place.
  double carried(std::size_t near, std::size_t far, std::size_t place) const {
    const Values x = found_.series.x;
    const double share = x[near] != x[far] ? (x[place] - x[near]) / (x[near] - x[far]) : 0;
    return found_.fit_at(near) + share * (found_.fit_at(near) - found_.fit_at(far));
  }

  // Beside a jump, a reading belongs to the side that it is nearer to.
  Spike measure(std::size_t place) const {
    const double y = found_.series.y[place];
    const double before = has_before_ ? carried(first_ - 1, first_ - 1 - kFlank, place) : kInfinity;
    const double after = has_after_ ? carried(last_, last_ + kFlank, place) : kInfinity;
    const double level = std::abs(y - before) < std::abs(y - after) ? before : after;
    const bool between = has_before_ && has_after_ && (y - before) * (y - after) < 0;
    return {place, level, between ? 0 : (y - level) / sd(place)};
  }

  // How far the fit climbs toward a spike on its two flanks, on average.
  double rise_toward(const Spike& spike) const {
    const double before =
        has_before_ ? found_.fit_at(first_ - 1) - found_.fit_at(first_ - 1 - kFlank) : 0;
    const double after = has_after_ ? found_.fit_at(last_) - found_.fit_at(last_ + kFlank) : 0;
    return (before + after) / 2 / std::copysign(sd(spike.place), spike.height);
  }

  const Diagnosis& found_;
  std::size_t first_;
  std::size_t last_;
  bool has_before_;
  bool has_after_;
};

}  // namespace

std::vector<Spike> spikes_in_excursions(const Diagnosis& found) {
  const Residuals& residuals = found.residuals;
  const std::size_t places = residuals.size();
  // A long tail often has a few readings in a row, of any height.
  const bool skewed = found.long_tail != 0;
  const std::size_t longest = skewed ? 3 : longest_chance_run(found.outliers.size(), places, 1);
  const double far =
      skewed ? kOrdinary : outlier_threshold(places) + (found.outliers.empty() ? 3 : 0.5);
  std::vector<Spike> spikes;
  std::size_t peaks = 0;
  for (std::size_t first = 0; (first = next_beyond(residuals.leverage, first, 0.3F)) < places;
       ++first) {
    // It runs on past a place or two at which the fit is steady.
    std::size_t last = first + 1;
    for (std::size_t i = last; i < std::min(last + kFlank, places); ++i) {
      if (!residuals.calm(i)) last = i + 1;
    }
    peaks +=
        last - first > kLongest || !Excursion(found, first, last).add_spikes(longest, far, spikes)
            ? 1
            : 0;
    first = last;
  }
  // A curve with other fine detail may well have made these.
  return !skewed && peaks > 1 + found.outliers.size() / 2 ? std::vector<Spike>() : spikes;
}

// Two cycles over the span L, of this swing, leave their tangent by 40 swing g (g + e) / L² at the
// distance g past readings that span e.
bool curve_may_reach(const Diagnosis& found, std::size_t place) {
  const Values x = found.series.x;
  const std::size_t last = x.size() - 1;
  if ((place != 0 && place != last) || x[last - 1] == x[1]) return false;
  const auto fit = [&](std::size_t i) {
    return found.residuals.aside[i] == 1 ? found.level_at(i) : found.fit_at(i);
  };
  const double slope = (fit(last - 1) - fit(1)) / (x[last - 1] - x[1]);
  std::vector<double> off_chord;
  for (std::size_t i = 1; i < last; i += stride_for(last))
    off_chord.push_back(fit(i) - slope * (x[i] - x[1]));
  const double swing = select_quantile(off_chord, 0.9) - select_quantile(off_chord, 0.1);
  const auto share_from = [&](std::size_t steps) {
    return std::abs(x[place == 0 ? steps : last - steps] - x[place]) / (x[last] - x[0]);
  };
  const double reach = swing * std::min(80 * share_from(1) * share_from(4), 2.0);
  const double sd = found.size.at(place) / std::sqrt(found.series.weight_at(place));
  return std::abs(found.series.y[place] - found.level_at(place)) < reach + 3 * sd;
}

}  // namespace locbayes::recognise
