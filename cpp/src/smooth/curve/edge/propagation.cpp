#include "smooth/curve/edge/propagation.hpp"

#include "smooth/curve/tuning.hpp"
#include "support/dispatch.hpp"

namespace locbayes::curve {
namespace {

using PosteriorLanes = double[kPosteriors];

// The posterior without one site approximation, seen along its constraint's normal and with the
// constraint's blur.
struct Cavities {
  PosteriorLanes inflation;  // of the posterior's variance
  PosteriorLanes mean;
  PosteriorLanes variance;  // without the blur
  PosteriorLanes inverse_sd;
  PosteriorLanes room;  // from the constraint to the mean, in sds
};

LOCBAYES_INLINE void leave_out(const Constraints& constraint, const PosteriorLanes& mean,
                               const PosteriorLanes& variance, const PosteriorLanes& blur,
                               std::size_t lanes, Cavities& cavity) {
  LOCBAYES_INDEPENDENT
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    const double kept = simd::max(1 - constraint.precision[lane] * variance[lane], 1e-9);
    const double blurred = variance[lane] + blur[lane] * blur[lane] * kept;
    const double root = 1 / std::sqrt(kept * blurred);
    const double inflation = root * root * blurred;  // 1 / kept
    cavity.inflation[lane] = inflation;
    cavity.mean[lane] = (mean[lane] - constraint.precision_mean[lane] * variance[lane]) * inflation;
    cavity.variance[lane] = variance[lane] * inflation;
    cavity.inverse_sd[lane] = kept * root;
    cavity.room[lane] = (cavity.mean[lane] - constraint.bound[lane]) * cavity.inverse_sd[lane];
  }
}

// The standard normal law cut to z > -t.
struct Truncations {
  PosteriorLanes mean;       // φ(t) / Φ(t)
  PosteriorLanes narrowing;  // 1 less the variance
  PosteriorLanes mass;       // Φ(t), over φ(t) where t < 0
};

template <bool kWithMass>
LOCBAYES_INLINE void truncate(const PosteriorLanes& room, std::size_t lanes, Truncations& cut) {
  PosteriorLanes densities;
  LOCBAYES_INDEPENDENT
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    densities[lane] = simd::exp(simd::max(-room[lane] * room[lane] / 2 - kLogRootTwoPi, -60.0));
  }
  LOCBAYES_INDEPENDENT
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    // φ(a) / Φ(-a) = a + 1 / (a + p / q) = above / below, where p / q is a fit to within 2e-5.
    const double t = room[lane];
    const double a = std::abs(t);
    const double p = 111.611444 + a * (59.816148 + a * (15.5253721 + 2 * a));
    const double q = 89.0530481 + a * (78.2070178 + a * (32.9346641 + a * (7.76268605 + a)));
    const double below = a * q + p;
    const double above = a * below + q;
    const double inside = simd::step(t);
    const double mass = inside * (above - densities[lane] * below) + (1 - inside) * below;
    const double inverse = 1 / mass;
    const double mean = (inside * densities[lane] + (1 - inside)) * above * inverse;
    const double excess = inside * (mean + t) + (1 - inside) * q * inverse;  // mean + t
    cut.mean[lane] = mean;
    cut.narrowing[lane] = simd::min(mean * excess, 1.0);
    if constexpr (kWithMass) cut.mass[lane] = mass / above;
  }
}

// Inverts a positive definite matrix by sweeps, and returns the log of its determinant.
template <int D>
LOCBAYES_INLINE double invert(double* matrix) {
  double determinant = 1;
  LOCBAYES_UNROLL
  for (int k = 0; k < D; ++k) {
    determinant *= matrix[pair_index(k, k)];
    const double pivot = 1 / matrix[pair_index(k, k)];
    double column[D];
    LOCBAYES_UNROLL
    for (int i = 0; i < D; ++i) column[i] = matrix[pair_index(i, k)];
    LOCBAYES_UNROLL
    for (int i = 0; i < D; ++i) {
      LOCBAYES_UNROLL
      for (int j = 0; j < D; ++j) {
        if (j <= i) matrix[pair_index(i, j)] -= column[i] * pivot * column[j];
      }
    }
    LOCBAYES_UNROLL
    for (int i = 0; i < D; ++i) matrix[pair_index(i, k)] = column[i] * pivot;
    matrix[pair_index(k, k)] = -pivot;
  }
  LOCBAYES_UNROLL
  for (int i = 0; i < D * (D + 1) / 2; ++i) matrix[i] = -matrix[i];
  return simd::log(simd::max(determinant, 1e-300));
}

