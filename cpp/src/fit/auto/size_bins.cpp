#include "fit/auto/size_bins.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "fit/auto/agitation.hpp"
#include "fit/auto/correlation.hpp"
#include "support/parallel.hpp"

namespace locbayes::recognise {
namespace {

// Writes z² where the fit is steady, and -1 elsewhere. If `of_bends`, the residuals' bends stand in
// for z. No one reading may count for more than `largest`.
LOCBAYES_VECTORISED void write_squares(const Residuals& residuals, bool of_bends, double phi,
                                       double largest, std::size_t first, Span<double> out) {
  const double* z = &residuals.z[first];
  const double* before = z - 1;
  const float* leverage = &residuals.leverage[first];
  const std::uint8_t* aside = &residuals.aside[first];
  const double neighbours = of_bends ? 0.5 : 0;
  const double scale = of_bends ? 1 / (1.5 * bend_share(phi, 1)) : 1;
#pragma omp simd
  for (std::size_t i = 0; i < out.size(); ++i) {
    const double value = z[i] - neighbours * (before[i] + z[i + 1]);
    const double square = simd::min(value * value * scale * (1 + leverage[i]), largest);
    out[i] = leverage[i] + aside[i] < 0.45 ? square : -1;
  }
}

// Writes each bin's mean square, at least `lowest`, and how many of its places are not steady.
template <std::size_t kWidth>
LOCBAYES_VECTORISED_TEMPLATE void sum_bins(const double* squares, const double* sd, double lowest,
                                           Span<double> means, double* unsteady) {
  const std::size_t count = means.size();
  LOCBAYES_INDEPENDENT
  for (std::size_t bin = 0; bin < count; ++bin) {
    double sum = 0;
    double steady = 0;
    LOCBAYES_UNROLL
    for (std::size_t k = 0; k < kWidth; ++k) {
      sum += simd::max(squares[bin * kWidth + k], 0.0);
      steady += simd::step(squares[bin * kWidth + k] + 0.5);
    }
    unsteady[bin] = kWidth - steady;
    const double mean = simd::max(sd[bin] * sd[bin] * sum / steady, lowest);
    means[bin] = 2 * steady < kWidth ? NAN : mean;
  }
}

// Runs of bins: how many are not empty, and the sum of their log sizes.
struct Blocks {
  explicit Blocks(std::size_t size) : count(size + 1), sum(size + 1) {}

  Buffer<double> count, sum;
};

// Returns the same for all of them together.
LOCBAYES_VECTORISED std::array<double, 2> take_logs(Values squares, double* count, double* sum) {
  double counted = 0;
  double summed = 0;
#pragma omp simd reduction(+ : counted, summed)
  for (std::size_t i = 0; i < squares.size(); ++i) {
    count[i] = squares[i] > 0 ? 1 : 0;
    sum[i] = count[i] * simd::log(simd::max(squares[i], 1e-300)) / 2;
    counted += count[i];
    summed += sum[i];
  }
  return {counted, summed};
}

// What makes a block's mean log size differ from that of the rest
struct Standard {
  double total;   // of bins
  double mean;    // of them all
  double needed;  // square of the difference, for one bin
  double least;   // difference that matters
  double lower;   // 1 if a lower size counts too, else 0
};

LOCBAYES_VECTORISED bool merge_and_test(const Blocks& halves, std::size_t pairs, Standard standard,
                                        Blocks& wholes) {
  const double* half_count = halves.count.data();
  const double* half_sum = halves.sum.data();
  double* count = wholes.count.data();
  double* sum = wholes.sum.data();
  double found = 0;
#pragma omp simd reduction(+ : found)
  for (std::size_t i = 0; i < pairs; ++i) {
    count[i] = half_count[2 * i] + half_count[2 * i + 1];
    sum[i] = half_sum[2 * i] + half_sum[2 * i + 1];
    const double signed_excess = sum[i] - standard.mean * count[i];
    const double excess = simd::max(signed_excess, -standard.lower * signed_excess);
    const double spread = count[i] * (standard.total - count[i]) * (1 / standard.total);
    found += simd::step(simd::min(
        simd::min(count[i] - 1, spread),
        simd::min(excess * excess - standard.needed * spread, excess - standard.least * spread)));
  }
  return found > 0;
}

// The variance of a bin's log size. Long tails spread the bins more widely than Gaussian noise
// does.
double variance_of(const Blocks& bins, std::size_t count, double shape) {
  constexpr double kMeanSize = 0.7978845608;  // E |Z|
  double sum = 0;
  double pairs = 1e-9;
  in_runs(count, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first + 2; i < last; ++i) {
      const double both = bins.count[i] * bins.count[i - 2];
      sum += both * std::min(std::abs(bins.sum[i] - bins.sum[i - 2]), 2.0);
      pairs += both;
    }
  });
  return std::max(1 / (4 * shape - 2), std::pow(sum / pairs / kMeanSize, 2) / 2);
}

}  // namespace

