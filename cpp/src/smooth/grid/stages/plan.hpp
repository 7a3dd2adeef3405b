// The sizes and penalties of every stage.
#pragma once

#include <optional>
#include <vector>

#include "locbayes/methods.hpp"
#include "smooth/grid/noise_model.hpp"
#include "smooth/grid/stages/facets.hpp"
#include "smooth/grid/stages/nonlocal.hpp"
#include "smooth/grid/stages/wiener.hpp"

namespace locbayes::grid {

/// What the variance of the result is made of. The factors make 95% bands cover about that much.
struct VarianceFactors {
  /// On the boxes' variance, the Wiener filter's, and the squared distance between the two
  /// estimates.
  float boxes, wiener, disagreement;
  /// The rest is the variance of unseen detail: `least`, and a factor on each sign of it.
  float least;
  /// What the facets leave is smoother than noise, or larger.
  float ripple, grain;
  /// The textured estimate's usual share nearby exceeds `texture_from`.
  float texture, texture_from;
  /// The facets are curved, or counts are too few to show texture.
  float curvature, scarcity;
};

/// Variances are in units of the noise's, and tents are given by their doublings.
struct StagePlan {
  /// Correlated readings say less of a window's mean than their number would, so the stages take
  /// their variance for so many times the true one.
  float inflation = 1;

  BoxModel boxes;
  std::vector<BoxLattice> lattices;
  /// A lattice's log weight is minus the local mean of
  /// `lattice_fit` (residual² + `lattice_cost` variance) + `lattice_log_variance` ln variance.
  float lattice_fit, lattice_cost, lattice_log_variance;
  /// Under kCeiling, f is divided by √(1 + `ceiling_bias` variance / f²).
  float ceiling_bias;
  int near_tent, wide_tent, far_tent;

  WienerModel wiener;
  /// Texture that the boxes missed has the power `texture` (mean residual² - `texture_floor`).
  float texture, texture_floor;
  /// The Wiener filter's share in the textured estimate, of which the boxes have the rest.
  float wiener_share;
  /// Once the filter passes this share of the frequencies, boxes and facets start to lose their
  /// say.
  float dense_from;
  bool slopes;
  std::vector<FacetPass> facets;
  /// How much of the boxes' variance adds to the tolerance of the first pass.
  float facet_pilot_variance;
  /// How many doublings the facets add to the cells of a box.
  float facet_doublings;

  /// The log odds of the facets are `facet_odds` plus `blend_fit` times the local mean of the
  /// textured estimate's residual² + `blend_cost` its variance - the facets' residual².
  float facet_odds, blend_fit, blend_cost;
  /// The facets pay `facet_cost` times the boxes' variance, over 1 + `facet_relief` times the share
  /// of their last window that counted.
  float facet_cost, facet_relief;

  VarianceFactors variance;

  /// The most say that groups of similar patches have against the blend.
  float nonlocal_share;
  /// Whether a linear filter may take the blend's place on smooth shading.
  bool shading;
  /// The tent under which totals are kept, or 0 if f is not the mean or they keep themselves.
  int total_tent;
  std::optional<Spectrum> spectrum;
};

StagePlan plan_for(const MultiIndex& shape, const NoiseModel& noise, const Tilings& method);

/// For the layers that have these plans.
NonlocalModel nonlocal_model(const std::vector<StagePlan>& plans);

/// The cells by which blocks overlap. Beyond it the stages still reach, but have next to no say.
Offset block_margin(std::size_t axes);

}  // namespace locbayes::grid
