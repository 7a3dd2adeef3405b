#include "posterior/fibred.hpp"

#include <algorithm>
#include <cmath>

#include "support/normal.hpp"

namespace locbayes {

Summary FibredPosterior::fit(const Neighbourhood& window) {
  start_ = begin(window);
  if (start_.polytope != nullptr && !integrate(Cloud::Grade::kStandard, false)) {
    start_.polytope = nullptr;
  }
  if (start_.polytope == nullptr) return {start_.theta[0], start_.sd, start_.violated};
  const double sd = smooth_marginal(0).sd;
  return {quantile(0.5), sd, false};
}

double FibredPosterior::quantile(double probability) {
  const double value = start_.polytope != nullptr
                           ? offset_ + marginal_quantile(probability)
                           : start_.theta[0] + start_.sd * normal::quantile(probability);
  return std::clamp(value, -model_.bound, model_.bound);
}

double FibredPosterior::coefficient(int p) {
  if (start_.polytope != nullptr) smooth_marginal(p);
  const double value = start_.polytope != nullptr ? marginal_quantile(0.5) : start_.theta[p];
  return std::clamp(value, -model_.bound, model_.bound);
}

FibredPosterior::Start FibredPosterior::stand_in(const Polytope& polytope, double least_sd,
                                                 double rounding) const {
  const Reference& closest = polytope.found();
  Start start;
  for (int p = 0; p < model_.size; ++p) {
    const double theta = dot(polytope.readers()[p], closest.polynomial, model_.size);
    start.theta[p] = std::clamp(theta + (p == 0 ? offset_ : 0), -model_.bound, model_.bound);
  }
  start.sd = least_sd + std::max(-closest.slack, 0.0);
  start.violated = closest.slack < -rounding;
  return start;
}

// Only the rows within a margin cut the fibres. If the mass strays beyond it, the margin grows.
bool FibredPosterior::integrate(Cloud::Grade grade, bool settled) {
  Polytope& polytope = *start_.polytope;
  const Reference& reference = polytope.found();
  constexpr int kMostRounds = 40;
  for (int round = 0; round < kMostRounds; ++round) {
    take_rows(polytope.rows_within(start_.margin), polytope.lists_all() ? kInfinity : start_.margin);
    const auto weigh_rows = [&](double* density) { weigh(density); };
    if (!(settled ? cloud_.refine(grade, weigh_rows) : cloud_.settle(grade, weigh_rows))) {
      return false;
    }
    if (polytope.lists_all() || model_.size == 1) break;
    double furthest = 0;
    for (const double u : probes_) {
      const Coefficients basis = powers(u, model_.size);
      furthest = std::max(furthest, excursion(basis, dot(basis, reference.polynomial, model_.size)));
    }
    if (furthest <= reference.slack + start_.margin) break;
    start_.margin = std::min(1.5 * furthest, 8 * start_.margin);
    settled = furthest < 2 * start_.margin;
  }
  return true;
}

Spread FibredPosterior::smooth_marginal(int p) {
  const Coefficients& reader = start_.polytope->readers()[p];
  const Spread spread = take_marginal(reader);
  if (cloud_.grade() == Cloud::Grade::kFine || (p == 0 && !spread.grainy)) return spread;
  if (integrate(Cloud::Grade::kFine, true)) return take_marginal(reader);
  start_.polytope = nullptr;
  return {0, start_.sd};
}

}  // namespace locbayes
