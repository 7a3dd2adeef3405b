// The windows h_l = h_max 2^-l, where l is called the level, and how closely their estimates must
// agree.
#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <vector>

#include "local/posterior/posterior.hpp"

namespace locbayes {

/// ρ S(l), with S(l) = [(1 + l ln 2) / N]^(1/γ) for a window of N points.
struct Threshold {
  double rho = 0;
  int gamma = 2;
  /// ρ is in units of the noise's scale, as each window measures it: its posterior sd times
  /// N^(1/γ).
  bool relative = false;
  /// A window whose sd exceeds this has no say. It extrapolates from a few points, and
  /// the rare veto that chance gives it would put its wild estimate in place of a good one.
  double largest_sd = kInfinity;

  double root(double value) const { return gamma == 1 ? value : std::sqrt(value); }
  /// ρ (1 + l ln 2)^(1/γ)
  double factor(int level) const { return rho * root(1 + level * kLog2); }
  /// What the factor multiplies.
  double unit(Index count, double sd) const { return relative ? sd : root(1.0 / count); }
};

struct BandwidthPlan {
  LocalModel model;
  double h_max = 0;
  /// A window of width w has the side w sides[a] along axis a.
  std::vector<double> sides;
  /// With none, there is one bandwidth.
  std::optional<Threshold> threshold{};
  /// Whether the caller chose the one width, and should hear if it is too narrow.
  bool given = false;
};

/// One thread's posteriors, one for each width, so that each slides along the data undisturbed.
class Bandwidths {
 public:
  /// Enough to go from the span of x down to its rounding error.
  static constexpr int kMost = 64;

  Bandwidths(const PosteriorFactory& posteriors, const BandwidthPlan& plan, double narrowest)
      : posteriors_(posteriors), threshold_(plan.threshold.value_or(Threshold{0, 2, true})) {
    for (int level = 0; level < (plan.threshold ? kMost : 1); ++level) {
      const double width = std::ldexp(plan.h_max, -level);
      if (level > 0 && width < narrowest) break;
      bandwidths_.push_back({width, threshold_.factor(level), nullptr});
    }
  }

  int size() const { return static_cast<int>(bandwidths_.size()); }
  const Threshold& threshold() const { return threshold_; }
  double width(int level) const { return bandwidths_[level].width; }
  /// `width` is h_max times a power of two.
  int level_of(double width) const { return std::ilogb(bandwidths_[0].width / width); }
  double factor(int level) const { return bandwidths_[level].factor; }

  /// Windows wider than h_max have negative levels.
  Posterior& posterior(int level) {
    std::unique_ptr<Posterior>& posterior = level < 0 ? widened_ : bandwidths_[level].posterior;
    if (!posterior) posterior = posteriors_.single();
    return *posterior;
  }

 private:
  struct Level {
    double width;
    double factor;
    std::unique_ptr<Posterior> posterior;
  };

  const PosteriorFactory& posteriors_;
  Threshold threshold_;
  std::vector<Level> bandwidths_;
  std::unique_ptr<Posterior> widened_;
};

}  // namespace locbayes
