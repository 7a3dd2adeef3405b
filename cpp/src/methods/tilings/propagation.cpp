#include "methods/tilings/propagation.hpp"

#include "support/dispatch.hpp"

namespace locbayes::tilings {
namespace {

// The standard normal law cut to z > -t.
struct Truncation {
  double mean;    // φ(t) / Φ(t)
  double excess;  // mean + t
  // Φ(t) = mass exp(log_scale)
  double mass;
  double log_scale;

  LOCBAYES_INLINE explicit Truncation(double t) {
    // φ(a) / Φ(-a) = a + 1 / (a + p / q), where p / q is a rational fit to within 2e-5.
    const double a = std::abs(t);
    const double p = 111.611444 + a * (59.816148 + a * (15.5253721 + 2 * a));
    const double q = 89.0530481 + a * (78.2070178 + a * (32.9346641 + a * (7.76268605 + a)));
    const double rest = q / (a * q + p);
    const double hazard = a + rest;
    const double log_density = -t * t / 2 - kLogRootTwoPi;
    const double density = simd::exp(simd::max(log_density, -60.0));
    const double inside = simd::step(t);
    const double inner_mean = density * hazard / (hazard - density);
    mean = inside * inner_mean + (1 - inside) * hazard;
    excess = inside * (inner_mean + t) + (1 - inside) * rest;
    mass = (inside * (hazard - density - 1) + 1) / hazard;
    log_scale = (1 - inside) * log_density;
  }
};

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
                               Posteriors& posteriors, std::size_t lane) {
  LOCBAYES_UNROLL
  for (int i = 0; i < D; ++i) {
    posteriors.mean[i][lane] += mean_factor * v[i];
    LOCBAYES_UNROLL
    for (int k = 0; k < D; ++k) {
      if (k <= i) posteriors.covariance[pair_index(i, k)][lane] += covariance_factor * v[i] * v[k];
    }
  }
}

// The product of the prior and the stand-ins. Its log integral is added to `log_integral`.
template <int D>
LOCBAYES_INLINE void multiply_out(Span<Walls> walls, Posteriors& posteriors, std::size_t lanes) {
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
  for (const Walls& wall : walls) {
    LOCBAYES_INDEPENDENT
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      double normal[D];
      LOCBAYES_UNROLL
      for (int i = 0; i < D; ++i) normal[i] = wall.normal[i][lane];
      add_outer<D>(normal, wall.pull[lane], wall.precision[lane], posteriors, lane);
    }
  }
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    double matrix[D * (D + 1) / 2];
    double pull[D];
    LOCBAYES_UNROLL
    for (int i = 0; i < D * (D + 1) / 2; ++i) matrix[i] = posteriors.covariance[i][lane];
    LOCBAYES_UNROLL
    for (int i = 0; i < D; ++i) pull[i] = posteriors.mean[i][lane];
    double log_integral = D * kLogRootTwoPi - invert<D>(matrix) / 2;
    LOCBAYES_UNROLL
    for (int i = 0; i < D * (D + 1) / 2; ++i) posteriors.covariance[i][lane] = matrix[i];
    LOCBAYES_UNROLL
    for (int i = 0; i < D; ++i) {
      double mean = 0;
      LOCBAYES_UNROLL
      for (int k = 0; k < D; ++k) mean += matrix[pair_index(i, k)] * pull[k];
      posteriors.mean[i][lane] = mean;
      log_integral += mean * pull[i] / 2;
    }
    posteriors.log_integral[lane] += log_integral;
  }
}

