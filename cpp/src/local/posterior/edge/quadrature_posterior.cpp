#include "local/posterior/edge/quadrature_posterior.hpp"

#include <algorithm>
#include <cmath>

#include "support/normal.hpp"

namespace locbayes {
namespace {

LOCBAYES_VECTORISED double highest(int count, const double* values) {
  double peak = 0;
#pragma omp simd reduction(max : peak)
  for (int k = 0; k < count; ++k) peak = simd::max(peak, values[k]);
  return peak;
}

}  // namespace

WindowEstimate QuadraturePosterior::fit(const Neighbourhood& window) {
  start_quadrature(window);
  if (!refine(LatticeGrade::kStandard)) return {start_.theta[0], start_.sd, start_.violated};
  const double sd = smooth_marginal(0, false).sd;
  return {marginal_value(0, 0.5), sd, false};
}

std::optional<RoughEstimate> QuadraturePosterior::rough_fit(const Neighbourhood& window) {
  if (!start_quadrature(window)) return std::nullopt;
  const Spread spread = take_marginal(start_.polytope->readers()[0]);
  const WindowEstimate summary{offset_ + spread.mean, spread.sd};
  // Few nodes can miss a ridge, or the heavy tails of a small window.
  const double ridge = start_.polytope->ridge_reach(start_.scale);
  if (ridge == 0 && !start_.multimodal && !start_.polytope->lists_all() && !model_.bounded()) {
    return RoughEstimate{summary, spread.sd, false, 0.7, 2};
  }
  return RoughEstimate{summary, std::max(2 * spread.sd, ridge), start_.multimodal, 0.5,
                       std::max(4.0, ridge / spread.sd)};
}

// Few nodes reach into long tails, so their quantiles take a fine quadrature. A flat posterior of
// parabolas has none.
double QuadraturePosterior::quantile(double probability) {
  const bool short_tails = start_.scale == 0 && model_.size == 3 && !model_.bounded();
  if (start_.polytope != nullptr) smooth_marginal(0, !short_tails);
  return marginal_value(0, probability);
}

double QuadraturePosterior::coefficient(int p) {
  if (start_.polytope != nullptr) smooth_marginal(p, true);
  return marginal_value(p, 0.5);
}

std::optional<PosteriorExtent> QuadraturePosterior::extent() {
  if (start_.polytope == nullptr || model_.bounded()) return std::nullopt;
  const ReferencePolynomial& reference = start_.polytope->found();
  return PosteriorExtent{reference.frame,
                         reference.polynomial,
                         {take_marginal(powers(PosteriorExtent::kEnds[0], model_.size)),
                          take_marginal(powers(PosteriorExtent::kEnds[1], model_.size))},
                         start_.most_rows};
}

// The mode is within √(D (D + 2)) sd of the mean, and the median within 1 sd.
double QuadraturePosterior::spare_sds_from_mode(double sds) const {
  constexpr double kFewest = 3;
  const double spare = sds - 1 - std::sqrt(model_.size * (model_.size + 2));
  return spare >= kFewest && !model_.bounded() ? spare : 0;
}

double QuadraturePosterior::marginal_value(int p, double probability) const {
  const double value = start_.polytope != nullptr
                           ? marginal_quantile(probability) + (p == 0 ? offset_ : 0)
                           : start_.theta[p] + start_.sd * normal::quantile(probability);
  return std::clamp(value, -model_.bound, model_.bound);
}

QuadraturePosterior::QuadratureStart QuadraturePosterior::fallback(const Polytope& polytope,
                                                                   double least_sd,
                                                                   double rounding) const {
  const ReferencePolynomial& closest = polytope.found();
  QuadratureStart start;
  for (int p = 0; p < model_.size; ++p) {
    const double theta = dot(polytope.readers()[p], closest.polynomial, model_.size);
    start.theta[p] = std::clamp(theta + (p == 0 ? offset_ : 0), -model_.bound, model_.bound);
  }
  start.sd = least_sd + std::max(-closest.slack, 0.0);
  start.violated = closest.slack < -rounding;
  return start;
}

bool QuadraturePosterior::start_quadrature(const Neighbourhood& window) {
  start_ = begin(window);
  if (start_.polytope == nullptr) return false;
  list_rows();
  return nodes_.settle([&](double* density) { weigh_truly(density); });
}

bool QuadraturePosterior::refine(LatticeGrade grade) {
  if (start_.polytope != nullptr &&
      !nodes_.refine(grade, [&](double* density) { weigh_truly(density); })) {
    start_.polytope = nullptr;
  }
  return start_.polytope != nullptr;
}

void QuadraturePosterior::list_rows() {
  if (start_.polytope->lists_all()) start_.margin = kInfinity;
  take_rows(start_.polytope->rows_within(start_.margin), start_.margin);
}

// Only the rows within a margin cut the lines. If the mass moves beyond it, the margin grows.
void QuadraturePosterior::weigh_truly(double* density) {
  const ReferencePolynomial& reference = start_.polytope->found();
  constexpr int kMostRounds = 40;
  for (int round = 1;; ++round) {
    weigh(density);
    if (start_.margin == kInfinity || model_.size == 1 || round == kMostRounds) return;
    const double negligible = 1e-3 * highest(nodes_.count(), density);
    double furthest = 0;
    for (const double u : probes_) {
      const Coefficients basis = powers(u, model_.size);
      const double value = dot(basis, reference.polynomial, model_.size);
      furthest = std::max(furthest, furthest_move(basis, value, density, negligible));
    }
    if (furthest <= reference.slack + start_.margin) return;
    start_.margin = std::min(2 * furthest, 16 * start_.margin);
    list_rows();
  }
}

Spread QuadraturePosterior::smooth_marginal(int p, bool fine) {
  const Coefficients& reader = start_.polytope->readers()[p];
  if (nodes_.grade() == LatticeGrade::kFine) return take_marginal(reader);
  // Small windows have heavy tails, which a single node may stand for.
  constexpr Index kHeavyTailed = 256;
  const bool strained = start_.polytope->rows() <= kHeavyTailed && nodes_.strained();
  if (!fine && !strained) {
    const Spread spread = take_marginal(reader);
    // From two dimensions on, the standard quadrature has nodes enough for a CDF with steps.
    if (model_.size > 2 || !spread.grainy()) return spread;
  }
  return refine(LatticeGrade::kFine) ? take_marginal(reader) : Spread{0, start_.sd};
}

}  // namespace locbayes
