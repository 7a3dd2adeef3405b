#include "local/posterior/edge/korobov_lattice.hpp"

#include <cmath>
#include <cstdint>

#include "support/buffer.hpp"
#include "support/dispatch.hpp"
#include "support/polynomial.hpp"

namespace locbayes {
namespace {

// Korobov's lattices: coordinate j of node k is k generator^j mod count. Each generator is the odd
// one below 6000 with the least P₂ criterion, at weight 0.3 a coordinate.
struct KorobovRule {
  int count, generator;
};
// By dimension and grade. Beyond one node, all counts are multiples of Lattice::kBlock.
constexpr KorobovRule kLattices[kMaxCoefficients][3] = {{{1, 1}, {1, 1}, {1, 1}},
                                                        {{32, 1}, {128, 1}, {2048, 1}},
                                                        {{64, 19}, {768, 335}, {8192, 3457}},
                                                        {{256, 55}, {2048, 495}, {16384, 3409}},
                                                        {{512, 115}, {4096, 1453}, {32768, 1475}},
                                                        {{1024, 67}, {8192, 1049}, {32768, 1103}}};

// v = spread s / √(1 - s²), Student's law with 2 degrees of freedom, for s in (-1, 1)
Buffer<double> make_nodes(int dimensions, KorobovRule korobov) {
  const std::ptrdiff_t count = korobov.count;
  // Heavy tails guard against a poor guess, but in many dimensions they waste most nodes.
  const double spread = dimensions <= 1 ? 1.5 : 1.25;
  Buffer<double> lattice((dimensions + 1) * count, 1);
  std::int64_t step = 1;
  for (int j = 0; j < dimensions; ++j, step = step * korobov.generator % count) {
    for (int k = 0; k < count; ++k) {
      const double s = (2.0 * (k * step % count) + 1) / count - 1;
      const double stretch = 1 / std::sqrt(1 - s * s);
      lattice[j * count + k] = spread * s * stretch;
      lattice[dimensions * count + k] *= stretch * stretch * stretch;
    }
  }
  return lattice;
}

}  // namespace

// Each lattice is made when it is first wanted.
KorobovLattice KorobovLattice::of(int dimensions, LatticeGrade grade) {
  const auto index = static_cast<int>(grade);
  const KorobovRule korobov = kLattices[dimensions][index];
  return with_constant<0, 3 * kMaxCoefficients - 1>(3 * dimensions + index, [&](auto /*which*/) {
    static const Buffer<double> nodes = make_nodes(dimensions, korobov);
    return KorobovLattice{korobov.count, nodes.data()};
  });
}

}  // namespace locbayes
