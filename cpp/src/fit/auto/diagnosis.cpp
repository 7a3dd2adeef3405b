#include "fit/auto/diagnosis.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <numeric>
#include <utility>

#include "fit/auto/agitation.hpp"
#include "fit/auto/excursions.hpp"
#include "fit/auto/outliers.hpp"
#include "noise/differences.hpp"
#include "noise/tails.hpp"
#include "support/parallel.hpp"

namespace locbayes::recognise {
namespace {

constexpr std::size_t kBlock = 1024;
constexpr int kRoundsOfRounding = 6;

LOCBAYES_VECTORISED void standardise(const double* y, const double* f, const double* sd,
                                     Values precision, double long_run, double* z,
                                     float* leverage) {
#pragma omp simd
  for (std::size_t i = 0; i < precision.size(); ++i) {
    z[i] = (y[i] - f[i]) * std::sqrt(precision[i]);
    leverage[i] =
        static_cast<float>(simd::min(sd[i] * sd[i] * precision[i] * (1 / long_run), 1e30));
  }
}

// Where most readings are exact, a fit would run through the others and find no noise. So its size
// may not fall below this share of the first estimate.
constexpr double kLeastShare = 0.8;

// Whether spikes are many, and nearly all the noise there is.
bool is_all_spikes(const Series& series, const std::vector<Spike>& spikes, double sd) {
  if (spikes.size() < 8 + series.size() / 100) return false;
  std::vector<double> bend(std::min(series.size() - 2, kBlock));
  second_differences(series, 1, 1, bend);
  const auto is_exact = [&](double value) { return std::abs(value) < 0.02 * sd; };
  return std::count_if(bend.begin(), bend.end(), is_exact) > 0.4 * bend.size();
}

bool differs(double ratio, double tolerance) { return std::abs(std::log(ratio)) > tolerance; }

}  // namespace

Diagnosis::Diagnosis(const Sample& sample, double sd, int threads)
    : series(sample, sample.y, sample.weight),
      coarse(find_coarseness(series)),
      size{sd, {}, 0},
      residuals{Buffer<double>(series.size()), Buffer<float>(series.size()),
                Buffer<std::uint8_t>(series.size(), 0)},
      sample_(sample),
      threads_(threads),
      first_sd_(sd) {
  if (coarse.step > 0) {
    size.least = coarse.step / std::sqrt(12.0);
  } else if (coarse.flickers && sd > 4 * sample.y_rounding()) {
    size.least = kLeastShare * sd;
  }
  const double beside_flats = sd_beside_flat_stretches(series);
  sparse_noise_ = size.least > 0 && coarse.step == 0 && beside_flats == 0;
  size.least = std::max(size.least, beside_flats);
  if (sample.site.empty() || 4 * sample.site.back() > 3 * sample.size()) {
    bends_say_ = correlation_of_bends(series);
    if (size.least > 0) bends_say_.suspected = 0;
  }
  if (size.least == 0) ties = find_shared_noise(sample);
  size.sd = std::max(sd / std::sqrt(bend_share(bends_say_.suspected, 1)), size.least);
  screen();
  if (size.least == 0 && is_all_spikes(series, spikes_, sd)) {
    size.least = kLeastShare * sd;
    sparse_noise_ = true;
  }
  const double clear = outlier_threshold(series.size()) + 1;
  const auto is_clear = [&](const Spike& spike) { return std::abs(spike.height) > clear; };
  const bool common = std::count_if(spikes_.begin(), spikes_.end(), is_clear) >= 3;
  std::vector<std::size_t> places;
  for (const Spike& spike : spikes_) {
    if (!common && !is_clear(spike)) continue;
    places.push_back(spike.place);
  }
  set_aside(std::move(places));
}

bool Diagnosis::is_plain() const {
  return !fixes_sd() && size.local.empty() && outliers.empty() && ties.inflation.empty();
}

double Diagnosis::fit_at(std::size_t place) const {
  return recognise::fit_at(series, residuals, size, place);
}

// An outlier that is no spike has an ordinary reading before it.
double Diagnosis::level_at(std::size_t place) const {
  const auto spike = std::partition_point(spikes_.begin(), spikes_.end(),
                                          [&](const Spike& one) { return one.place < place; });
  return spike != spikes_.end() && spike->place == place ? spike->level
                                                         : series.y[place > 0 ? place - 1 : 1];
}

// On a lattice, one step from the neighbours is no spike.
void Diagnosis::screen() {
  Buffer<double> weight(size.local.size());
  for (std::size_t i = 0; i < weight.size(); ++i) {
    weight[i] = sample_.weight_at(static_cast<Index>(i)) / (size.local[i] * size.local[i]);
  }
  screened_sd_ = size.sd;
  const double sd = size.sd * (coarse.step > 0 ? 1.6 : 1);
  const double least = std::max(outlier_threshold(series.size()) - 1.3, 3.0);
  const auto has_a_say = [&](const Spike& spike) { return residuals.aside[spike.place] == 0; };
  spikes_.erase(std::remove_if(spikes_.begin(), spikes_.end(), has_a_say), spikes_.end());
  add_spikes(weight.empty()
                 ? find_spikes(series, {sd, least}, threads_)
                 : find_spikes(Series(sample_, sample_.y, weight), {sd, least}, threads_));
}

void Diagnosis::add_spikes(const std::vector<Spike>& more) {
  std::vector<Spike> all;
  std::set_union(more.begin(), more.end(), spikes_.begin(), spikes_.end(), std::back_inserter(all),
                 [](const Spike& a, const Spike& b) { return a.place < b.place; });
  spikes_ = std::move(all);
}

void Diagnosis::set_aside(std::vector<std::size_t> places) {
  for (const std::size_t place : outliers) residuals.aside[place] = 0;
  outliers = std::move(places);
  for (const std::size_t place : outliers) residuals.aside[place] = 1;
}

void Diagnosis::read(const FittedFunction& curve, double fitted_sd) {
  ++rounds_;
  if (!fixes_sd()) size.sd = fitted_sd;
  in_chunks(series.size(), threads_, [&](std::size_t from, std::size_t to) {
    std::array<double, kBlock> f, sd, scratch;
    std::array<std::uint8_t, kBlock> violated;
    for (std::size_t first = from; first < to; first += kBlock) {
      const std::size_t count = std::min(kBlock, to - first);
      curve.estimate(series.x.subspan(first, count), {f, sd, scratch, violated}, 1);
      scratch.fill(1 / (size.sd * size.sd));
      if (!series.weight.empty() || !size.local.empty()) {
        for (std::size_t i = 0; i < count; ++i) {
          scratch[i] = series.weight_at(first + i) / std::pow(size.at(first + i), 2);
        }
      }
      standardise(&series.y[first], f.data(), sd.data(), {scratch.data(), count},
                  long_run_factor(phi), &residuals.z[first], &residuals.leverage[first]);
    }
  });
  for (std::size_t i = 0; i < detail.size(); ++i) residuals.leverage[i] += detail[i];
}

// Returns whether the fit has run after any.
bool Diagnosis::see_through_spikes() {
  bool any = false;
  for (const Spike& spike : spikes_) {
    const std::size_t i = spike.place;
    const double height = (series.y[i] - spike.level) * std::sqrt(series.weight_at(i)) / size.at(i);
    const bool chased =
        std::abs(residuals.z[i]) < std::abs(height) - 1.5 && residuals.leverage[i] > 0.08;
    if (residuals.aside[i] == 1 || !chased) continue;
    residuals.z[i] = height;
    residuals.leverage[i] = 0.05F;
    any = true;
  }
  return any;
}

// Residuals far below the bends of the data are a noiseless curve's, and tell nothing of any noise.
Change Diagnosis::learn() {
  const bool noiseless = size.sd < std::max(0.01 * first_sd_, 4 * sample_.y_rounding());
  bool structure = false;
  if (rounds_ == 1 && size.least > 0 && learn_events()) return Change::kNone;
  if (rounds_ == 1 && coarse.step > 0 && coarse.may_be_rounded) {
    std::vector<double> f(series.size());
    for (std::size_t i = 0; i < f.size(); ++i)
      f[i] = residuals.aside[i] == 1 ? level_at(i) : fit_at(i);
    plateaus = plateau_inflation(coarse, series, f);
    if (!plateaus.empty()) size.sd = std::hypot(size.least, coarse.dither() * coarse.step);
  }
  if (!plateaus.empty()) {
    learn_outliers();
    return rounds_ < kRoundsOfRounding ? Change::kStructure : Change::kNone;
  }
  if (rounds_ == 1 && bends_say_.suspected > 0 && !noiseless && !has_white_stretches(residuals)) {
    phi = bends_say_.suspected;
    size.sd = screened_sd_;
    return Change::kStructure;
  }
  if (!noiseless) {
    // A misfit would pass for more noise and more correlation, which would cause more misfit.
    if (learn_detail()) return Change::kStructure;
    structure = learn_local_size();
    if (structure) detail.clear();
    structure |= learn_correlation();
    if (structure || differs(size.sd / screened_sd_, 0.15)) screen();
    const bool chased = see_through_spikes();
    structure |= learn_skew();
    if (long_tail != 0 || (!structure && size.least == 0)) add_spikes(spikes_in_excursions(*this));
    structure |= (see_through_spikes() || chased) && long_tail != 0;
  }
  const bool others = learn_outliers();
  if (fixes_sd()) structure |= learn_sd();
  return structure ? Change::kStructure : (others ? Change::kOutliers : Change::kNone);
}

// A fit has fewer degrees of freedom than its band implies, since the band also holds its bias.
double Diagnosis::taken_up() const {
  double leverage = 0;
  double count = 1e-9;
  in_runs(series.size(), [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i) {
      leverage += residuals.calm(i) ? residuals.leverage[i] : 0;
      count += residuals.calm(i) ? 1 : 0;
    }
  });
  return std::min(2.0 / 3 * leverage / count * long_run_factor(phi), 0.5);
}

