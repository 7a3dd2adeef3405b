#include "smooth/curve/edge/bounded_fit.hpp"

#include <algorithm>
#include <cmath>

#include "smooth/curve/tiles/average.hpp"
#include "smooth/curve/tuning.hpp"

namespace locbayes::curve {
namespace {

constexpr int kSweeps = 2;

struct FitBatch {
  double bases[TileBasis::kFields * kPosteriors];
  Span<const ActiveSite> picks[kPosteriors];
  double hold[kPosteriors];
  double offset[kPosteriors];  // the slope's term at θ = 0
};

// The slope acts on each site's run as if f kept a steady distance from the pilot there. So it
// never pulls where no constraint holds, as the exact sum would with so few constraints.
LOCBAYES_VECTORISED void place_constraints(double scale, double slope, FitBatch& batch,
                                           Span<Constraints> constraints,
                                           PosteriorBatch& posteriors) {
  // A lane that has run out of sites gets constraints that are far away.
  constexpr double kFar = 100;
  const Site nowhere{};
  const ActiveSite absent{&nowhere, 0};
  const std::size_t lanes = posteriors.groups * kGroup;
  for (std::size_t index = 0; index < constraints.size(); ++index) {
    Constraints& constraint = constraints[index];
    double x[kPosteriors], sign[kPosteriors], pilot[kPosteriors], rate[kPosteriors];
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const ActiveSite& pick = index < batch.picks[lane].size() ? batch.picks[lane][index] : absent;
      const Site& site = *pick.site;
      x[lane] = site.x;
      sign[lane] = site.sign;
      pilot[lane] = site.pilot;
      rate[lane] = pick.rate;
      constraint.bound[lane] = site.bound;
      constraint.half_width[lane] = site.half_width;
    }
    LOCBAYES_INDEPENDENT
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      double phi[kTerms];
      const double centre = TileBasis::load(batch.bases + lane, kPosteriors).at(x[lane], phi);
      const double push = slope * rate[lane];
      LOCBAYES_UNROLL
      for (int k = 0; k < kTerms; ++k) {
        constraint.normal[k][lane] = sign[lane] * phi[k];
        posteriors.slope[k][lane] += push * phi[k];
      }
      const double to_pilot = (pilot[lane] - centre) * (1 / scale);
      constraint.bound[lane] = sign[lane] * (constraint.bound[lane] - centre) * (1 / scale) -
                               kFar * (1 - sign[lane] * sign[lane]);
      constraint.precision[lane] = batch.hold[lane] * rate[lane];
      constraint.precision_mean[lane] = sign[lane] * (constraint.precision[lane] * to_pilot + push);
      batch.offset[lane] += push * to_pilot;
    }
  }
}

LOCBAYES_VECTORISED void evaluate_shift(const CoefficientPosterior& theta, const TileBasis& basis,
                                        double scale, const double* x, std::size_t count, double* f,
                                        double* variance) {
  LOCBAYES_INDEPENDENT
  for (std::size_t i = 0; i < whole_vectors(count); ++i) {
    double phi[kTerms];
    const double centre = basis.at(x[i], phi);
    double shift = 0;
    double spread = 0;
    LOCBAYES_UNROLL
    for (int k = 0; k < kTerms; ++k) {
      shift += theta.mean[k] * phi[k];
      double row = 0;
      LOCBAYES_UNROLL
      for (int l = 0; l < kTerms; ++l) {
        if (l < k) row += theta.covariance[pair_index(k, l)] * phi[l];
      }
      spread += (2 * row + theta.covariance[pair_index(k, k)] * phi[k]) * phi[k];
    }
    f[i] = centre + scale * shift;
    variance[i] = scale * scale * spread;
  }
}

}  // namespace

void CoefficientPosterior::evaluate(const TileBasis& basis, double scale, Values x, double* f,
                                    double* variance) const {
  evaluate_shift(*this, basis, scale, x.data(), x.size(), f, variance);
}

// Small batches wait on their own latency, so the batches are made even.
void BoundedSolver::solve(Span<BoundedFit* const> fits) {
  const std::size_t groups = (fits.size() + kGroup - 1) / kGroup;
  const std::size_t batches = (fits.size() + kPosteriors - 1) / kPosteriors;
  for (std::size_t batch = 0; batch < batches; ++batch) {
    const std::size_t first = groups * batch / batches * kGroup;
    const std::size_t last = std::min(groups * (batch + 1) / batches * kGroup, fits.size());
    solve_batch(fits.subspan(first, last - first));
  }
}

void BoundedSolver::solve_batch(Span<BoundedFit* const> fits) {
  FitBatch batch;
  PosteriorBatch posteriors;
  posteriors.groups = (fits.size() + kGroup - 1) / kGroup;
  int most_terms = 1;
  std::size_t most_constraints = 0;
  for (std::size_t lane = 0; lane < posteriors.groups * kGroup; ++lane) {
    const BoundedFit& fit = *fits[std::min(lane, fits.size() - 1)];
    const BoundedTile& tile = *fit.tile;
    most_terms = std::max(most_terms, fit.terms);
    most_constraints = std::max(most_constraints, fit.picks.size());
    tile.basis.store(batch.bases + lane, kPosteriors, fit.terms);
    batch.picks[lane] = fit.picks;
    batch.hold[lane] = tuning::kFirstSitePrecision * tile.rate / fit.terms;
    batch.offset[lane] = 0;
    for (auto& row : posteriors.slope) row[lane] = 0;
    posteriors.prior_precision[lane] =
        tuning::kPriorPrecision * tile.weight / std::sqrt(tile.readings());
    posteriors.blur[lane] = tuning::kConstraintBlur * fit.terms / tile.rate;
  }
  const Span<Constraints> constraints = room_for(constraints_, most_constraints);
  place_constraints(scale_, slope_, batch, constraints, posteriors);
  propagate(most_terms, constraints, kSweeps, posteriors);

  for (std::size_t lane = 0; lane < fits.size(); ++lane) {
    BoundedFit& fit = *fits[lane];
    // The terms that a lane lacks have met the prior alone.
    const double unused =
        (most_terms - fit.terms) * simd::log(2 * kPi / posteriors.prior_precision[lane]) / 2;
    fit.log_evidence = posteriors.log_integral[lane] + batch.offset[lane] - unused +
                       fit.terms * simd::log(fit.tile->rate);
    // The volume within the limits grows as slack^terms.
    fit.slack = fit.terms / std::max<double>(fit.terms, posteriors.scale_gradient[lane]);
    if (!std::isfinite(fit.log_evidence)) {
      // Rounding has defeated a tile that breaks its constraints by far.
      fit.log_evidence = -1e100;
      fit.shift = {};
      continue;
    }
    for (int k = 0; k < fit.terms; ++k) fit.shift.mean[k] = posteriors.mean[k][lane];
    for (int k = 0; k < pair_index(fit.terms, 0); ++k) {
      fit.shift.covariance[k] = posteriors.covariance[k][lane];
    }
  }
}

}  // namespace locbayes::curve
