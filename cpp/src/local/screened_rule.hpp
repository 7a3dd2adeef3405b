// Lepski's rule under Gaussian noise, with about one fit at each point. Bounds that hold for a bin
// of points settle most comparisons. They are proofs, so the choice is that of the whole ladder.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "local/posterior/gaussian/narrow_bounds.hpp"
#include "local/posterior/gaussian/wide_bounds.hpp"
#include "local/run.hpp"
#include "local/rungs.hpp"

namespace locbayes {

/// The bounds for a plan's wide rungs, or null where they would not pay.
std::unique_ptr<WideBounds> wide_bounds_for(const Sample& sample, const LadderPlan& plan,
                                            int threads);

/// For one thread, and a threshold that is relative.
class ScreenedRule {
 public:
  /// Points that are left to the whole ladder. No rung wider than `level` can be chosen there.
  struct Open {
    Run run;
    int level;
  };

  ScreenedRule(const Sample& sample, int size, const WideBounds& wide, BulkPosterior& bulk,
               Rungs& rungs);

  const std::vector<Open>& choose(Values x, const Estimates& out);

 private:
  /// Fills `enclosures_` and `candidates_` for a batch.
  void screen_wide(Index bins);
  /// Takes a wide rung at the undecided points of a run of bins, unless a narrower wide one vetoes.
  void try_wide(int level, Run bins);
  Run points_in(Run bins) const;
  void fit(int level, Run points, Fits& fits);

  int screen_narrow(Run tile);
  void check_narrow(Run tile);
  void check_rung(int level, Run points);
  void check_all_from(int level, Index point);
  void heed(int level, Index point, const Summary& narrow);
  int chosen_level(Index point) const;
  void reopen(Index point, int level);
  void reopen_blurred(Run points, const Bins& bins);
  void list_open();

  const Sample& sample_;
  int size_;
  const WideBounds& wide_;
  BulkPosterior& bulk_;
  Rungs& rungs_;
  NarrowBounds narrow_;
  // The levels below this are wide.
  int first_narrow_;

  Values x_;
  Estimates out_;
  // By point: the widest level that is still in question, if any is.
  Buffer<std::uint8_t> reopened_;
  std::vector<Open> open_;

  // Of the batch in hand.
  Run batch_{};
  Index first_bin_ = 0;
  Buffer<Enclosures> enclosures_;
  // By bin, a bit for each wide level that may yet be chosen at some point.
  Buffer<std::uint64_t> candidates_;
  Fits tried_, witness_;
};

}  // namespace locbayes
