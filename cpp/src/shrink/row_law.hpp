#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace locbayes::shrinkage {

/// The rows that are answered side by side, in vector registers.
constexpr std::size_t kLanes = 16;

/// One value for each of those rows.
struct alignas(64) Lanes {
  double values[kLanes];

  double& operator[](std::size_t lane) { return values[lane]; }
  double operator[](std::size_t lane) const { return values[lane]; }
};

/// Up to kLanes rows. The lanes that are left over repeat the last.
struct RowBatch {
  const std::size_t* rows;
  std::size_t size;

  std::size_t row(std::size_t lane) const { return rows[std::min(lane, size - 1)]; }
};

struct Ends {
  Lanes low, high;
};

/// The posterior laws of the rows. Each thread has its own. No row's answer depends on its batch.
class RowLaw {
 public:
  virtual ~RowLaw() = default;

  /// May reorder the rows that it will be asked about, to answer faster.
  virtual void arrange(std::vector<std::size_t>& rows) = 0;
  /// √E(θ - estimate)²
  virtual Lanes error(RowBatch batch, const Lanes& estimate) = 0;
  /// P(θ > threshold)
  virtual Lanes above(RowBatch batch, const Lanes& threshold) = 0;
  /// The values with probability `tail` beyond them. A normal law's lie `score` sd from its mean.
  virtual Ends interval(RowBatch batch, double tail, double score) = 0;
  virtual Lanes false_sign_rate(RowBatch batch) = 0;
};

}  // namespace locbayes::shrinkage
