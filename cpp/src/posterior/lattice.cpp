#include "posterior/lattice.hpp"

#include <cmath>
#include <cstdint>

#include "support/buffer.hpp"
#include "support/dispatch.hpp"
#include "support/normal.hpp"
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
  Korobov grades[4];
};
constexpr Fibred kFibred[] = {{1, {{32, 1}, {128, 1}, {512, 1}, {2048, 1}}},
                              {2, {{64, 19}, {512, 149}, {1024, 275}, {4096, 1557}}},
                              {3, {{128, 39}, {1024, 185}, {2048, 495}, {8192, 2593}}},
                              {4, {{256, 71}, {2048, 137}, {4096, 1453}, {16384, 3993}}},
                              {6, {{256, 117}, {2048, 363}, {8192, 3923}, {32768, 5295}}},
                              {10, {{1024, 35}, {4096, 1019}, {16384, 5813}, {65536, 1193}}},
                              {15, {{2048, 357}, {8192, 1557}, {32768, 409}, {65536, 1067}}}};

// Calls visit(j, k, share) for each coordinate j of each node k, which is (share + ½) / count.
template <class Visit>
void for_each_coordinate(int dimensions, Korobov korobov, const Visit& visit) {
  const std::int64_t count = korobov.count;
  std::int64_t step = 1;
  for (int j = 0; j < dimensions; ++j, step = step * korobov.generator % count) {
    for (int k = 0; k < count; ++k) visit(j, k, k * step % count);
  }
}

// v = spread s / √(1 - s²), Student's law with 2 degrees of freedom, for s in (-1, 1)
Buffer<double> make_plain(int dimensions, int grade) {
  const std::ptrdiff_t count = kLattices[dimensions][grade].count;
  // Heavy tails guard against a poor guess, but in many dimensions they waste most nodes.
  const double spread = dimensions <= 1 ? 1.5 : 1.25;
  Buffer<double> lattice((dimensions + 1) * count, 1);
  for_each_coordinate(dimensions, kLattices[dimensions][grade], [&](int j, int k, auto share) {
    const double s = (2.0 * share + 1) / count - 1;
    const double stretch = 1 / std::sqrt(1 - s * s);
    lattice[j * count + k] = spread * s * stretch;
    lattice[dimensions * count + k] *= stretch * stretch * stretch;
  });
  return lattice;
}

Korobov fibred_rule(int dimensions, int grade) {
  const Fibred* row = kFibred;
  while (row->dimensions < dimensions) ++row;
  return row->grades[grade];
}

// Normal nodes of radius r are stretched by exp(rate (r² - d) / 2), up to a limit. That gives them
// tails like those of Student's law with 1 / rate degrees of freedom.
Buffer<double> make_fibred(int dimensions, int grade, bool heavy_tailed) {
  const Korobov rule = fibred_rule(dimensions, grade);
  const std::ptrdiff_t count = rule.count;
  const int across = dimensions - 1;
  const double rate = 1 / (heavy_tailed ? 3 + 0.5 * across : 12 + across);
  const double spread = heavy_tailed ? 1 : 1.1;
  Buffer<double> quantiles(count), lattice((dimensions + 2) * count, 0);
  for (int k = 0; k < count / 2; ++k) {
    quantiles[count - 1 - k] = -(quantiles[k] = normal::quantile((k + 0.5) / count));
  }
  double* volume = &lattice[dimensions * count];
  double* stretch = volume + count;
  // The shifts keep the first node from lying in a corner.
  for_each_coordinate(dimensions, rule, [&](int j, int k, auto share) {
    share = (share + j * (count * 5 / 13)) % count;
    lattice[j * count + k] = j < across ? quantiles[share] : (share + 0.5) / count;
    if (j < across) volume[k] += quantiles[share] * quantiles[share];
  });
  for (int k = 0; k < count; ++k) {
    const double square = volume[k];
    const double capped = std::min(square, across + 24.0);
    stretch[k] = std::exp(rate * (capped - across) / 2);
    for (int j = 0; j < across; ++j) lattice[j * count + k] *= spread * stretch[k];
    volume[k] = std::exp(square / 2) * std::pow(stretch[k], across) *
                (square == capped ? 1 + rate * square : 1);
  }
  return lattice;
}

// Calls `make` when the lattice of this number is first wanted.
template <int kNumbers, class Make>
const double* made_once(int number, const Make& make) {
  return with_constant<0, kNumbers - 1>(number, [&](auto /*known*/) {
    static const Buffer<double> nodes = make();
    return nodes.data();
  });
}

}  // namespace

Lattice Lattice::of(int dimensions, Grade grade) {
  const auto index = static_cast<int>(grade);
  const auto make = [&] { return make_plain(dimensions, index); };
  return {kLattices[dimensions][index].count,
          made_once<3 * (kMaxCoefficients + 1)>(3 * dimensions + index, make)};
}

Lattice Lattice::fibred(int dimensions, Grade grade, bool heavy_tailed) {
  const auto index = static_cast<int>(grade);
  const int number = 8 * (dimensions - 1) + 2 * index + (heavy_tailed ? 1 : 0);
  const auto make = [&] { return make_fibred(dimensions, index, heavy_tailed); };
  return {fibred_rule(dimensions, index).count, made_once<8 * kMostIntegrated>(number, make)};
}

}  // namespace locbayes