// Adds factor · v to `mean`, and factor · v vᵀ to `covariance`.
template <int D>
LOCBAYES_INLINE void add_outer(const double* v, double mean_factor, double covariance_factor,
                               PosteriorBatch& posteriors, std::size_t lane) {
  LOCBAYES_UNROLL
  for (int i = 0; i < D; ++i) {
    posteriors.mean[i][lane] += mean_factor * v[i];
    LOCBAYES_UNROLL
    for (int k = 0; k < D; ++k) {
      if (k <= i) posteriors.covariance[pair_index(i, k)][lane] += covariance_factor * v[i] * v[k];
    }
  }
}

// The product of the prior and the site approximations. Its log integral is added to
// `log_integral`.
template <int D>
LOCBAYES_INLINE void multiply_out(Span<Constraints> constraints, PosteriorBatch& posteriors,
                                  std::size_t lanes) {
  // At first `mean` and `covariance` hold the natural parameters.
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    LOCBAYES_UNROLL
    for (int i = 0; i < D; ++i) {
      posteriors.mean[i][lane] = -posteriors.slope[i][lane];
      LOCBAYES_UNROLL
      for (int k = 0; k < D; ++k) {
        if (k > i) continue;
        posteriors.covariance[pair_index(i, k)][lane] =
            i == k ? posteriors.prior_precision[lane] : 0.0;
      }
    }
  }
  for (const Constraints& constraint : constraints) {
    LOCBAYES_INDEPENDENT
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      double normal[D];
      LOCBAYES_UNROLL
      for (int i = 0; i < D; ++i) normal[i] = constraint.normal[i][lane];
      add_outer<D>(normal, constraint.precision_mean[lane], constraint.precision[lane], posteriors,
                   lane);
    }
  }
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    double matrix[D * (D + 1) / 2];
    double precision_mean[D];
    LOCBAYES_UNROLL
    for (int i = 0; i < D * (D + 1) / 2; ++i) matrix[i] = posteriors.covariance[i][lane];
    LOCBAYES_UNROLL
    for (int i = 0; i < D; ++i) precision_mean[i] = posteriors.mean[i][lane];
    double log_integral = D * kLogRootTwoPi - invert<D>(matrix) / 2;
    LOCBAYES_UNROLL
    for (int i = 0; i < D * (D + 1) / 2; ++i) posteriors.covariance[i][lane] = matrix[i];
    LOCBAYES_UNROLL
    for (int i = 0; i < D; ++i) {
      double mean = 0;
      LOCBAYES_UNROLL
      for (int k = 0; k < D; ++k) mean += matrix[pair_index(i, k)] * precision_mean[k];
      posteriors.mean[i][lane] = mean;
      log_integral += mean * precision_mean[i] / 2;
    }
    posteriors.log_integral[lane] += log_integral;
  }
}

