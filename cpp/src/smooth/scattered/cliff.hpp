// Finds a line or a conic along which f jumps.
#pragma once

#include <optional>

#include "smooth/scattered/survey.hpp"

namespace locbayes::scattered {

/// What it costs, in χ², to say where a cliff runs.
double penalty_of(const Cut& cliff);

class CliffFinder {
 public:
  explicit CliffFinder(const Monomials& monomials) : thinned_(monomials) {}

  /// Moves the proposal to a cliff in the response. Gives nothing if the response is smooth there.
  /// `chance`, in (0, 1), draws among the offsets that fit about equally well.
  std::optional<Cut> find(const Patch& patch, Patch::Response response, const Proposal& proposal,
                          int max_degree, double chance);

 private:
  struct Trial {
    Cut cut;
    double cost = 0;
    bool sharp = false;
    double width = 1;  // the share of the points that is left on the ramp
  };

  bool fit_sides(const Patch& patch, const Cut& cut, double margin, int max_degree);
  void compare_sides(const Patch& patch);
  void widen(const Patch& patch, double share, Cut& cut);
  std::size_t narrow(ConstRows from, int terms, const double* excess, const double* gap,
                     std::size_t count);
  Trial sharpen(const Patch& patch, Cut cut);
  void place(const Patch& patch, double chance, Cut& cut);

  // √w (y - low side), √w (high side - low side), t, and scratch
  enum CliffRow { kExcess, kGap, kT, kWeight, kRows };

  Patch::Response response_ = Patch::kOwn;
  std::array<TermValues, 2> sides_{};
  Patch thinned_;
  Matrix rows_;
  Matrix strip_;
  Buffer<Index> kept_;
};

}  // namespace locbayes::scattered