// Replaces a stand-in by the one that gives the posterior the mean and variance that the wall
// itself gives it. The last sweep also scales it to give the same integral.
// Three short loops let the processor overlap the long chains of different lanes.
template <int D, bool kLast>
LOCBAYES_INLINE void update(Walls& wall, Posteriors& posteriors, std::size_t lanes) {
  double direction[D][kPosteriors];
  double means[kPosteriors];
  double variances[kPosteriors];
  LOCBAYES_INDEPENDENT
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    double mean = 0;
    double variance = 0;
    LOCBAYES_UNROLL
    for (int i = 0; i < D; ++i) {
      double sum = 0;
      LOCBAYES_UNROLL
      for (int k = 0; k < D; ++k) {
        sum += posteriors.covariance[pair_index(i, k)][lane] * wall.normal[k][lane];
      }
      direction[i][lane] = sum;
      mean += posteriors.mean[i][lane] * wall.normal[i][lane];
      variance += sum * wall.normal[i][lane];
    }
    means[lane] = mean;
    variances[lane] = std::abs(variance);
  }

  double mean_factor[kPosteriors];
  double covariance_factor[kPosteriors];
  LOCBAYES_INDEPENDENT
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    const double mean = means[lane];
    const double variance = variances[lane];
    const double kept = simd::max(1 - wall.precision[lane] * variance, 1e-9);
    const double inflation = 1 / kept;
    const double cavity_variance = variance * inflation;
    const double cavity_mean = (mean - wall.pull[lane] * variance) * inflation;
    const double blur = posteriors.blur[lane] * posteriors.blur[lane];
    const double sd = std::sqrt(cavity_variance + blur);
    const double inverse_sd = 1 / sd;
    const Truncation cut((cavity_mean - wall.bound[lane]) * inverse_sd);
    const double narrowing = simd::min(cut.mean * cut.excess, 1.0);
    const double inverse_rest = 1 / (blur + (1 - narrowing) * cavity_variance);
    const double precision = narrowing * inverse_rest;
    const double pull = precision * cavity_mean + cut.mean * sd * inverse_rest;
    const double change = precision - wall.precision[lane];
    const double gain = 1 / (kept + precision * variance);
    mean_factor[lane] = (pull - wall.pull[lane] - change * mean) * gain;
    covariance_factor[lane] = -change * gain;
    wall.precision[lane] = precision;
    wall.pull[lane] = pull;
    if constexpr (kLast) {
      // ln ∫ cavity × stand-in = (2 pull m - precision m² + pull² v) / 2r - ln(r) / 2
      const double r = (cavity_variance + blur) * inverse_rest;
      const double exponent =
          (2 * pull - precision * cavity_mean) * cavity_mean + pull * pull * cavity_variance;
      posteriors.log_integral[lane] +=
          cut.log_scale + (simd::log(r * cut.mass * cut.mass) - exponent / r) / 2;
      posteriors.strain[lane] += cut.mean * inverse_sd * wall.give[lane];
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
LOCBAYES_VECTORISED_TEMPLATE void propagate_terms(Span<Walls> walls, int sweeps,
                                                  Posteriors& posteriors) {
  const std::size_t lanes = posteriors.groups * kGroup;
  const auto clear_sums = [&] {
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      posteriors.log_integral[lane] = posteriors.strain[lane] = 0;
    }
  };
  clear_sums();
  multiply_out<D>(walls, posteriors, lanes);
  clear_sums();
  for (int sweep = 1; sweep < sweeps; ++sweep) {
    for (Walls& wall : walls) update<D, false>(wall, posteriors, lanes);
  }
  for (Walls& wall : walls) update<D, true>(wall, posteriors, lanes);
  multiply_out<D>(walls, posteriors, lanes);
  // A posterior that has settled has its mean inside the walls. The others are marked down.
  constexpr double kUnsettled = 0.02;
  for (const Walls& wall : walls) {
    LOCBAYES_INDEPENDENT
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      double outside = wall.bound[lane];
      LOCBAYES_UNROLL
      for (int i = 0; i < D; ++i) outside -= posteriors.mean[i][lane] * wall.normal[i][lane];
      outside = simd::max(outside, 0.0) / posteriors.blur[lane];
      posteriors.log_integral[lane] -= kUnsettled * outside * outside;
    }
  }
}

}  // namespace

void propagate(int terms, Span<Walls> walls, int sweeps, Posteriors& posteriors) {
  with_constant<1, kTerms>(terms,
                           [&](auto size) { propagate_terms<size()>(walls, sweeps, posteriors); });
}

}  // namespace locbayes::tilings
