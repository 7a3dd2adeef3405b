// The average of the trees, over the process.
#pragma once

#include <vector>

#include "smooth/scattered/gaussian_process.hpp"
#include "smooth/scattered/tree.hpp"

namespace locbayes::scattered {

/// What is known of f at each point of a point set. The arrays are padded.
struct PointMoments {
  explicit PointMoments(std::size_t count)
      : count(count), value(padded(count)), within(padded(count)), between(padded(count)) {}

  std::size_t count;
  Buffer<double> value;
  /// The variance that the noise causes. Times a reading's precision, it is the reading's leverage.
  Buffer<double> within;
  /// The variance between the tilings.
  Buffer<double> between;
  /// If asked for: for each point in turn, the log of the windows' width along each axis.
  Buffer<double> log_widths;
};

/// The process alone, whose variance is multiplied by `dispersion`.
PointMoments process_moments(const GaussianProcess& process, double dispersion,
                             const PointSet& locations, int threads);

class Forest {
 public:
  /// The points that go down the trees together.
  static constexpr std::size_t kBatch = 1024;

  Forest(const GaussianProcess& process, int max_degree);

  /// Adds trees. The weights of `readings` are precisions, and `process` is what `process_moments`
  /// gave.
  void grow(const PointResponses& readings, const PointMoments& process, int trees, int threads);
  int size() const { return static_cast<int>(trees_.size()); }

  /// Turns the process's moments into those of the whole.
  PointMoments revise(const PointSet& locations, const PointMoments& process, bool widths,
                      int threads) const;

 private:
  Monomials monomials_;
  Repertoire repertoire_;
  std::vector<double> process_widths_;
  std::vector<Tree> trees_;
};

}  // namespace locbayes::scattered