// Replaces a site approximation by the one that gives the posterior the mean and variance that the
// constraint itself gives it. The last sweep also scales it to give the same integral. Short loops
// let the processor overlap the long chains of different lanes.
template <int D, bool kLast>
LOCBAYES_INLINE void update(Constraints& constraint, PosteriorBatch& posteriors, std::size_t lanes,
                            PosteriorLanes& square_scale) {
  PosteriorLanes direction[D], means, variances;
  LOCBAYES_INDEPENDENT
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    double mean = 0;
    double variance = 0;
    LOCBAYES_UNROLL
    for (int i = 0; i < D; ++i) {
      double sum = 0;
      LOCBAYES_UNROLL
      for (int k = 0; k < D; ++k) {
        sum += posteriors.covariance[pair_index(i, k)][lane] * constraint.normal[k][lane];
      }
      direction[i][lane] = sum;
      mean += posteriors.mean[i][lane] * constraint.normal[i][lane];
      variance += sum * constraint.normal[i][lane];
    }
    means[lane] = mean;
    variances[lane] = std::abs(variance);
  }

  Cavities cavity;
  leave_out(constraint, means, variances, posteriors.blur, lanes, cavity);
  Truncations cut;
  truncate<kLast>(cavity.room, lanes, cut);

  PosteriorLanes mean_factor, covariance_factor;
  LOCBAYES_INDEPENDENT
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    const double mean = cavity.mean[lane];
    const double variance = cavity.variance[lane];
    const double narrowing = cut.narrowing[lane];
    const double blur = posteriors.blur[lane] * posteriors.blur[lane];
    const double rest = blur + (1 - narrowing) * variance;
    const double inverse_rest = 1 / rest;
    const double r = (variance + blur) * inverse_rest;  // 1 + precision · variance
    const double push = cut.mean[lane] * cavity.inverse_sd[lane];
    const double precision = narrowing * inverse_rest;
    const double precision_mean = precision * mean + push * r;
    const double change = precision - constraint.precision[lane];
    const double inverse_r = rest * cavity.inverse_sd[lane] * cavity.inverse_sd[lane];
    const double gain = inverse_r * cavity.inflation[lane];
    mean_factor[lane] =
        (precision_mean - constraint.precision_mean[lane] - change * means[lane]) * gain;
    covariance_factor[lane] = -change * gain;
    constraint.precision[lane] = precision;
    constraint.precision_mean[lane] = precision_mean;
    if constexpr (kLast) {
      // With h = precision_mean,
      // ln ∫ cavity × approximation = (2 h m - precision m² + h² v) / 2r - ln(r) / 2
      const double exponent = (2 * precision_mean - precision * mean) * mean +
                              precision_mean * precision_mean * variance;
      const double t = cavity.room[lane];
      posteriors.log_integral[lane] -=
          (1 - simd::step(t)) * (t * t / 2 + kLogRootTwoPi) + exponent * inverse_r / 2;
      square_scale[lane] =
          simd::max(square_scale[lane] * r * cut.mass[lane] * cut.mass[lane], 1e-200);
      posteriors.scale_gradient[lane] += push * constraint.half_width[lane];
    }
  }

  LOCBAYES_INDEPENDENT
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    double along[D];
    LOCBAYES_UNROLL
    for (int i = 0; i < D; ++i) along[i] = direction[i][lane];
    add_outer<D>(along, mean_factor[lane], covariance_factor[lane], posteriors, lane);
  }
}

template <int D>
LOCBAYES_VECTORISED_TEMPLATE void propagate_terms(Span<Constraints> constraints, int sweeps,
                                                  PosteriorBatch& posteriors) {
  const std::size_t lanes = posteriors.groups * kGroup;
  const auto clear_sums = [&] {
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      posteriors.log_integral[lane] = posteriors.scale_gradient[lane] = 0;
    }
  };
  clear_sums();
  multiply_out<D>(constraints, posteriors, lanes);
  clear_sums();
  PosteriorLanes square_scale;  // a factor on the integral, squared
  for (std::size_t lane = 0; lane < lanes; ++lane) square_scale[lane] = 1;
  for (int sweep = 1; sweep < sweeps; ++sweep) {
    for (Constraints& constraint : constraints)
      update<D, false>(constraint, posteriors, lanes, square_scale);
  }
  for (Constraints& constraint : constraints)
    update<D, true>(constraint, posteriors, lanes, square_scale);
  multiply_out<D>(constraints, posteriors, lanes);
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    posteriors.log_integral[lane] += simd::log(square_scale[lane]) / 2;
  }
  // A posterior that has settled has its mean inside the constraints. The others are marked down.
  for (const Constraints& constraint : constraints) {
    LOCBAYES_INDEPENDENT
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      double outside = constraint.bound[lane];
      LOCBAYES_UNROLL
      for (int i = 0; i < D; ++i) outside -= posteriors.mean[i][lane] * constraint.normal[i][lane];
      outside = simd::max(outside, 0.0) / posteriors.blur[lane];
      posteriors.log_integral[lane] -= tuning::kViolationPenalty * outside * outside;
    }
  }
}

}  // namespace

void propagate(int terms, Span<Constraints> constraints, int sweeps, PosteriorBatch& posteriors) {
  with_constant<1, kTerms>(
      terms, [&](auto size) { propagate_terms<size()>(constraints, sweeps, posteriors); });
}

}  // namespace locbayes::curve
