#include "shrink/families.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "shrink/likelihood.hpp"
#include "shrink/weight_solver.hpp"

namespace locbayes::shrinkage {

FamilyFit fit_weights(const WeightedPoints& sample, PriorMixture components) {
  // The path is followed until the weights that are bound for 0 have all but got there.
  constexpr double kLastLevel = 1e-8;
  constexpr double kFewestRows = 0.02;
  WeightSolver solver(sample, std::move(components));
  FamilyFit fit;
  solver.descend_to(1);
  fit.cautious = solver.mixture();
  solver.descend_to(kLastLevel);
  fit.best = solver.mixture();

  double kept = 0;
  fit.parameters = -1;
  for (PriorComponent& component : fit.best) {
    const double rows = component.weight * sample.rows;
    if (rows < kFewestRows) component.weight = 0;
    kept += component.weight;
    fit.parameters += std::min(1.0, component.weight * sample.rows);
  }
  for (PriorComponent& component : fit.best) component.weight /= kept;
  return fit;
}

void blur_centre(const WeightedPoints& sample, FamilyFit& fit) {
  double information = 0;
  for (const PriorComponent& component : fit.cautious) {
    for (std::size_t i = 0; i < sample.size(); ++i) {
      information +=
          component.weight * sample.count[i] / (sample.variance[i] + component.sd * component.sd);
    }
  }
  const double blur = 1 / std::sqrt(kShareKnown * information);
  for (PriorComponent& component : fit.cautious) {
    component.blurred_atom = component.sd == 0;
    if (!component.uniform) component.sd = std::hypot(component.sd, blur);
  }
}

double score(const WeightedPoints& sample, const FamilyFit& fit) {
  return log_likelihood(sample, fit.best) - kPenaltyPerParameter * fit.parameters;
}

}  // namespace locbayes::shrinkage
