// A posterior on a polytope feels only the few rows that come near its polynomials. Between the
// places where such a row enters or leaves a wide window, it changes slowly and smoothly.
#pragma once

#include <memory>
#include <optional>

#include "local/posterior/edge/limits.hpp"
#include "local/posterior/mixture.hpp"
#include "local/posterior/posterior.hpp"

namespace locbayes {

/// Where a posterior lies, less the rule's offset and in the frame of its window's rows.
struct PosteriorExtent {
  /// The ends are taken a little beyond the rows on the right, where the next ones will enter.
  static constexpr double kEnds[2] = {-1, 1.0625};

  Frame frame;
  Coefficients polynomial{};
  /// Of f at each end.
  Spread ends[2];
  /// How many rows may enter, and as many leave, before another mode could gain weight.
  double most_rows = kInfinity;
};

class PolytopePosterior : public Posterior {
 public:
  /// Of the window last fitted or roughly fitted, unless it has no volume or feels a bound.
  virtual std::optional<PosteriorExtent> extent() = 0;
};

/// Fits wide windows only around those places, and interpolates in between. The places depend on
/// the sample alone. A rough fit serves until the next one. `fitter` and `rough_fitter` are two of
/// a kind, since each is quickest if it never has to slide back.
std::unique_ptr<Posterior> interpolated(const Sample& sample, const LimitRule& rule, int size,
                                        std::unique_ptr<PolytopePosterior> fitter,
                                        std::unique_ptr<PolytopePosterior> rough_fitter);

}  // namespace locbayes
