#include "local/posterior/general/marginals.hpp"

#include <algorithm>
#include <cmath>

namespace locbayes {

RoughEstimate rough_estimate_of(const LaplaceApproximation& laplace, const Vector& reader,
                                const Problem& problem, Index count) {
  const double mean = dot(reader, laplace.mean) + problem.likelihood.offset();
  if (!laplace.solid) return {{mean, 0}};
  const WindowEstimate summary{mean, std::sqrt(laplace.root.variance(reader))};
  if (laplace.free) return {summary, 0.3 * summary.sd, false, 0.95, 1.5};
  if (!problem.likelihood.peaked()) return {summary, 1.2 * summary.sd, false, 0.45, 3};
  if (count < 8 * problem.size()) return {summary, 0.9 * summary.sd, false, 0.6, 3};
  return {summary, 0.5 * summary.sd, false, 0.85, 2};
}

void Marginals::find_laplace(const LaplaceMixture* start) {
  const SummaryStatistics& statistics = terms_.statistics;
  const RowLikelihoods& likelihood = problem_.likelihood;
  bound_ = problem_.model.bound;
  if (!problem_.model.bounded() && problem_.needs_bound(statistics.count)) {
    bound_ = likelihood.default_bound(statistics.curved);
  }
  terms_.lay_out(window_, bound_);
  search_.find(terms_, start, laplace_);
  read_ = -1;
  read(0);
  if (!laplace_.solid) {
    route_ = Route::kFallback;
  } else if (TruncatedConstant::serves(problem_) && terms_.constraints.count() > 0) {
    route_ = Route::kConstant;
    constant_.fit(terms_);
  } else {
    route_ = laplace_.free && shape_.is_near_normal() ? Route::kLaplace : Route::kNeedsQuadrature;
  }
}

WindowEstimate Marginals::summary() {
  if (route_ == Route::kNeedsQuadrature) start_quadrature();
  refine(false);
  const double median = value(0, 0.5);
  return {median, sd_, laplace_.violation > 0};
}

double Marginals::quantile(int p, double probability) {
  refine(true);
  return value(p, probability);
}

std::optional<RoughEstimate> Marginals::rough_fit() {
  if (route_ != Route::kNeedsQuadrature) return std::nullopt;
  // Few nodes may miss a mode, but the Laplace approximation spans them all.
  if (laplace_.modes.size() > 1) {
    const WindowEstimate summary =
        rough_estimate_of(laplace_, reader_, problem_, terms_.statistics.count).summary;
    return RoughEstimate{summary, 2 * summary.sd, false, 0.1, 4};
  }
  // The Laplace approximation of a smooth posterior is too narrow, if anything.
  if (laplace_.free && shape_.roughness < 1) {
    const double median = problem_.allowed(0, problem_.likelihood.offset() + normal_value(0.5));
    const double error = shape_.roughness + std::abs(shape_.skew) / 4;
    return RoughEstimate{{median, sd_}, (0.1 + error) * sd_, false, 0.9, 1.2 + 4 * error};
  }
  if (!start_quadrature()) return std::nullopt;
  // A quadrature is as good as its number of nodes, but few of them miss much of a heavy tail.
  const double median = value(0, 0.5);
  const double error = 1 / std::sqrt(integral_.quadrature().effective());
  double most = 1 + 3.5 * error;
  if (problem_.likelihood.proportional() || problem_.likelihood.form() == Likelihood::kGeneral) {
    most = terms_.statistics.count < 3 * problem_.size() || !laplace_.modes.empty() ? 4
                                                                                    : 1 + 8 * error;
  }
  return RoughEstimate{{median, sd_}, 3.5 * error * sd_, false, 1 - 2.5 * error, most};
}

// A posterior that spans orders of magnitude can defeat the quadrature. The Laplace approximation
// then has to do.
bool Marginals::start_quadrature() {
  const bool settled = integral_.start_quadrature(terms_, laplace_, window_, bound_);
  route_ = settled ? Route::kQuadrature : Route::kLaplace;
  return settled;
}

void Marginals::refine(bool for_tails) {
  if (route_ != Route::kQuadrature) return;
  if (!integral_.refine(terms_, laplace_, window_, bound_, for_tails)) route_ = Route::kLaplace;
}

void Marginals::read(int p) {
  if (p == read_) return;
  read_ = p;
  problem_.monomials.reader(p, terms_.statistics.frames, window_, reader_);
  shape_ = laplace_.free ? search_.shape(terms_, laplace_, reader_) : NonNormality{};
}

// Cornish and Fisher's expansion, to first order.
double Marginals::normal_value(double probability) {
  const double z = normal_quantile_(probability);
  const double skew = std::clamp(shape_.skew, -3 / (std::abs(z) + 2), 3 / (std::abs(z) + 2));
  sd_ = std::sqrt(laplace_.root.variance(reader_));
  return dot(reader_, laplace_.mean) + sd_ * (z + skew * (z * z - 1) / 6);
}

double Marginals::value(int p, double probability) {
  read(p);
  double found = 0;
  if (route_ == Route::kLaplace) {
    found = normal_value(probability);
  } else if (route_ == Route::kFallback) {
    sd_ = std::min(problem_.likelihood.scale(), bound_) / terms_.statistics.count +
          laplace_.violation;
    found = dot(reader_, laplace_.mean) + sd_ * normal_quantile_(probability);
  } else if (route_ == Route::kConstant) {
    sd_ = constant_.sd();
    found = constant_.quantile(probability);
  } else {
    sd_ = integral_.quadrature().take_marginal(reader_).sd;
    found = integral_.quadrature().quantile(probability);
  }
  return problem_.allowed(p, found + (p == 0 ? problem_.likelihood.offset() : 0));
}

}  // namespace locbayes