// Any event may be in the tail, on either side, until it is known which side that is.
bool Diagnosis::learn_events() {
  see_through_spikes();
  const double end = std::max(
      {end_of_tail(residuals.z, 1), end_of_tail(residuals.z, -1), 10 / std::sqrt(coarse.changing)});
  std::vector<std::size_t> far;
  for (const Spike& spike : spikes_) {
    if (std::abs(residuals.z[spike.place]) > end) far.push_back(spike.place);
  }
  events = coarse.flickers ? find_events(series, far) : std::nullopt;
  if (!events) return false;
  set_aside(std::move(far));
  long_tail = long_side(calm_residuals(residuals));
  return true;
}

bool Diagnosis::learn_detail() {
  constexpr std::size_t kAround = 4;
  constexpr int kLastRound = 4;
  if (phi == 0 || long_tail != 0 || rounds_ > kLastRound) return false;
  const double beyond = outlier_threshold(series.size()) - 0.5;
  const Values z = residuals.z;
  bool found = false;
  detail.resize(series.size());
  for (std::size_t i = 1; i < series.size(); ++i) {
    const bool missed = std::abs(z[i - 1] + z[i]) > 2 * beyond && z[i - 1] * z[i] > 2 * beyond;
    if (!missed || residuals.aside[i] == 1) continue;
    found = found || detail[i] == 0;
    std::fill(&detail[i - std::min(i, kAround + 1)],
              &detail[std::min(i + kAround, series.size() - 1)] + 1, 1);
  }
  // So much detail is rather noise whose size varies.
  if (std::count(detail.begin(), detail.end(), 1) < 0.4 * detail.size()) return found;
  detail.clear();
  return false;
}

