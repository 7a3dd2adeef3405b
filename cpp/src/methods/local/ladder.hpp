// Lepski's rule: take the smallest k with |f̂_k - f̂_l| ≤ threshold(l) for every l > k.
#pragma once

#include <memory>
#include <vector>

#include "methods/curve.hpp"
#include "methods/local/lazy_rule.hpp"
#include "methods/local/rungs.hpp"
#include "posterior/gaussian/bulk.hpp"

namespace locbayes {

/// Chooses windows for one thread, a tile of points at a time, from left to right. Where fits come
/// cheap in bulk it makes them all and applies the rule to the whole tile. The lazy rule takes the
/// points that this leaves open, and every point otherwise.
class Ladder {
 public:
  /// The most points that choose() takes at once.
  static constexpr std::size_t kTile = 512;

  Ladder(const Sample& sample, const Posteriors& posteriors, const LadderPlan& plan);

  void choose(Values x, const Estimates& out);
  /// The posterior that serves windows of this width, which must be h_max times a power of two.
  Posterior& posterior(double width) { return rungs_.posterior(std::ilogb(plan_.h_max / width)); }

 private:
  // One rung across the tile in hand.
  struct Row {
    Neighbourhoods windows;
    Buffer<double> median, sd;
  };
  struct Crowd {
    double points, sites;
  };

  bool determines(const Neighbourhood& window) const;
  /// Finds the tile's windows on the next rung, and tells about how many points and distinct x
  /// they hold.
  Crowd find_next_rung(Values x);

  /// Fits the rungs that matter at most points, and returns the misfit that the last one may have
  /// for the rest not to matter: 0 if that cannot be told.
  double fit_in_bulk(Values x);
  void judge_in_bulk(double allowed_misfit, const Estimates& out);
  void choose_alone(Index i, const Estimates& out);

  const Sample& sample_;
  const Posteriors& posteriors_;
  LadderPlan plan_;
  Rungs rungs_;
  LazyRule lazy_rule_;
  std::unique_ptr<BulkPosterior> bulk_;

  std::vector<Row> rows_;
  int rungs_found_ = 0;
  int rungs_fitted_ = 0;
  Buffer<double> misfit_;
  std::vector<Index> undecided_;
  // Of the point in hand.
  std::vector<Neighbourhood> windows_;
  std::vector<Summary> fitted_;
};

}  // namespace locbayes
