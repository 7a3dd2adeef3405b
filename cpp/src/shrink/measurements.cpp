#include "shrink/measurements.hpp"

#include <algorithm>
#include <cmath>

#include "support/simd.hpp"

namespace locbayes::shrinkage {
namespace {

// A precision e^u ~ χ²/df has the density exp(df/2 · (1 + u - e^u)) in u, with an sd near √(2/df).
// The trapezoid rule is nearly exact on it at steps of 1.5 sd. They lengthen in the long tail.
LOCBAYES_VECTORISED void fill_nodes(const double* inverse_df, std::size_t count, double* ratio,
                                    double* weight, double* total) {
  constexpr double kPlaces[kStudentNodes] = {1.5, 0, -1.5, -3.05, -4.8, -7, -10};
  constexpr double kSteps[kStudentNodes] = {1.5, 1.5, 1.51, 1.62, 1.94, 2.56, 3.5};
  for (std::size_t j = 0; j < kStudentNodes; ++j) {
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) {
      const double variance = 2 * simd::clamp(inverse_df[i], 1e-7, 1.0);
      const double u = kPlaces[j] * std::sqrt(variance), precision = simd::exp(u);
      ratio[j * count + i] = 1 / precision;
      total[i] += weight[j * count + i] = kSteps[j] * simd::exp((1 + u - precision) / variance);
    }
  }
  for (std::size_t j = 0; j < kStudentNodes; ++j) {
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) weight[j * count + i] /= total[i];
  }
}

}  // namespace

void student_nodes(const double* inverse_df, std::size_t count, double* ratio, double* weight) {
  std::vector<double> total(count);
  fill_nodes(inverse_df, count, ratio, weight, total.data());
}

Measurement Measurements::row(std::size_t i) const {
  if (is_count(law))
    return {x[i], variance[i], 0, events[i], exposure[i], base[i], widening[i], added_variance[i]};
  return {x[i], variance[i], law == ErrorLaw::kStudent ? inverse_df[i] : 0};
}

void Measurements::push_back(const Measurement& row) {
  x.push_back(row.x);
  variance.push_back(row.variance);
  if (law == ErrorLaw::kStudent) inverse_df.push_back(row.inverse_df);
  if (!is_count(law)) return;
  events.push_back(row.events);
  exposure.push_back(row.exposure);
  base.push_back(row.base);
  widening.push_back(row.widening);
  added_variance.push_back(row.added_variance);
  few_trials = few_trials && (law == ErrorLaw::kPoisson || row.exposure < 1e7);
  one_centre = one_centre && row.base == base[0] && row.added_variance == added_variance[0];
}

void Measurements::finish() {
  if (law != ErrorLaw::kStudent) return;
  node_ratio.resize(kStudentNodes * size());
  node_weight.resize(kStudentNodes * size());
  student_nodes(inverse_df.data(), size(), node_ratio.data(), node_weight.data());
}

double Measurements::total_variance(std::size_t i, double mean, double sd) const {
  if (law == ErrorLaw::kNormal) return variance[i] + sd * sd;
  if (law == ErrorLaw::kStudent)
    return variance[i] * (1 + 3 * inverse_df[i]) / (1 + inverse_df[i]) + sd * sd;
  const double odds = base[i] * simd::exp(mean), n = exposure[i];
  const double spread = widening[i] * sd * sd + added_variance[i];
  if (law == ErrorLaw::kPoisson) return 1 / std::clamp(n * odds, 1e-100, 1e100) + spread;
  // Var(k/n) / (pq)², under a beta law with the mean p
  const double pq = std::max(1 / (odds + 2 + 1 / odds), 1e-100);
  return 1 / std::max(n * pq, 1e-100) + std::max(1 - 1 / n, 0.0) * spread / (1 + spread * pq);
}

}  // namespace locbayes::shrinkage