bool Diagnosis::learn_correlation() {
  if (ties.everywhere) return false;
  const double found = correlation_of_residuals(residuals, taken_up(), bends_say_.most);
  if ((found > 0) == (phi > 0) && !differs(long_run_factor(found) / long_run_factor(phi), 0.1))
    return false;
  phi = found;
  return true;
}

bool Diagnosis::learn_local_size() {
  if (sparse_noise_) return false;  // a few events tell too little
  std::vector<double> found = find_local_size(series, residuals, size, phi, threads_);
  if (found.empty() && size.local.empty()) return false;
  if (!found.empty() && !size.local.empty()) {
    checkpoint();
    std::vector<double> change(found.size());
    for (std::size_t i = 0; i < found.size(); ++i) change[i] = simd::log(found[i] / size.local[i]);
    const auto [least, most] = std::minmax_element(change.begin(), change.end());
    if (*most - *least < 0.7) return false;
  }
  set_local_size(std::move(found));
  return true;
}

void Diagnosis::set_local_size(std::vector<double> sd) {
  checkpoint();
  SizeModel next{0, std::move(sd), size.least};
  const std::vector<double>& sizes = next.local.empty() ? size.local : next.local;
  const double root_mean_square =
      std::sqrt(std::inner_product(sizes.begin(), sizes.end(), sizes.begin(), 0.0) / sizes.size());
  next.sd = root_mean_square * (next.local.empty() ? size.sd : 1);
  for (double& value : next.local) value /= root_mean_square;
  for (std::size_t i = 0; i < series.size(); ++i) residuals.z[i] *= size.at(i) / next.at(i);
  const auto [lowest, highest] = std::minmax_element(next.local.begin(), next.local.end());
  if (!next.local.empty() && *highest < kLeastSizeRatio * *lowest) next.local.clear();
  size = std::move(next);
}

