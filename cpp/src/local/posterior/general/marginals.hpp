#pragma once

#include <optional>

#include "local/posterior/band_quantile.hpp"
#include "local/posterior/general/integral.hpp"
#include "local/posterior/general/lone_constant.hpp"

namespace locbayes {

/// What a bell of so many rows says of the law of `reader` · t. The doubts hold for all but a few
/// windows in a thousand.
Sketch sketch_of(const Bell& bell, const Vector& reader, const Problem& problem, Index count);

/// The laws of one window's coefficients, each by the cheapest route that is good enough.
class Marginals {
 public:
  /// It reads the digest in `terms`, and finds the coefficients in the frames `window`.
  Marginals(Terms& terms, ModeSearch& search, const Frames& window)
      : problem_(terms.problem()),
        terms_(terms),
        search_(search),
        window_(window),
        integral_(problem_) {}

  /// Starts on a new digest. `start` is the outline of a like posterior, or null.
  void find_bell(const Outline* start);
  const Outline& bell() const { return bell_; }
  bool is_normal() const { return route_ == Route::kBell; }

  Summary summary();
  double quantile(int p, double probability);
  /// Of θ₀, unless the summary costs no more: from the bell alone, and from few nodes if need be.
  std::optional<Sketch> glance();
  std::optional<Sketch> sketch();

 private:
  enum class Route { kStandIn, kConstant, kBell, kUnsurveyed, kCloud };

  bool survey();
  void refine(bool for_tails);
  void read(int p);
  /// These leave the marginal's sd in `sd_`.
  double normal_value(double probability);
  double value(int p, double probability);

  const Problem& problem_;
  Terms& terms_;
  ModeSearch& search_;
  const Frames& window_;
  Integral integral_;
  LoneConstant constant_;

  double bound_ = kInfinity;
  Outline bell_;
  Route route_ = Route::kStandIn;
  // Of the coefficient in hand.
  int read_ = -1;
  Vector reader_;
  Shape shape_;
  double sd_ = 0;
  BandQuantile normal_quantile_;
};

}  // namespace locbayes
