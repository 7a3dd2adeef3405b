#include "posterior/lattice.hpp"

#include <cmath>
#include <cstdint>

#include "support/buffer.hpp"
#include "support/dispatch.hpp"
#include "support/polynomial.hpp"

namespace locbayes {
namespace {

// Korobov's lattices: coordinate j of node k is k generator^j mod count. Each generator is the odd
// one below 6000 with the least P₂ criterion, at weight 0.3 a coordinate.
struct Korobov {
  int count, generator;
};
// By dimension and grade. Beyond one node, all counts are multiples of Lattice::kBlock.
constexpr Korobov kLattices[kMaxCoefficients + 1][3] = {{{1, 1}, {1, 1}, {1, 1}},
                                                        {{32, 1}, {128, 1}, {2048, 1}},
                                                        {{64, 19}, {768, 335}, {8192, 3457}},
                                                        {{256, 55}, {2048, 495}, {16384, 3409}},
                                                        {{512, 115}, {4096, 1453}, {32768, 1475}},
                                                        {{1024, 67}, {8192, 1049}, {32768, 1103}},
                                                        {{2048, 363}, {8192, 3385}, {32768, 5915}}};

// The same for fibred lattices of up to so many dimensions, at weight 0.1 beyond six. The large
// ones had only every seventh generator tried.
struct Fibred {
  int dimensions;
  Korobov grades[3];
};
constexpr Fibred kFibred[] = {{1, {{32, 1}, {256, 1}, {2048, 1}}},
                              {2, {{64, 19}, {512, 149}, {4096, 1557}}},
                              {3, {{128, 39}, {1024, 185}, {8192, 2593}}},
                              {4, {{256, 71}, {2048, 137}, {8192, 2019}}},
                              {6, {{256, 117}, {4096, 1067}, {16384, 3433}}},
                              {10, {{1024, 35}, {16384, 5813}, {65536, 1193}}},
                              {15, {{2048, 357}, {32768, 409}, {65536, 1067}}}};

// A coordinate, and its rate of change.
struct Warp {
  double value, rate;
};

// `warp(j, s)` gives coordinate j for s in (-1, 1).
template <class Warps>
Buffer<double> make_lattice(int dimensions, Korobov korobov, const Warps& warp) {
  const std::int64_t count = korobov.count;
  Buffer<double> lattice((dimensions + 1) * count, 1);
  double* volume = &lattice[dimensions * count];
  std::int64_t step = 1;
  for (int j = 0; j < dimensions; ++j, step = step * korobov.generator % count) {
    for (int k = 0; k < count; ++k) {
      const Warp node = warp(j, (2.0 * (k * step % count) + 1) / count - 1);
      lattice[j * count + k] = node.value;
      volume[k] *= node.rate;
    }
  }
  return lattice;
}

// v = spread s / √(1 - s²), Student's law with 2 degrees of freedom
Buffer<double> make_heavy(int dimensions, int grade) {
  // Heavy tails guard against a poor guess, but in many dimensions they waste most nodes.
  const double spread = dimensions <= 1 ? 1.5 : 1.25;
  return make_lattice(dimensions, kLattices[dimensions][grade], [&](int /*j*/, double s) {
    const double stretch = 1 / std::sqrt(1 - s * s);
    return Warp{spread * s * stretch, stretch * stretch * stretch};
  });
}

// v = spread s / (1 - s²)^¼, whose tails are those of 4 degrees of freedom
Buffer<double> make_fibred(int dimensions, int grade) {
  constexpr double kSpread = 1.3;
  const Fibred* row = kFibred;
  while (row->dimensions < dimensions) ++row;
  return make_lattice(dimensions, row->grades[grade], [&](int j, double s) {
    if (j + 1 == dimensions) return Warp{(1 + s) / 2, 1};
    const double stretch = 1 / std::sqrt(std::sqrt(1 - s * s));
    return Warp{kSpread * s * stretch, stretch * (1 - s * s / 2) / (1 - s * s)};
  });
}

// Each lattice is made when it is first wanted.
template <Buffer<double> (*kMake)(int, int), int kMostDimensions>
Lattice made_once(int dimensions, Lattice::Grade grade) {
  const int number = 3 * dimensions + static_cast<int>(grade);
  return with_constant<0, 3 * kMostDimensions + 2>(number, [&](auto /*known*/) {
    static const Buffer<double> nodes = kMake(dimensions, static_cast<int>(grade));
    return Lattice{static_cast<int>(nodes.size()) / (dimensions + 1), nodes.data()};
  });
}

}  // namespace

Lattice Lattice::of(int dimensions, Grade grade) {
  return made_once<make_heavy, kMaxCoefficients>(dimensions, grade);
}

Lattice Lattice::fibred(int dimensions, Grade grade) {
  return made_once<make_fibred, kMostIntegrated>(dimensions, grade);
}

}  // namespace locbayes
