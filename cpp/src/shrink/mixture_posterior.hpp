// The posteriors of a batch of points under one mixture prior, part by part.
#pragma once

#include <vector>

#include "locbayes/shrink.hpp"
#include "shrink/measurements.hpp"
#include "shrink/row_law.hpp"

namespace locbayes::shrinkage {

/// `share` is the posterior weight. `mean` and `variance` are those of θ, given the part.
struct PosteriorPart {
  Lanes exponent, share, mean, variance;
  double prior_weight = 0;
  std::size_t node = 0;  // of Student's law, for each of which a component has a part
  bool matters = true;   // to some lane
};

/// A normal law or an atom.
struct NormalPart : PosteriorPart {
  Lanes per_sd;  // 0 for an exact atom
  double prior_mean = 0, prior_sd = 0;
  bool rival = false;
  bool atom = false;  // exact, or blurred by the error of its place
};

/// A stretch on which the uniform components add up to one level. Steps do not overlap.
struct UniformPart : PosteriorPart {
  double low = 0, high = 0;
};

/// The weight strictly beyond some point on one side, and the density there.
struct TailMass {
  Lanes mass, density;
};

struct LaneMoments {
  Lanes first, second;
};

/// One of the normal laws that the error is a mixture of.
struct ErrorNode {
  Lanes variance, per_se, weight;
};

struct MixturePosterior {
  MixturePosterior(const PriorMixture& prior, ErrorLaw law);

  /// Takes in `x`, with normal parts widened by `added_variance`. Shares below `least` become 0.
  void observe(double least);
  /// Of θ - origin.
  LaneMoments moments(const Lanes& origin) const;
  /// Of side · θ beyond u, where `side` is 1 or -1.
  TailMass tail(const Lanes& u, double side) const;

  Lanes x{}, variance{}, inverse_df{}, added_variance{};
  std::vector<ErrorNode> nodes;
  std::vector<NormalPart> normals;  // by rising mean
  std::vector<UniformPart> steps;
  /// A part's share is its weight · factor · e^(exponent - top) · per_total.
  Lanes top{}, per_total{};
  double far = 0;  // the sd beyond which a normal part holds less than the least share
};

}  // namespace locbayes::shrinkage
