#pragma once

#include <optional>

#include "local/posterior/band_quantile.hpp"
#include "local/posterior/general/integral.hpp"
#include "local/posterior/general/truncated_constant.hpp"

namespace locbayes {

/// What a Laplace approximation of so many rows says of the law of `reader` · t. The error bounds
/// hold for all but a few windows in a thousand.
RoughEstimate rough_estimate_of(const LaplaceApproximation& laplace, const Vector& reader,
                                const Problem& problem, Index count);

/// The laws of one window's coefficients, each by the cheapest route that is good enough.
class Marginals {
 public:
  /// It reads the summary in `terms`, and finds the coefficients in the frames `window`.
  Marginals(PosteriorTerms& terms, ModeSearch& search, const Frames& window)
      : problem_(terms.problem()),
        terms_(terms),
        search_(search),
        window_(window),
        integral_(problem_) {}

  /// Starts on a new summary. `start` is the approximation of a like posterior, or null.
  void find_laplace(const LaplaceMixture* start);
  const LaplaceMixture& laplace() const { return laplace_; }
  bool is_normal() const { return route_ == Route::kLaplace; }

  WindowEstimate summary();
  double quantile(int p, double probability);
  /// Of θ₀, from the Laplace approximation or from few nodes, unless the full estimate costs no
  /// more.
  std::optional<RoughEstimate> rough_fit();

 private:
  enum class Route { kFallback, kConstant, kLaplace, kNeedsQuadrature, kQuadrature };

  bool start_quadrature();
  void refine(bool for_tails);
  void read(int p);
  /// These leave the marginal's sd in `sd_`.
  double normal_value(double probability);
  double value(int p, double probability);

  const Problem& problem_;
  PosteriorTerms& terms_;
  ModeSearch& search_;
  const Frames& window_;
  Integral integral_;
  TruncatedConstant constant_;

  double bound_ = kInfinity;
  LaplaceMixture laplace_;
  Route route_ = Route::kFallback;
  // Of the coefficient in hand.
  int read_ = -1;
  Vector reader_;
  NonNormality shape_;
  double sd_ = 0;
  BandQuantile normal_quantile_;
};

}  // namespace locbayes
