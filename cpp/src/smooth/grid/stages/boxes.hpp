// The posterior of f under every way of cutting the grid into boxes, on each of which f is
// constant.
//
// A box has sides that are powers of two, and stands at any position. It either stops or splits in
// half along one side. One pass up sums over all partitions and all shifts, and one pass down
// spreads the boxes' posteriors over their cells.
#pragma once

#include <vector>

#include "smooth/grid/stages/tile.hpp"
#include "support/simd.hpp"

namespace locbayes::grid {

/// The weight of a cell that was not observed.
constexpr float kNoWeight = 1e-15F;
/// The variance of a cell of which nothing is known.
constexpr float kUnknown = 1e30F;
/// Readings are cut off here.
constexpr float kLargestReading = 2e6F;

/// What a box needs to keep of its readings.
enum class BoxStatistic {
  kMean,     // readings of mean f and variance V(f) / weight
  kBand,     // readings within 1 / √weight of f
  kFloor,    // readings above f by an exponential of mean 1 / √weight
  kCeiling,  // readings uniform between 0 and f
};

/// V(f) = max(constant + linear f + square f², least)
struct VarianceCurve {
  float constant = 1;
  float linear = 0;
  float square = 0;
  float least = 1e-12F;
  /// For counts, what one of them adds to a reading of weight 1.
  float event = 0;

  bool is_flat() const { return linear == 0 && square == 0; }
  LOCBAYES_INLINE float operator()(float f) const {
    return simd::max(constant + f * (linear + f * square), least);
  }
};

/// One side of a box: the step from a cell to the next, and how often the side may double.
struct BoxSide {
  MultiIndex direction;
  int doublings;
};
using BoxLattice = std::vector<BoxSide>;

/// A box's log weight is (log-likelihood - penalty - price_per_doubling · doublings) / temperature.
struct BoxModel {
  BoxStatistic summary = BoxStatistic::kMean;
  VarianceCurve variance{};
  float penalty = 0;
  float penalty_per_doubling = 0;
  float temperature = 1;
  /// Under kBand f is never quite constant. The slack adds to the room that the readings leave, and
  /// the sharpness is how fast the likelihood falls once they leave none.
  float slack = 0;
  float sharpness = 0;
  /// Under kCeiling, what a reading of 0 stands for. Taken at its word, it would prove that f is 0.
  float faintest = 0;
};

struct BoxAverage {
  Field mean;
  /// Within boxes and between them. kUnknown where the boxes that hold a cell hold no reading.
  Field variance;
  /// The mean of log₂ of the cells in a box.
  Field doublings;
};

BoxAverage average_boxes(const Field& reading, const Field& weight, const BoxModel& model,
                         const BoxLattice& lattice, Workspace& workspace);

}  // namespace locbayes::grid
