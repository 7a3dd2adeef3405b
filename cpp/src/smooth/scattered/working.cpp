#include "smooth/scattered/working.hpp"

#include <algorithm>
#include <cmath>

#include "support/parallel.hpp"

namespace locbayes::scattered {

Working::Working(const Readings& readings, const Scatter& scatter, std::size_t step)
    : scatter_(scatter), all_(readings.cloud) {
  if (step > 1) thinned_ = all_.thinned(step);
  const std::size_t count = cloud().count;
  rows_ = Matrix(kRows, count);
  for (std::size_t i = 0; i < count; ++i) {
    rows_[kGivenY][i] = readings.y[i * step];
    rows_[kGivenWeight][i] = readings.weight[i * step];
  }
  first_mean_ = start();
  linearise(first_mean_);
}

double Working::start() {
  constexpr std::size_t kRun = 32;
  const double* y = rows_[kGivenY];
  const double* weight = rows_[kGivenWeight];
  const std::size_t count = cloud().count;
  const double total = std::reduce(weight, weight + count);
  double mean = dot(y, weight, count) / total;
  if (scatter_.link == Link::kIdentity) return mean;
  // Half an event, or half a failure, keeps a mean off the ends of its range.
  const double event = scatter_.variance.linear / 2;
  mean = scatter_.link == Link::kLog ? mean + event / total
                                     : (mean * total + event) / (total + 2 * event);
  const auto link = [&](double f) {
    return std::log(scatter_.link == Link::kLog ? f : f / (1 - f));
  };
  const double prior = event / (scatter_.link == Link::kLog ? mean : mean * (1 - mean));
  double offset = 0;
  for (std::size_t first = 0; first < count; first += kRun) {
    const std::size_t length = std::min(kRun, count - first);
    const double eta = link((dot(y + first, weight + first, length) + prior * mean) /
                            (std::reduce(weight + first, weight + first + length) + prior));
    std::fill_n(rows_[kEta] + first, length, eta);
    offset += eta * length / count;
  }
  return offset;
}

// Under the gamma law, Fisher scoring overshoots where f is far too low, and then creeps back.
// Taken where y / f is 1 on average, its step stays short.
void Working::recentre() {
  const std::size_t count = cloud().count;
  double ratios = 0;
  double total = 0;
  for (std::size_t i = 0; i < count; ++i) {
    ratios += rows_[kGivenWeight][i] * rows_[kGivenY][i] / unlink(Link::kLog, rows_[kEta][i]).f;
    total += rows_[kGivenWeight][i];
  }
  const double shift = std::log(ratios / total);
  for (std::size_t i = 0; i < count; ++i) rows_[kEta][i] += shift;
}

double Working::move(const WaveSum& sum, double offset, int threads) {
  const double largest = scatter_.link == Link::kIdentity ? kInfinity : 2;
  const std::size_t count = cloud().count;
  sum.evaluate(cloud(), rows_[kSum], nullptr, threads);
  double squares = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const double step = offset + rows_[kSum][i] - rows_[kEta][i];
    rows_[kEta][i] += std::clamp(step, -largest, largest);
    squares += rows_[kWeight][i] * step * step;
  }
  if (scatter_.link == Link::kLog && scatter_.variance.square > 0) recentre();
  linearise(offset);
  return squares / count;
}

void Working::linearise(double offset) {
  checkpoint();
  const std::size_t count = cloud().count;
  for (std::size_t i = 0; i < count; ++i) {
    const double eta = rows_[kEta][i];
    const auto [f, slope] = unlink(scatter_.link, eta);
    rows_[kY][i] = eta - offset + (rows_[kGivenY][i] - f) / slope;
    rows_[kWeight][i] = rows_[kGivenWeight][i] * slope * slope / scatter_.variance(f);
  }
}

const double* Working::residuals() {
  const std::size_t count = cloud().count;
  for (std::size_t i = 0; i < count; ++i) rows_[kSum][i] = y()[i] - rows_[kSum][i];
  return rows_[kSum];
}

}  // namespace locbayes::scattered
