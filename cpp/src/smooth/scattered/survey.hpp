// Where the residuals of a window's polynomial show that it should be cut.
#pragma once

#include <vector>

#include "smooth/scattered/tile.hpp"

namespace locbayes::scattered {

/// A straight cut, and about how much χ² a step across it would explain.
struct Proposal {
  Cut cut;
  double gain = 0;

  /// Cuts that divide the points alike differ by rounding, which must not decide between them.
  bool beats(const Proposal& other) const { return gain > 1.001 * other.gain; }
};

/// A point or a cell in a plane, with its share of the weight and its weighted residual over the
/// root of all the weight.
struct Mass {
  float a, b, weight, pull;
};

class Survey {
 public:
  /// Takes the residuals of a model. The patch must stay as it is while they are in use.
  void load(const Patch& patch, const TileFit& fit, const TileFit::PatchModel& model);

  /// Whether runs of neighbours, short or long, have larger sums than noise would.
  bool has_pattern() const;

  /// The best cut across each slot.
  std::vector<Proposal> along_slots();
  /// The best of some oblique cuts in the plane of two slots, turned by `turn` in [0, 1) of a step.
  /// It must follow `along_slots`.
  Proposal in_plane(int a, int b, double turn);
  /// The best cut across the model's slope.
  Proposal across_slope();

 private:
  void list(const double* a, const double* b);
  void pool(int a, int b);
  Proposal best_step(double u, double v) const;

  enum SurveyRow { kPull, kScratch, kRows };

  const Patch* patch_ = nullptr;
  TermValues coefficients_{};
  double step_share_ = 0;
  double total_weight_ = 0;
  Matrix rows_;
  Buffer<Mass> masses_;
};

}  // namespace locbayes::scattered
