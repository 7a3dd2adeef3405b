#include "fit/auto/stand_in.hpp"

#include <algorithm>
#include <cmath>

#include "support/parallel.hpp"

namespace locbayes::recognise {
namespace {

std::unique_ptr<Sample> weighted_copy(const Sample& sample, const Diagnosis& found) {
  auto copy = std::make_unique<Sample>(sample);
  checkpoint();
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
  checkpoint();
  double shift = 0;
  for (std::size_t i = 0; i < residuals.size(); ++i) {
    shift += residuals.aside[i] == 1 ? 0 : residuals.z[i] / residuals.size();
  }
  for (std::size_t i = 0; i < residuals.size(); ++i) {
    const double z = residuals.z[i] - shift;
    if (z * found.long_tail <= 1 || residuals.aside[i] == 1) continue;
    if (in_far_run(residuals.z, i, found.long_tail)) continue;
    const std::size_t row = found.series.row(i);
    const double factor =
        std::max(z * z / kMostGain, std::pow(1 + skew * (std::abs(z) - 1) / 4, 1.5));
    sample.y[row] -= z * found.size.at(i) / std::sqrt(found.series.weight_at(i)) * (1 - 1 / factor);
    sample.weight[row] *= factor;
  }
}

// The first fit is a staircase. The second is smooth, and later ones find the borders between
// levels.
void weigh_plateaus(const Diagnosis& found, Sample& sample) {
  const double variance = found.size.sd * found.size.sd;
  for (std::size_t i = 0; i < found.plateaus.size(); ++i) {
    const std::size_t row = found.series.row(i);
    if (found.rounds() == 1) {
      sample.weight[row] /= found.plateaus[i];
      continue;
    }
    const StandIn stand_in =
        undo_rounding(found.coarse, sample.y[row], found.fit_at(i),
                      found.residuals.leverage[i] * variance, found.plateaus[i]);
    sample.y[row] = stand_in.reading;
    sample.weight[row] *= stand_in.precision * variance;
  }
}

}  // namespace

std::unique_ptr<Sample> evened(const Sample& sample, const Diagnosis& found) {
  std::unique_ptr<Sample> copy = weighted_copy(sample, found);
  copy->normalise_weights();
  return copy;
}

std::unique_ptr<Sample> gaussian_stand_in(const Sample& sample, const Diagnosis& found) {
  std::unique_ptr<Sample> copy = weighted_copy(sample, found);
  for (std::size_t i = 0; i < found.detail.size(); ++i) {
    if (found.detail[i] == 1) copy->weight[i] *= long_run_factor(found.phi);
  }
  for (std::size_t i = 0; i < found.ties.inflation.size(); ++i) {
    copy->weight[i] /= found.ties.inflation[i];
  }
  if (!found.plateaus.empty()) weigh_plateaus(found, *copy);
  if (found.long_tail != 0 && !found.events) tame_tail(found, *copy);
  for (const std::size_t place : found.outliers) {
    copy->y[found.series.row(place)] = found.level_at(place);
    copy->weight[found.series.row(place)] *= kWeightAside;
  }
  checkpoint();
  copy->find_range_of_y();
  copy->normalise_weights();
  return copy;
}

}  // namespace locbayes::recognise
