// The average of the trees, over the backdrop.
#pragma once

#include <vector>

#include "smooth/scattered/backdrop.hpp"
#include "smooth/scattered/tree.hpp"

namespace locbayes::scattered {

/// What is known of f at each point of a cloud. The arrays are padded.
struct Beliefs {
  explicit Beliefs(std::size_t count)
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

/// The backdrop alone, whose variance is multiplied by `dispersion`.
Beliefs believe(const Backdrop& backdrop, double dispersion, const Cloud& cloud, int threads);

/// A polynomial may leave the range of f. This keeps the value off its ends, by a part of its own
/// sd or of the backdrop's distance, whichever is less.
void keep_within(const Range& range, Beliefs& beliefs, const Beliefs& backdrop);

class Forest {
 public:
  /// The points that go down the trees together.
  static constexpr std::size_t kBatch = 1024;

  Forest(const Backdrop& backdrop, int max_degree);

  /// Adds trees. The weights of `readings` are precisions, and `backdrop` is what `believe` gave.
  void grow(const Readings& readings, const Beliefs& backdrop, int trees, int threads);
  int size() const { return static_cast<int>(trees_.size()); }

  /// Turns the backdrop's beliefs into those of the whole.
  Beliefs revise(const Cloud& cloud, const Beliefs& backdrop, bool widths, int threads) const;

 private:
  Monomials monomials_;
  Repertoire repertoire_;
  std::vector<double> backdrop_widths_;
  std::vector<Tree> trees_;
};

}  // namespace locbayes::scattered
