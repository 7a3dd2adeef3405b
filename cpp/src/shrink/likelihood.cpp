#include "shrink/likelihood.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "shrink/component.hpp"
#include "support/simd.hpp"

namespace locbayes::shrinkage {
namespace {

constexpr std::size_t kBlock = 256;

// Up to kBlock points, which stay in the fastest cache while the components pass over them.
struct PointBlock {
  LOCBAYES_INLINE PointBlock(Values all_x, Values all_variance, std::size_t first)
      : x(&all_x[first]),
        variance(&all_variance[first]),
        size(std::min(kBlock, all_x.size() - first)) {
#pragma omp simd
    for (std::size_t i = 0; i < size; ++i) {
      per_se[i] = 1 / std::sqrt(variance[i]);
      top[i] = -kInfinity;
    }
  }

  // Calls `use(i, update)` for each point. The compiler drops the parts that `use` ignores.
  template <class Use>
  LOCBAYES_INLINE void each(const PriorComponent& component, const Use& use) {
    const double mean = component.mean;
    const double sd = component.sd;
    // NOLINTBEGIN(bugprone-branch-clone): the check does not look inside an OpenMP loop
    if (sd == 0) {
#pragma omp simd
      for (std::size_t i = 0; i < size; ++i) {
        const double z = (x[i] - mean) * per_se[i];
        use(i, Update{-0.5 * z * z, per_se[i], mean, 0});
      }
    } else if (component.uniform) {
#pragma omp simd
      for (std::size_t i = 0; i < size; ++i) {
        use(i, update_uniform(mean, kRootThree * sd, x[i], variance[i], per_se[i]));
      }
    } else {
#pragma omp simd
      for (std::size_t i = 0; i < size; ++i)
        use(i, update_normal(mean, sd * sd, x[i], variance[i]));
    }
    // NOLINTEND(bugprone-branch-clone)
  }

  LOCBAYES_INLINE void raise_top(const PriorComponent& component) {
    each(component, [&](std::size_t i, Update update)
                        LOCBAYES_INLINE_LAMBDA { top[i] = simd::max(top[i], update.exponent); });
  }

  LOCBAYES_INLINE double density(std::size_t i, Update update) const {
    // The two passes may round a huge exponent differently; near the top it is the top.
    const double below = update.exponent - top[i];
    return update.factor * simd::exp(below > 1e-14 * top[i] ? 0.0 : below);
  }

  const double* x;
  const double* variance;
  std::size_t size;
  double per_se[kBlock];
  double top[kBlock];  // each point's largest exponent
};

LOCBAYES_VECTORISED void fill_columns(Values x, Values variance, const PriorMixture& components,
                                      double* densities, double* log_scale) {
  // At the best weights, smaller entries add under this much a component to the mean log density.
  constexpr double kNegligible = 1e-10;
  for (std::size_t first = 0; first < x.size(); first += kBlock) {
    PointBlock block(x, variance, first);
    for (const PriorComponent& component : components) block.raise_top(component);
    double largest[kBlock] = {};
    for (std::size_t k = 0; k < components.size(); ++k) {
      double* column = densities + k * x.size() + first;
      block.each(components[k], [&](std::size_t i, Update update) LOCBAYES_INLINE_LAMBDA {
        column[i] = block.density(i, update);
        largest[i] = simd::max(largest[i], column[i]);
      });
    }
#pragma omp simd
    for (std::size_t i = 0; i < block.size; ++i) {
      log_scale[first + i] = block.top[i] + simd::log(largest[i]) - kLogRootTwoPi;
      largest[i] = 1 / largest[i];
    }
    for (std::size_t k = 0; k < components.size(); ++k) {
      double* column = densities + k * x.size() + first;
#pragma omp simd
      for (std::size_t i = 0; i < block.size; ++i) {
        const double scaled = column[i] * largest[i];
        column[i] = scaled > kNegligible ? scaled : 0.0;
      }
    }
  }
}

LOCBAYES_VECTORISED double sum_logs(Values mixed, const double* log_scale, const double* count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < mixed.size(); ++i) {
    sum += count[i] * (simd::log(mixed[i]) + log_scale[i]);
  }
  return sum;
}

LOCBAYES_VECTORISED void mix(const PriorMixture& mixture, Values x, Values variance, double* mean,
                             double* log_density) {
  for (std::size_t first = 0; first < x.size(); first += kBlock) {
    PointBlock block(x, variance, first);
    for (const PriorComponent& component : mixture) {
      if (component.weight > 0) block.raise_top(component);
    }
    double total[kBlock] = {};
    double moment[kBlock] = {};
    for (const PriorComponent& component : mixture) {
      const double weight = component.weight;
      if (weight == 0) continue;
      block.each(component, [&](std::size_t i, Update update) LOCBAYES_INLINE_LAMBDA {
        const double share = weight * block.density(i, update);
        total[i] += share;
        moment[i] += share * update.mean;
      });
    }
#pragma omp simd
    for (std::size_t i = 0; i < block.size; ++i) {
      mean[first + i] = moment[i] / total[i];
      log_density[first + i] = block.top[i] + simd::log(total[i]) - kLogRootTwoPi;
    }
  }
}

}  // namespace

ComponentDensities::ComponentDensities(Values x, Values variance, const PriorMixture& components)
    : densities_(x.size() * components.size()), log_scale_(x.size()) {
  fill_columns(x, variance, components, densities_.data(), log_scale_.data());
}

double ComponentDensities::log_likelihood(Values mixed, Values count) const {
  return sum_logs(mixed, log_scale_.data(), count.data());
}

void apply_mixture(const PriorMixture& mixture, Values x, Values variance, double* mean,
                   double* log_density) {
  mix(mixture, x, variance, mean, log_density);
}

double log_likelihood(const WeightedPoints& sample, const PriorMixture& mixture) {
  std::vector<double> mean(sample.size()), log_density(sample.size());
  mix(mixture, sample.x, sample.variance, mean.data(), log_density.data());
  return std::inner_product(log_density.begin(), log_density.end(), sample.count.begin(), 0.0);
}

}  // namespace locbayes::shrinkage
