// Lepski's rule: take the smallest k with |f̂_k - f̂_l| ≤ threshold(l) for every l > k.
#pragma once

#include <memory>
#include <vector>

#include "local/lazy_rule.hpp"
#include "local/screened_rule.hpp"

namespace locbayes {

/// Chooses windows for one thread, from left to right, in up to three stages. Where there are
/// bounds, the screened rule settles most points. Where fits come cheap in bulk, all rungs are
/// fitted at the points that are left. The lazy rule takes the rest, one at a time.
class Ladder {
 public:
  /// The most points that choose() takes at once.
  static constexpr Index kBatch = 4096;

  /// `wide` may be null.
  Ladder(const Sample& sample, const Posteriors& posteriors, const WideBounds* wide,
         const LadderPlan& plan);

  void choose(Values x, const Estimates& out);
  /// Whether earlier calls leave no trace in what choose() finds, not even in its last digits.
  bool forgets() const { return bulk_ != nullptr; }
  /// The posterior that serves windows of this width, which must be h_max times a power of two.
  Posterior& posterior(double width) { return readers_.posterior(readers_.level_of(width)); }

 private:
  struct Crowd {
    double points, sites;
  };

  /// Chooses among the rungs from the level `widest` on, a tile at a time.
  void climb(Values x, const Estimates& out, int widest);
  void climb_tile(Values x, const Estimates& out);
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
  // Questions about a choice have posteriors of their own, so that neither has to slide back.
  Rungs rungs_, readers_;
  LazyRule lazy_rule_;
  std::unique_ptr<BulkPosterior> bulk_;
  std::unique_ptr<ScreenedRule> screened_rule_;

  // Of the tile in hand, by level. Those from `widest_` up to each count are at hand.
  std::vector<Fits> rows_;
  int widest_ = 0;
  int rungs_found_ = 0;
  int rungs_fitted_ = 0;
  Buffer<double> misfit_;
  std::vector<Index> undecided_;
  // Of the point in hand.
  std::vector<Neighbourhood> windows_;
  std::vector<Summary> fitted_;
};

}  // namespace locbayes
