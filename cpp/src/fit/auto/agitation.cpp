#include "fit/auto/agitation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "noise/differences.hpp"
#include "noise/law.hpp"
#include "support/parallel.hpp"
#include "support/scan.hpp"

namespace locbayes::recognise {
namespace {

constexpr std::size_t kAround = 16;  // places

std::vector<double> bends_between(const Series& series, std::size_t first, std::size_t last) {
  first = std::max<std::size_t>(first, 1);
  std::vector<double> bend(std::min(last, series.size() - 1) - first);
  second_differences(series, first, 1, bend);
  return bend;
}

double mean_square(const std::vector<double>& values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / values.size();
}

// Peaks bend this way and that too, but unevenly: under Gaussian noise the mean size is 0.8 of the
// root mean square.
bool looks_like_noise(const std::vector<double>& bend) {
  double size = 0;
  for (const double value : bend) size += std::abs(value) / bend.size();
  return share_of_turns(bend) >= 0.58 && size * size >= 0.42 * mean_square(bend);
}

}  // namespace

double sd_beside_flat_stretches(const Series& series) {
  constexpr std::size_t kLength = 12;
  std::vector<std::size_t> moving;
  double flat = 0;
  double blocks = 0;
  for (std::size_t first = 1; first + kLength < series.size();
       first += kLength * stride_for(series.size())) {
    std::size_t changes = 0;
    for (std::size_t i = first; i < first + kLength; ++i)
      changes += series.y[i] != series.y[i - 1] ? 1 : 0;
    if (4 * changes >= 3 * kLength) moving.push_back(first);
    flat += changes == 0 ? 1 : 0;
    blocks += 1;
  }
  if (flat < 0.03 * blocks || moving.empty()) return 0;
  std::vector<double> squares;
  for (const std::size_t first : moving) {
    const std::vector<double> bend = bends_between(series, first, first + kLength);
    if (looks_like_noise(bend)) squares.push_back(mean_square(bend));
  }
  if (3 * squares.size() < moving.size()) return 0;
  std::sort(squares.begin(), squares.end());
  return std::sqrt(squares[squares.size() / 3]);
}

// A long stretch must look like noise. It then takes in the unsteady bins around it.
std::vector<std::pair<std::size_t, double>> agitated_bins(const Series& series, Values unsteady,
                                                          std::size_t width) {
  const std::size_t reach = kAround / width;
  const auto low = [&](std::size_t bin) { return bin - std::min(bin, reach); };
  const auto high = [&](std::size_t bin) { return std::min(bin + reach + 1, unsteady.size()); };
  const auto share_around = [&](Values counts, std::size_t bin) {
    return std::accumulate(counts.begin() + low(bin), counts.begin() + high(bin), 0.0) /
           (high(bin) - low(bin));
  };
  std::vector<double> noisy;
  for (std::size_t bin = 0; (bin = next_beyond(unsteady, bin, 0)) < unsteady.size(); ++bin) {
    if (share_around(unsteady, bin) < 0.45 * width) continue;
    checkpoint();
    noisy.resize(unsteady.size());
    noisy[bin] =
        looks_like_noise(bends_between(series, low(bin) * width, high(bin) * width)) ? 1 : 0;
  }
  std::vector<double> cores(noisy.size());
  for (std::size_t bin = 0; bin < noisy.size(); ++bin) {
    cores[bin] =
        noisy[bin] * share_around(noisy, bin) * (high(bin) - low(bin)) * width >= 1.25 * kAround
            ? 1
            : 0;
  }
  std::vector<std::pair<std::size_t, double>> found;
  for (std::size_t bin = 0; bin < cores.size(); ++bin) {
    if (unsteady[bin] == 0 || share_around(cores, bin) == 0) continue;
    found.emplace_back(bin, mean_square(bends_between(series, bin * width, (bin + 1) * width)));
  }
  return found;
}

}  // namespace locbayes::recognise
