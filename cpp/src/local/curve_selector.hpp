// Lepski's rule: take the smallest k with |f̂_k - f̂_l| ≤ threshold(l) for every l > k.
#pragma once

#include <memory>
#include <vector>

#include "data/fitted_function.hpp"
#include "local/lazy_rule.hpp"

namespace locbayes {

/// Chooses windows on a line for one thread, from left to right. Where fits come cheap in a batch,
/// every level is fitted at every point. Otherwise the lazy rule takes one point at a time.
class CurveSelector {
 public:
  /// The most points that choose() takes at once.
  static constexpr Index kBatch = 512;

  CurveSelector(const Sample& sample, const PosteriorFactory& posteriors,
                const BandwidthPlan& plan);

  void choose(Values x, const Estimates& out);

  /// The posterior that serves windows of this width, which must be h_max times a power of two.
  Posterior& posterior(double width) { return readers_.posterior(readers_.level_of(width)); }

 private:
  /// One level at all the points in hand.
  struct LevelFits {
    Neighbourhoods windows;
    Buffer<double> median, sd;
  };

  bool determines(const Neighbourhood& window) const;
  /// Finds the windows of each level, down to one on which most hold the fewest x that will do.
  void find_windows(Values x);
  /// Applies the rule to those levels.
  void choose_in_batch(const Estimates& out);
  /// Whether that choice stands at a point, since it has no narrower windows.
  bool is_decided(Index i, const Estimates& out) const;
  void choose_alone(Index i, const Estimates& out);

  const Sample& sample_;
  const PosteriorFactory& posteriors_;
  int size_;
  // Questions about a choice have posteriors of their own, so that neither has to slide back.
  Bandwidths bandwidths_, readers_;
  LazyRule lazy_rule_;
  std::unique_ptr<BatchPosterior> batch_;

  // Of the points in hand, for the first `depth_` levels.
  std::vector<LevelFits> fits_;
  int depth_ = 0;

  // Of the point in hand.
  std::vector<Neighbourhood> windows_;
  std::vector<WindowEstimate> fitted_;
};

}  // namespace locbayes
