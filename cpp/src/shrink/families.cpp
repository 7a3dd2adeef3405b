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
  fit.averaged = solver.mixture();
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

double error_of_variance(const WeightedPoints& sample, const PriorComponent& part) {
  double sum = 0;
  for (std::size_t i = 0; i < sample.size(); ++i)
    sum += sample.count[i] / std::pow(sample.total_variance(i, part.mean, part.sd), 2);
  return std::sqrt(2 / (part.weight * sum));
}

void blur_centre(const WeightedPoints& sample, FamilyFit& fit) {
  double information = 0;
  for (const PriorComponent& component : fit.averaged)
    information += component.weight * sample.information(fit.centre, component.sd);
  // Nor can the rows tell an atom from a law with a third of the variance that they could just
  // detect. Were it exact, all its rows would share the sign of its place, and that sign's error.
  const double blur = std::sqrt(
      std::max(1 / (kShareKnown * information), error_of_variance(sample, {1, fit.centre, 0}) / 3));
  for (PriorComponent& component : fit.averaged) {
    component.blurred_atom = component.sd == 0;
    if (!component.uniform) component.sd = std::hypot(component.sd, blur);
  }
}

PriorComponent merged(Span<const PriorComponent> parts) {
  double weight = 0, shift = 0, square = 0;
  for (const PriorComponent& part : parts) {
    const double gap = part.mean - parts[0].mean;
    weight += part.weight;
    shift += part.weight * gap;
    square += part.weight * (part.sd * part.sd + gap * gap);
  }
  shift /= weight;
  return {weight,
          parts[0].mean + shift,
          std::sqrt(std::max(square / weight - shift * shift, 0.0)),
          false,
          false,
          parts[0].rival};
}

double score(const WeightedPoints& sample, const FamilyFit& fit) {
  return log_likelihood(sample, fit.best) - kPenaltyPerParameter * fit.parameters;
}

}  // namespace locbayes::shrinkage