Bins bin_squares(const Series& series, const Residuals& residuals, const SizeModel& size,
                 double phi, int threads) {
  constexpr std::size_t kBlock = 1024;
  const std::size_t width = series.size() <= 4096 ? 4 : 8;
  // A misfit would pass for noise, which would cause more misfit. It is smooth, and hardly shows in
  // the bends.
  const bool of_bends = phi > 0 || is_smooth(residuals);
  Bins bins{width, of_bends, Buffer<double>(series.size() / width)};
  Buffer<double> unsteady(bins.square.size());
  const double lowest = std::pow(std::max(size.least / 3, 1e-3 * size.sd), 2);
  in_chunks(unsteady.size() * width, threads, [&](std::size_t from, std::size_t to) {
    std::array<double, kBlock> squares, sd;
    for (std::size_t first = from; first < to; first += kBlock) {
      const std::size_t count = std::min(kBlock, to - first);
      // The two end places lack a neighbour.
      const std::size_t skipped = first == 0 ? 1 : 0;
      squares[0] = squares[count - 1] = -1;
      write_squares(residuals, of_bends, phi, size.least > 0 ? 400 : 16, first + skipped,
                    {&squares[skipped], std::min(count, series.size() - 1 - first) - skipped});
      const Span<double> means(&bins.square[first / width], count / width);
      for (std::size_t bin = 0; bin < means.size(); ++bin)
        sd[bin] = size.at(first + bin * width + width / 2);
      (width == 4 ? sum_bins<4> : sum_bins<8>)(squares.data(), sd.data(), lowest, means,
                                               &unsteady[first / width]);
    }
  });
  for (const auto& [bin, square] : agitated_bins(series, unsteady, width)) {
    bins.square[bin] = std::max(square / bend_share(phi, 1), lowest);
  }
  return bins;
}

bool varies(const Bins& bins, double clear) {
  constexpr double kLeastDifference = 0.15;
  const std::size_t count = bins.square.size();
  Blocks halves(count), wholes((count + 1) / 2);
  const auto [total, sum] = take_logs(bins.square, halves.count.data(), halves.sum.data());
  if (total == 0) return false;
  const double variance = variance_of(halves, count, bins.shape());
  for (std::size_t blocks = count; blocks > 1; blocks = (blocks + 1) / 2) {
    // A short stretch a little noisier than the rest does no harm, and may be missed detail.
    const bool is_short = count * bins.width < 24 * blocks && blocks > 16;
    const Standard standard{total, sum / total, variance * (clear + 2.5 * std::log(blocks)),
                            is_short ? 0.8 : kLeastDifference, 3 * blocks <= count + 2 ? 1.0 : 0.0};
    halves.count[blocks] = halves.sum[blocks] = 0;
    if (merge_and_test(halves, (blocks + 1) / 2, standard, wholes)) return true;
    std::swap(halves, wholes);
  }
  return false;
}

}  // namespace locbayes::recognise