bool Diagnosis::learn_skew() {
  if (long_tail != 0) return false;
  int lean = 0;
  for (const Spike& spike : spikes_) lean += spike.height > 0 ? 1 : -1;
  const bool one_sided = std::abs(lean) > 0.75 * spikes_.size();
  long_tail = long_side(calm_residuals(residuals), one_sided ? std::clamp(lean, -1, 1) : 0, phi);
  return long_tail != 0;
}

bool Diagnosis::learn_outliers() {
  checkpoint();
  std::vector<std::size_t> found = find_outliers(
      residuals, spikes_,
      coarse.step > 0 ? 1.6 : (size.local.empty() ? 1 : 1 + 3 / std::sqrt(series.size())));
  if (long_tail != 0) {
    const double end =
        std::max(end_of_tail(residuals.z, long_tail), 10 / std::sqrt(coarse.changing));
    const auto in_tail = [&](std::size_t place) {
      const double out = long_tail * residuals.z[place];
      return out > 0 && out < end;
    };
    found.erase(std::remove_if(found.begin(), found.end(), in_tail), found.end());
  }
  const auto on_the_curve = [this](std::size_t place) { return curve_may_reach(*this, place); };
  found.erase(std::remove_if(found.begin(), found.end(), on_the_curve), found.end());
  std::vector<std::size_t> changed;
  std::set_symmetric_difference(found.begin(), found.end(), outliers.begin(), outliers.end(),
                                std::back_inserter(changed));
  const bool slight = std::all_of(changed.begin(), changed.end(), [&](std::size_t place) {
    return std::abs(residuals.z[place]) < 6;
  });
  if (slight && 20 * changed.size() <= found.size()) return false;
  set_aside(std::move(found));
  return true;
}

bool Diagnosis::learn_sd() {
  checkpoint();
  // A misfit that raised the size would cause more misfit. So the size is read from the residuals'
  // bends, and large ones count only where the noise is known to have them.
  constexpr double kLargest = 2.5;
  constexpr double kClippedVariance = 0.9776;
  const bool clips = long_tail == 0 && size.least == 0;
  const double scale = 1 / (6 * bend_share(phi, 1));
  const Values z = residuals.z;
  double squares = 0;
  double freedom = 0;
  for (std::size_t i = 1; i + 1 < z.size(); ++i) {
    if (!residuals.calm(i - 1) || !residuals.calm(i) || !residuals.calm(i + 1)) continue;
    const double square = std::pow(z[i - 1] - 2 * z[i] + z[i + 1], 2) * scale;
    squares += clips ? std::min(square, kLargest * kLargest) / kClippedVariance : square;
    freedom += 1;
  }
  if (freedom < 5) return false;
  const double sd =
      std::max({size.sd * std::sqrt(squares / freedom), size.least, sample_.y_rounding()});
  const double ratio = size.sd / sd;
  for (double& z : residuals.z) z *= ratio;
  size.sd = sd;
  return differs(ratio, 0.07);
}

}  // namespace locbayes::recognise
