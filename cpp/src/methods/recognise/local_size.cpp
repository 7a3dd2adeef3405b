#include "methods/recognise/local_size.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "methods/curve.hpp"
#include "methods/recognise/agitation.hpp"
#include "methods/recognise/correlation.hpp"
#include "support/parallel.hpp"

namespace locbayes::recognise {
namespace {

// The noise's mean square on consecutive runs of places. An empty bin is NaN.
struct Bins {
  std::size_t width;
  std::vector<double> square;
};

// Writes z² where the fit is steady, and -1 elsewhere. Under correlated noise a misfit looks like
// noise, so there the residuals' bends stand in. No one reading may count for more than `largest`.
LOCBAYES_VECTORISED void write_squares(const Residuals& residuals, double phi, double largest,
                                       std::size_t first, Span<double> out) {
  const double* z = &residuals.z[first];
  const double* before = z - 1;
  const float* leverage = &residuals.leverage[first];
  const std::uint8_t* aside = &residuals.aside[first];
  const double neighbours = phi > 0 ? 0.5 : 0;
  const double scale = phi > 0 ? 1 / (1.5 * bend_share(phi, 1)) : 1;
#pragma omp simd
  for (std::size_t i = 0; i < out.size(); ++i) {
    const double value = z[i] - neighbours * (before[i] + z[i + 1]);
    const double square = simd::min(value * value * scale * (1 + leverage[i]), largest);
    out[i] = leverage[i] + aside[i] < 0.45 ? square : -1;
  }
}

Bins bin_squares(const Strand& strand, const Residuals& residuals, const SizeModel& size,
                 double phi, int threads) {
  constexpr std::size_t kBlock = 1024;
  const std::size_t width = strand.size() <= 4096 ? 4 : 8;
  Bins bins{width, std::vector<double>(strand.size() / width)};
  std::vector<double> unsteady(bins.square.size());
  in_chunks(unsteady.size() * width, threads, [&](std::size_t from, std::size_t to) {
    std::array<double, kBlock> squares;
    for (std::size_t first = from; first < to; first += kBlock) {
      const std::size_t count = std::min(kBlock, to - first);
      // The two end places lack a neighbour.
      const std::size_t skipped = first == 0 ? 1 : 0;
      squares[0] = squares[count - 1] = -1;
      write_squares(residuals, phi, size.least > 0 ? 400 : 16, first + skipped,
                    {&squares[skipped], std::min(count, strand.size() - 1 - first) - skipped});
      for (std::size_t start = 0; start < count; start += width) {
        double sum = 0;
        double missing = 0;
        for (std::size_t i = start; i < start + width; ++i) {
          sum += simd::max(squares[i], 0.0);
          missing += 1 - simd::step(squares[i] + 0.5);
        }
        const double sd = size.at(first + start + width / 2);
        unsteady[(first + start) / width] = missing;
        bins.square[(first + start) / width] =
            2 * missing > width ? NAN : sd * sd * sum / (width - missing);
      }
    }
  });
  for (const auto& [bin, square] : agitated_bins(strand, unsteady, width)) {
    bins.square[bin] = square / bend_share(phi, 1);
  }
  const double lowest = std::pow(std::max(size.least / 3, 1e-3 * size.sd), 2);
  for (double& square : bins.square) square = square < lowest ? lowest : square;
  return bins;
}

LOCBAYES_VECTORISED void write_log_sizes(Values squares, double* out) {
#pragma omp simd
  for (std::size_t i = 0; i < squares.size(); ++i)
    out[i] = squares[i] > 0 ? simd::log(squares[i]) / 2 : NAN;
}

// The variance of a bin's log size. Long tails spread the bins more widely than Gaussian noise
// does.
double variance_of(Values log_size, double shape) {
  constexpr double kMeanSize = 0.7978845608;  // E |Z|
  double sum = 0;
  double pairs = 1e-9;
  in_runs(log_size.size(), [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first + 2; i < last; ++i) {
      const double step = std::abs(log_size[i] - log_size[i - 2]);
      sum += std::isnan(step) ? 0 : std::min(step, 2.0);
      pairs += std::isnan(step) ? 0 : 1;
    }
  });
  return std::max(1 / (4 * shape - 2), std::pow(sum / pairs / kMeanSize, 2) / 2);
}

// Whether some block, of any length, differs clearly from the rest, and by enough to matter.
bool varies(const Bins& bins, double shape) {
  constexpr double kClear = 13;
  constexpr double kLeastDifference = 0.15;
  std::vector<double> sums(bins.square.size()), counts(sums.size());
  write_log_sizes(bins.square, sums.data());
  const double variance = variance_of(sums, shape);
  for (std::size_t i = 0; i < sums.size(); ++i) {
    counts[i] = std::isnan(sums[i]) ? 0 : 1;
    sums[i] = std::isnan(sums[i]) ? 0 : sums[i];
  }
  const double total = std::reduce(counts.begin(), counts.end());
  const double mean = std::reduce(sums.begin(), sums.end()) / total;
  for (std::size_t blocks = sums.size(); blocks > 1; blocks = (blocks + 1) / 2) {
    const double needed = variance * (kClear + 2.5 * std::log(blocks));
    // A short stretch a little noisier than the rest does no harm, and may be detail that was
    // missed.
    const double least =
        sums.size() * bins.width < 24 * blocks && blocks > 16 ? 0.8 : kLeastDifference;
    const bool long_enough = 3 * blocks <= sums.size() + 2;
    for (std::size_t i = 0; i < blocks; i += 2) {
      sums[i / 2] = sums[i] + (i + 1 < blocks ? sums[i + 1] : 0);
      counts[i / 2] = counts[i] + (i + 1 < blocks ? counts[i + 1] : 0);
      const double excess = sums[i / 2] - mean * counts[i / 2];
      const double spread = counts[i / 2] * (1 - counts[i / 2] / total);
      if ((long_enough || excess > 0) && counts[i / 2] > 1 && spread > 0 &&
          excess * excess > needed * spread && std::abs(excess) > least * spread) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

// The sizes are themselves smoothed by Tilings, against the place, and are the same within a tie.
std::vector<double> find_local_size(const Strand& strand, const Residuals& residuals,
                                    const SizeModel& size, double phi, int threads) {
  constexpr std::size_t kFewestPlaces = 24;
  if (strand.size() < kFewestPlaces) return {};
  const Bins bins = bin_squares(strand, residuals, size, phi, threads);
  // Under Gaussian noise a bin has a gamma law of this shape. Neighbouring bends are much alike.
  const double shape = bins.width / (phi > 0 ? 3.0 : 2.0);
  if (!varies(bins, shape)) return {};

  std::vector<double> centres(bins.square.size());
  for (std::size_t bin = 0; bin < centres.size(); ++bin)
    centres[bin] = (bin + 0.5) * bins.width - 0.5;
  Sample sample = make_sample(centres, bins.square, {}, threads);
  // The shape that the neighbours suggest allows for long tails. It is lowered further, since a
  // size that follows its own noise would bias the mean.
  const double found =
      std::get<noise::Gamma>(make_law(noise::Gamma{}, sample)->parameters()).shape.value_or(shape);
  const std::unique_ptr<Law> law = make_law(
      noise::Gamma{0.7 * std::min(shape, found * std::min(found / shape, 1.0) + 0.2)}, sample);
  const std::unique_ptr<Curve> curve = fit_curve(Tilings{3}, sample, *law, threads);

  checkpoint();
  const std::size_t places = strand.size();
  std::vector<double> at(places), local(places), doubt(places), width(places);
  for (std::size_t first = 0, last = 1; first < places; first = last++) {
    while (last < places && strand.x[last] == strand.x[first]) ++last;
    std::fill(&at[first], &at[last - 1] + 1,
              std::clamp((first + last - 1) / 2.0, sample.x.front(), sample.x.back()));
  }
  checkpoint();
  std::vector<std::uint8_t> violated(places);
  curve->estimate(at, {local, doubt, width, violated}, threads);
  // Too small a size does more harm than too large a one, above all just before a sudden rise.
  for (std::size_t i = 0; i < places; ++i) doubt[i] = local[i] + doubt[i] / 2;
  const std::size_t margin = bins.width / 2 + (places > 200 ? 1 : 0);
  for (std::size_t i = 0; i < places; ++i) {
    const double square = std::max(
        {doubt[i - std::min(i, margin)], doubt[i], doubt[std::min(i + margin, places - 1)]});
    local[i] = i > 0 && at[i] == at[i - 1]
                   ? local[i - 1]
                   : std::max(std::sqrt(square * sample.y_unit), size.least);
  }
  checkpoint();
  const auto [lowest, highest] = std::minmax_element(local.begin(), local.end());
  return *highest > kLeastSizeRatio * *lowest ? local : std::vector<double>();
}

}  // namespace locbayes::recognise
