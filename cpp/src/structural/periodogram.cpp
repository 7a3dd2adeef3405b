#include "structural/periodogram.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>
#include <unsupported/Eigen/FFT>

#include "support/quantile.hpp"
#include "support/simd.hpp"

namespace locbayes::structural {
namespace {

double lag_one_correlation(Values y) {
  const double mean = std::reduce(y.begin(), y.end()) / y.size();
  double squares = 1e-300;
  double steps = 0;
  for (std::size_t i = 1; i < y.size(); ++i) {
    squares += (y[i] - mean) * (y[i] - mean);
    steps += (y[i] - y[i - 1]) * (y[i] - y[i - 1]);
  }
  return std::max(1 - steps / (2 * squares), 0.0);
}

LOCBAYES_VECTORISED void take_logs(Span<double> values, double least) {
  for (double& value : values) value = simd::log(value + least);
}

}  // namespace

std::vector<double> robust_differences(Values y, double share, double give) {
  std::vector<double> differences(y.size() - 1);
  for (std::size_t i = 0; i < differences.size(); ++i) differences[i] = y[i + 1] - share * y[i];
  std::vector<double> some;
  for (std::size_t i = 0; i < differences.size(); i += 1 + 2 * (i % 5) * (y.size() / 512))
    some.push_back(differences[i]);
  const double median = select_median(some);
  for (double& value : some) value = std::abs(value - median);
  const double usual = select_quantile(some, 0.8);
  const double limit = usual > 0 ? 3 * usual : kInfinity;
  for (double& value : differences) {
    value -= median;
    if (std::abs(value) > limit)
      value = std::copysign(limit * (1 + give * std::log(std::abs(value) / limit)), value);
  }
  const double mean = std::reduce(differences.begin(), differences.end()) / differences.size();
  for (double& value : differences) value -= mean;
  return differences;
}

// The series is whitened and tapered, lest its low frequencies leak into the others.
Periodogram::Periodogram(Values y) {
  std::vector<double> white = robust_differences(y, lag_one_correlation(y), 1);
  const std::size_t count = white.size();
  for (std::size_t i = 0, ramp = count / 10; i < ramp; ++i) {
    const double u = (i + 0.5) / ramp;
    white[i] *= u * u * (3 - 2 * u);
    white[count - 1 - i] *= u * u * (3 - 2 * u);
  }
  std::size_t length = 32;
  while (length < 2 * count) length *= 2;
  white.resize(length);
  padding_ = static_cast<double>(length) / count;

  thread_local Eigen::FFT<double> fft({}, Eigen::FFT<double>::HalfSpectrum);
  std::vector<std::complex<double>> transform;
  fft.fwd(transform, white);
  for (const std::complex<double>& term : transform)
    log_power_.push_back(term.real() * term.real() + term.imag() * term.imag());
  take_logs(log_power_, 1e-12 * std::reduce(log_power_.begin(), log_power_.end()) + 1e-300);
  cumulative_.resize(log_power_.size() + 1);
  std::partial_sum(log_power_.begin(), log_power_.end(), cumulative_.begin() + 1);
}

// The geometric mean on each side, past the line's own width. The higher side has more say, so
// that the edge of a band is no line.
Periodogram::Background Periodogram::background(std::size_t bin) const {
  constexpr double kEuler = 0.5772;  // ln E - E ln, of an exponential variable
  constexpr double kMostCount = 48;
  const auto gap = static_cast<std::size_t>(1.3 * padding_);
  const auto reach =
      static_cast<std::size_t>(std::clamp(0.7 * bin, 6 * padding_, kMostCount * padding_));
  const std::size_t left = bin - std::min(bin, gap);
  const std::size_t first = left - std::min(left, reach);
  const std::size_t right = std::min(bin + gap + 1, log_power_.size());
  const std::size_t last = std::min(right + reach, log_power_.size());
  const auto bins = static_cast<double>(left - first + last - right);
  const double both =
      (cumulative_[left] - cumulative_[first] + cumulative_[last] - cumulative_[right]) / bins;
  const double below =
      left > first ? (cumulative_[left] - cumulative_[first]) / static_cast<double>(left - first)
                   : both;
  return {std::max(both, (both + below) / 2) + kEuler, bins / padding_};
}

double Periodogram::prominence_at(double frequency) const {
  const std::size_t last = log_power_.size() - 1;
  const std::size_t bin = std::min<std::size_t>(std::lround(2 * frequency * last), last);
  return std::exp(log_power_[bin] - background(bin).log_power);
}

// Over a background from m frequencies, the prominence R has the tail (1 + R / m)^-m.
Periodogram::Line Periodogram::highest_line(double lowest_frequency) const {
  const std::size_t last = log_power_.size() - 1;
  const auto first = static_cast<std::size_t>(std::ceil(2 * lowest_frequency * last));
  const double chance = std::log(last / padding_);
  Line best;
  for (std::size_t bin = first; bin <= last; ++bin) {
    const double here = log_power_[bin];
    const double before = log_power_[bin - 1];
    const double after = log_power_[bin < last ? bin + 1 : bin - 1];
    if (here <= before || here < after) continue;
    const auto [log_power, count] = background(bin);
    if (here - log_power < 1.5) continue;
    const double surprise = count * std::log1p(std::exp(here - log_power) / count) - chance;
    if (surprise <= best.surprise) continue;
    best = {(bin + (after - before) / (2 * (2 * here - before - after))) / (2.0 * last), surprise};
  }
  return best;
}

}  // namespace locbayes::structural
