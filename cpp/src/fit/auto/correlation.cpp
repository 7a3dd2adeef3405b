#include "fit/auto/correlation.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "noise/differences.hpp"
#include "support/quantile.hpp"
#include "support/simd.hpp"

namespace locbayes::recognise {
namespace {

// Noise that forgets so slowly that the series holds only a few independent readings cannot be told
// from a curve, and is taken for one.
double strongest(std::size_t places) {
  constexpr double kFewestIndependent = 40;
  const double factor = std::max(places / kFewestIndependent, 1.0);
  return (factor - 1) / (factor + 1);
}

LOCBAYES_VECTORISED double sum_of_sizes(Values values) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < values.size(); ++i) sum += std::abs(values[i]);
  return sum;
}

LOCBAYES_VECTORISED double lagged_product(Values values, std::size_t lag) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = lag; i < values.size(); ++i) sum += values[i] * values[i - lag];
  return sum;
}

// Runs of residuals, with 0 where the fit is not calm.
std::vector<double> clipped_runs(const Residuals& residuals) {
  std::vector<double> z;
  in_runs(residuals.size(), [&](std::size_t first, std::size_t last) {
    z.resize(z.size() + (last - first));
    double* next = &z[z.size() - (last - first)];
    for (std::size_t i = first; i < last; ++i) {
      *next++ = residuals.calm(i) ? simd::clamp(residuals.z[i], -3.0, 3.0) : 0;
    }
  });
  return z;
}

}  // namespace

double bend_share(double phi, int lag) {
  const double kept = std::pow(phi, lag);
  return (3 - kept) * (1 - kept) / 3;
}

// Bends grow with the lag under such noise, and ever more slowly. Under a curve they grow ever
// faster. The median over blocks keeps jumps, peaks and a varying size out of it.
BendCorrelation correlation_of_bends(const Series& series) {
  constexpr std::size_t kBlock = 24;
  constexpr std::size_t kLongestLag = 4;
  std::vector<double> doubling, quadrupling;
  in_runs(series.size(), [&](std::size_t first, std::size_t last) {
    for (first += kLongestLag; first + kBlock + kLongestLag <= last; first += kBlock) {
      std::array<double, kBlock> bend;
      const auto size_at = [&](std::size_t lag) {
        second_differences(series, first, lag, bend);
        return sum_of_sizes(bend);
      };
      const double base = size_at(1);
      if (!(base > 0)) continue;
      doubling.push_back(size_at(2) / base);
      quadrupling.push_back(size_at(kLongestLag) / base);
    }
  });
  if (doubling.size() < 3) return {};
  const double second = 2 * std::log(select_median(doubling));
  const double fourth = 2 * std::log(select_median(quadrupling));
  const double error = 0.6 / std::sqrt(doubling.size());
  const bool clear = second > std::max(0.3, 2 * error) && fourth > std::max(0.45, 3 * error);
  const auto phi_at = [&](double growth, double phi) {
    while (phi > 0.01 && std::log(bend_share(phi, kLongestLag) / bend_share(phi, 1)) > growth)
      phi -= 0.01;
    return std::min(phi, strongest(series.size()));
  };
  const bool slows = second < 0.9 + 2 * error && fourth - second < second + 0.1 + error;
  return {clear && slows ? phi_at(fourth, 0.85) : 0, phi_at(fourth + 0.1 + 3 * error, 0.98)};
}

bool has_white_stretches(const Residuals& residuals) {
  const Values z = residuals.z;
  double places = 0;
  double calm = 0;
  double squares = 0;
  double products = 0;
  in_runs(z.size(), [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first + 1; i < last; ++i) {
      places += 1;
      if (!residuals.calm(i) || !residuals.calm(i - 1) || residuals.leverage[i] > 0.15) continue;
      calm += 1;
      squares += z[i] * z[i];
      products += z[i] * z[i - 1];
    }
  });
  return calm > 0.3 * places && products < 0.1 * squares;
}

bool is_smooth(const Residuals& residuals) {
  const std::vector<double> z = clipped_runs(residuals);
  return lagged_product(z, 1) > std::max(0.1, 1.5 / std::sqrt(z.size())) * lagged_product(z, 0);
}

double correlation_of_residuals(const Residuals& residuals, double taken, double most) {
  constexpr std::size_t kLongestLag = 24;
  const std::vector<double> z = clipped_runs(residuals);
  const double total = lagged_product(z, 0);
  const double error = 1 / std::sqrt(z.size());
  double lowest = lagged_product(z, 1) / total;
  // What the fit has taken up is smooth, so its own correlation is 1.
  const double phi = lowest * (1 - taken) + taken;
  if (!(phi > std::max(0.15, 3 * error)) || lowest < 2 * error) return 0;
  // A misfit is smooth, so that its partial correlation at lag 2 is near -1.
  if (lagged_product(z, 2) / total - lowest * lowest < -(0.4 + 2 * error) * (1 - lowest * lowest))
    return 0;
  for (std::size_t lag = 2; lag <= std::min(kLongestLag, z.size() / 4); ++lag) {
    const double correlation = lagged_product(z, lag) / total;
    if (correlation - lowest > 0.25 + 3 * error) return 0;
    lowest = std::min(lowest, correlation);
  }
  // A walk that never returns is a curve.
  if (phi > std::max(0.9, strongest(residuals.size()))) return 0;
  const double usable = std::min({phi, most, strongest(residuals.size())});
  return usable > 0.1 ? usable : 0;
}

}  // namespace locbayes::recognise
