// θ ~ w N(μ₁, τ₁²) + (1 - w) N(μ₂, τ₂²): a bulk and a few winners, or two kinds of row. A grid of
// atoms fits such a law too, but understates the width of a cluster that is narrower than the
// errors.
#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>
#include <vector>

#include "shrink/families.hpp"
#include "shrink/likelihood.hpp"
#include "shrink/search.hpp"
#include "support/simd.hpp"

namespace locbayes::shrinkage {
namespace {

// The best way to part the atoms in two, with each side's moments
PriorMixture best_split(const WeightedPoints& sample, const PriorMixture& grid) {
  PriorMixture atoms;
  std::copy_if(grid.begin(), grid.end(), std::back_inserter(atoms),
               [](const PriorComponent& atom) { return atom.weight > 0; });
  const Span<const PriorComponent> all(atoms);
  PriorMixture best{merged(all), merged(all)};
  best[0].weight = best[1].weight = 0.5;
  double top = -kInfinity;
  const std::size_t stride = 1 + atoms.size() / 16;
  for (std::size_t cut = 1; cut < atoms.size(); cut += stride) {
    const PriorMixture pair{merged(all.subspan(0, cut)),
                            merged(all.subspan(cut, atoms.size() - cut))};
    const double height = log_likelihood(sample, pair);
    if (height > top) top = height, best = pair;
  }
  return best;
}

}  // namespace

FamilyFit fit_two_clusters(const WeightedPoints& sample, const PriorMixture& grid) {
  constexpr int kMostSweeps = 8;
  constexpr double kTolerance = 0.02;
  FamilyFit fit;
  PriorMixture& pair = fit.best = best_split(sample, grid);
  const auto error_of_mean = [&](const PriorComponent& part) {
    return 1 / std::sqrt(part.weight * sample.information(part.mean, part.sd) + 1);
  };
  // One parameter at a time
  const auto improve = [&](double& parameter, double step, Range range) {
    const auto height = [&](double trial) {
      parameter = trial;
      pair[1].weight = 1 - pair[0].weight;
      return log_likelihood(sample, pair);
    };
    return height(maximise(height, parameter, step, range, kTolerance).place);
  };
  const double least = 0.5 / sample.rows;
  double height = -kInfinity;
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    for (PriorComponent& part : pair) {
      improve(part.mean, error_of_mean(part), {sample.x.front(), sample.x.back()});
      improve(part.sd, 2 * error_of_mean(part), {0, 10});
    }
    const double step = std::sqrt((pair[0].weight * pair[1].weight + least) / sample.rows);
    const double before = std::exchange(height, improve(pair[0].weight, step, {least, 1 - least}));
    if (height < before + 10 * kTolerance) break;
  }
  fit.parameters = 5;
  fit.averaged = pair;
  // The best fit understates a cluster's variance, the more so as it chose the cluster's rows.
  for (PriorComponent& part : fit.averaged) {
    const double added = std::pow(error_of_mean(part), 2) / kShareKnown +
                         std::min(error_of_variance(sample, part), 1.0);
    part.sd = std::sqrt(part.sd * part.sd + added);
  }
  return fit;
}

}  // namespace locbayes::shrinkage
