// Lepski's rule on the windows h_l = h_max 2^-l: take the smallest k with
// |f̂_k - f̂_l| ≤ threshold(l) for every l > k.
#pragma once

#include <cmath>
#include <limits>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "methods/curve.hpp"
#include "posterior/posterior.hpp"

namespace locbayes {

/// ρ S(l), with S(l) = [(1 + l ln 2) / N]^(1/γ) for a window of N points.
struct Threshold {
  double rho = 0;
  int gamma = 2;
  /// ρ is in units of the noise's size, as each window measures it: its posterior sd times N^(1/γ).
  bool relative = false;

  double root(double value) const { return gamma == 1 ? value : std::sqrt(value); }
  /// ρ (1 + l ln 2)^(1/γ)
  double factor(int level) const { return rho * root(1 + level * kLog2); }
  /// What the factor multiplies.
  double unit(Index count, double sd) const { return relative ? sd : root(1.0 / count); }
};

struct LadderPlan {
  LocalModel model;
  double h_max = 0;
  /// With none, the ladder has one rung.
  std::optional<Threshold> threshold;
  /// The ladder ends above the windows of this many points.
  double too_few_points = 0;
};

/// Chooses windows for one thread, from left to right.
class Ladder {
 public:
  /// The most points that choose() takes at once.
  static constexpr std::size_t kTile = 512;

  Ladder(const Sample& sample, const Posteriors& posteriors, const LadderPlan& plan);

  void choose(Values x, const Estimates& out);
  /// The posterior that serves windows of this width, which must be h_max times a power of two.
  Posterior& posterior(double width);

 private:
  struct Rung {
    double width = 0;
    double factor = 0;
    std::unique_ptr<Posterior> posterior;
    // Of the tile in hand.
    Neighbourhoods windows;
    Buffer<double> median, sd;
  };

  Posterior& posterior_at(int level);
  bool determines(const Neighbourhood& window) const;
  /// Finds the tile's windows on the next rung, and returns about how many points and distinct x
  /// they hold.
  std::pair<double, double> find_next_rung();
  /// Lists the windows of point `i` in `windows_`, down to the end of its ladder.
  void list_windows(Index i);

  /// Fits every rung at every point, and lists the points that this does not decide.
  void choose_in_bulk(const Estimates& out, std::vector<Index>& undecided);
  /// Fits only the rungs that no shortcut can speak for.
  void choose_lazily(Index i, const Estimates& out);
  void widen(Index i, const Estimates& out);

  const Sample& sample_;
  const Posteriors& posteriors_;
  LadderPlan plan_;
  std::unique_ptr<BulkPosterior> bulk_;
  std::unique_ptr<Posterior> widened_;
  std::vector<Rung> rungs_;

  Values tile_;
  int rungs_found_ = 0;
  int rungs_fitted_ = 0;
  std::vector<Neighbourhood> windows_;
  Buffer<double> misfit_;
  std::vector<Index> undecided_;
  // The last point's widest possible rung and its chosen one, as first guesses for the next.
  int last_widest_ = std::numeric_limits<int>::max();
  int last_chosen_ = 0;
};

}  // namespace locbayes
