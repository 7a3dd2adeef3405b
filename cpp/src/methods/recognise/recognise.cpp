#include "methods/recognise/recognise.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "methods/named.hpp"
#include "methods/recognise/correlation.hpp"
#include "methods/recognise/diagnosis.hpp"
#include "methods/recognise/skew.hpp"
#include "noise/evidence.hpp"

namespace locbayes::recognise {
namespace {

// The sample, with weights that even out the noise's size.
std::unique_ptr<Sample> evened(const Sample& sample, const Diagnosis& found) {
  auto copy = std::make_unique<Sample>(sample);
  copy->weight.resize(sample.y.size(), 1);
  for (std::size_t i = 0; i < found.size.local.size(); ++i) {
    copy->weight[i] /= found.size.local[i] * found.size.local[i];
  }
  return copy;
}

// Three readings in a row so far out are a misfit, and no part of the tail.
bool in_far_run(Values z, std::size_t place, int side) {
  int run = 0;
  for (std::size_t i = place - std::min<std::size_t>(place, 2); i < std::min(place + 3, z.size());
       ++i) {
    run = z[i] * side > 4 ? run + 1 : 0;
    if (run == 3) return true;
  }
  return false;
}

// A reading far out in a long tail would make a spike. It is brought in by a factor, and its weight
// raised by the same, which leaves its pull on the mean as it was.
void tame_tail(const Diagnosis& found, Sample& sample) {
  constexpr double kMostGain = 8;  // in squared standard deviations
  const Residuals& residuals = found.residuals;
  const double skew = std::min(std::abs(skewness(residuals)), 4.0);
  double shift = 0;
  for (std::size_t i = 0; i < residuals.size(); ++i) {
    shift += residuals.aside[i] == 1 ? 0 : residuals.z[i] / residuals.size();
  }
  for (std::size_t i = 0; i < residuals.size(); ++i) {
    const double z = residuals.z[i] - shift;
    if (z * found.long_tail <= 1 || residuals.aside[i] == 1) continue;
    if (in_far_run(residuals.z, i, found.long_tail)) continue;
    const std::size_t row = found.strand.row(i);
    const double factor =
        std::max(z * z / kMostGain, std::pow(1 + skew * (std::abs(z) - 1) / 4, 1.5));
    sample.y[row] -= z * found.size.at(i) / std::sqrt(found.strand.weight_at(i)) * (1 - 1 / factor);
    sample.weight[row] *= factor;
  }
}

// The first fit is a staircase. The second is smooth, and later ones find the borders between
// levels.
void weigh_plateaus(const Diagnosis& found, Sample& sample) {
  const double variance = found.size.sd * found.size.sd;
  for (std::size_t row = 0; row < found.plateaus.size(); ++row) {
    if (found.rounds() == 1) {
      sample.weight[row] /= found.plateaus[row];
      continue;
    }
    const StandIn stand_in =
        undo_rounding(found.coarse, sample.y[row], found.f[row],
                      found.residuals.leverage[row] * variance, found.plateaus[row]);
    sample.y[row] = stand_in.reading;
    sample.weight[row] *= stand_in.precision * variance;
  }
}

// Readings and weights under which a Gaussian fit is right.
std::unique_ptr<Sample> gaussian_stand_in(const Sample& sample, const Diagnosis& found) {
  std::unique_ptr<Sample> copy = evened(sample, found);
  for (std::size_t i = 0; i < found.detail.size(); ++i) {
    if (found.detail[i] == 1) copy->weight[i] *= long_run_factor(found.phi);
  }
  if (!found.plateaus.empty()) weigh_plateaus(found, *copy);
  if (found.long_tail != 0 && !found.events) tame_tail(found, *copy);
  for (const std::size_t place : found.outliers) {
    copy->y[found.strand.row(place)] = found.f[place];
    copy->weight[found.strand.row(place)] *= kWeightAside;
  }
  const auto [lowest, highest] = std::minmax_element(copy->y.begin(), copy->y.end());
  copy->lowest_y = *lowest;
  copy->highest_y = *highest;
  copy->normalise_weights();
  return copy;
}

// Long tails show all along x. Large residuals that crowd into one stretch are detail too fine to
// fit.
void drop_worst_stretch(std::vector<double>& z) {
  const std::size_t length = std::max<std::size_t>(z.size() / 16, 8);
  std::vector<double> large{0};  // running count
  for (const double value : z) large.push_back(large.back() + (std::abs(value) > 2 ? 1 : 0));
  std::size_t worst = 0;
  const auto count_from = [&](std::size_t first) { return large[first + length] - large[first]; };
  for (std::size_t first = 1; first + length <= z.size(); ++first) {
    if (count_from(first) > count_from(worst)) worst = first;
  }
  const double expected = large.back() * length / z.size();
  if (count_from(worst) > expected + 2.5 * std::sqrt(expected))
    z.erase(z.begin() + worst, z.begin() + worst + length);
}

Noise centred_law(const Diagnosis& found, bool bears_outliers) {
  if (found.fixes_sd()) return noise::Gaussian{};
  std::vector<double> z;
  double leverage = 0;
  const Residuals& residuals = found.residuals;
  for (std::size_t i = 0; i < residuals.size(); i += stride_for(residuals.size())) {
    if (residuals.aside[i] == 1 || residuals.leverage[i] > 0.15) continue;
    z.push_back(residuals.z[i]);
    leverage += residuals.leverage[i];
  }
  if (z.size() < 10) return noise::Gaussian{};
  const double blur = std::sqrt(leverage / z.size());
  drop_worst_stretch(z);
  const Noise law = choose_law(z, blur);
  if (std::holds_alternative<noise::Student>(law)) return noise::Student{};
  const bool bounded = std::holds_alternative<noise::Uniform>(law) && found.size.local.empty() &&
                       (bears_outliers || found.outliers.empty());
  return bounded ? Noise(noise::Uniform{}) : Noise(noise::Gaussian{});
}

void list_findings(const Diagnosis& found, const Sample& sample, NoiseFindings& findings) {
  findings.correlation = found.phi;
  findings.skewness = found.long_tail != 0 ? skewness(found.residuals) : 0;
  if (!found.plateaus.empty()) findings.rounding = found.coarse.step * sample.y_unit;
  for (const std::size_t place : found.outliers)
    findings.outliers.push_back(found.strand.row(place));
}

}  // namespace

// Each round fits a Gaussian curve under what is known of the noise, and learns more from what the
// curve leaves. Plain Gaussian noise takes one round.
Fitted fit(Sample& sample, const Method& method, int threads) {
  constexpr int kMostRounds = 7;
  const Tilings* tilings = std::get_if<Tilings>(&method);
  const double caller_unit = sample.y_unit * std::sqrt(sample.weight_unit);
  Fitted fitted{make_law(noise::Gaussian{}, sample), nullptr};
  Diagnosis found(sample, fitted.law->size(), threads);
  Noise law = noise::Gaussian{};
  std::unique_ptr<Sample> stand_in;
  for (int round = 1; std::holds_alternative<noise::Gaussian>(law); ++round) {
    stand_in = found.is_plain() ? nullptr : gaussian_stand_in(sample, found);
    Sample& rows = stand_in ? *stand_in : sample;
    noise::Gaussian told;
    if (found.fixes_sd())
      told.sd = found.size.sd * std::sqrt(long_run_factor(found.phi)) * caller_unit;
    if (stand_in || round > 1) fitted.law = make_law(told, rows);
    fitted.curve = fit_curve(tilings != nullptr ? *tilings : Tilings{}, rows, *fitted.law, threads);
    found.read(*fitted.curve,
               fitted.law->size() * std::sqrt(rows.weight_unit / sample.weight_unit));
    const Change change = round < kMostRounds ? found.learn() : Change::kNone;
    if (change != Change::kStructure) law = centred_law(found, tilings != nullptr);
    if (change == Change::kNone) break;
  }

  if (found.events) {
    stand_in = gaussian_stand_in(sample, found);
    EventFit events =
        fit_events(*found.events, *stand_in, tilings != nullptr ? *tilings : Tilings{}, threads);
    found.set_local_size(std::move(events.sd));
    fitted.curve = std::move(events.curve);
    if (tilings == nullptr) {
      stand_in = gaussian_stand_in(sample, found);
      fitted.law = make_law(noise::Gaussian{found.size.sd * caller_unit}, *stand_in);
    }
  }
  if (std::holds_alternative<noise::Gaussian>(law)) {
    law = noise::Gaussian{found.size.sd * caller_unit};
    if (tilings == nullptr) {
      // The method makes its own estimate of the size where it can, as under the named law.
      Sample& rows = stand_in ? *stand_in : sample;
      fitted = fit_named(rows, found.fixes_sd() ? fitted.law->parameters() : noise::Gaussian{},
                         method, threads);
      if (!found.fixes_sd()) law = fitted.law->parameters();
    }
    list_findings(found, sample, fitted.findings);
  } else {
    stand_in = found.size.local.empty() ? nullptr : evened(sample, found);
    if (stand_in) stand_in->normalise_weights();
    fitted = fit_named(stand_in ? *stand_in : sample, law, method, threads);
    law = fitted.law->parameters();
  }
  if (tilings == nullptr) fitted.stand_in = std::move(stand_in);
  fitted.stand_in_law = std::exchange(fitted.law, make_law(law, sample));
  fitted.local_size = std::move(found.size.local);
  if (!fitted.local_size.empty()) {
    const auto [lowest, highest] =
        std::minmax_element(fitted.local_size.begin(), fitted.local_size.end());
    fitted.findings.size_ratio = *highest / *lowest;
  }
  return fitted;
}

}  // namespace locbayes::recognise
