#include "local/posterior/general/lattice_sequence.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <mutex>

#include "support/buffer.hpp"
#include "support/normal.hpp"

namespace locbayes {
namespace {

// Coordinate j of node k is kGenerators[j] times the fraction whose binary digits are those of k in
// reverse. Each was chosen in turn, among some hundreds, for the P₂ criterion of all the lattices.
constexpr std::uint32_t kGenerators[kMostIntegrated] = {1,     9937,  26747, 25587, 30069,
                                                        25039, 24269, 29731, 27725, 26425,
                                                        11819, 12081, 26517, 11717, 681};
// Small fits need not wait for a long pattern.
constexpr std::array<int, 3> kLengths{1 << 10, 1 << 13, LatticeSequence::kMostNodes};
// It keeps the columns from sharing the same lines of the cache.
constexpr int kPadding = 32;

// Normal nodes of radius r are stretched by exp(rate (r² - d) / 2), up to a limit. That gives them
// tails like those of Student's law with 1 / rate degrees of freedom.
Buffer<float> make_sequence(int dimensions, std::uint32_t count, bool power_tails) {
  const std::ptrdiff_t stride = count + kPadding;
  const int across = dimensions - 1;
  const double rate = 1 / (power_tails ? 3 + 0.5 * across : 8 + across);
  const double spread = power_tails ? 1 : 1.13;
  Buffer<double> quantiles(count);
  for (std::uint32_t k = 0; k < count / 2; ++k) {
    quantiles[count - 1 - k] = -(quantiles[k] = normal::quantile((k + 0.5) / count));
  }
  Buffer<float> columns((dimensions + 2) * stride, 0);
  for (std::uint32_t k = 0; k < count; ++k) {
    std::uint32_t reversed = 0;
    for (std::uint32_t bit = 1; bit < count; bit *= 2) reversed = 2 * reversed + (k / bit & 1U);
    // The shifts keep every lattice clear of the faces and corners of its cube.
    const auto step = [&](int j) {
      return (reversed * kGenerators[j] + count / 3 + j * (count * 5 / 13)) % count;
    };
    double square = 0;
    for (int j = 0; j < across; ++j) square += quantiles[step(j)] * quantiles[step(j)];
    const double capped = std::min(square, across + 24.0);
    const double log_stretch = rate * (capped - across) / 2, stretch = std::exp(log_stretch);
    float* node = &columns[k];
    for (int j = 0; j < across; ++j, node += stride) {
      *node = static_cast<float>(spread * stretch * quantiles[step(j)]);
    }
    node[0] = static_cast<float>((step(across) + 0.5) / count);
    node[stride] = static_cast<float>(std::exp(square / 2 + across * log_stretch) *
                                      (square == capped ? 1 + rate * square : 1));
    node[2 * stride] = static_cast<float>(stretch);
  }
  return columns;
}

}  // namespace

LatticeSequence LatticeSequence::of(int dimensions, int count, bool power_tails) {
  struct Made {
    std::once_flag once;
    Buffer<float> columns;
  };
  static Made sequences[kMostIntegrated][kLengths.size()][2];
  const auto size = std::lower_bound(kLengths.begin(), kLengths.end(), count) - kLengths.begin();
  Made& made = sequences[dimensions - 1][size][power_tails ? 1 : 0];
  std::call_once(made.once,
                 [&] { made.columns = make_sequence(dimensions, kLengths[size], power_tails); });
  const std::ptrdiff_t stride = kLengths[size] + kPadding;
  const float* share = &made.columns[(dimensions - 1) * stride];
  return {made.columns.data(), stride, share, share + stride, share + 2 * stride};
}

}  // namespace locbayes
