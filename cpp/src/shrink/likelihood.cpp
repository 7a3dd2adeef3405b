#include "shrink/likelihood.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "shrink/component.hpp"
#include "shrink/count_likelihood.hpp"
#include "support/simd.hpp"

namespace locbayes::shrinkage {
namespace {

constexpr std::size_t kBlock = 256;

// Up to kBlock points, which stay in the fastest cache while the components pass over them. Under
// Student's law they do so once for each of its nodes.
struct PointBlock {
  LOCBAYES_INLINE PointBlock(const Measurements& all, std::size_t start)
      : points(all),
        first(start),
        size(std::min(kBlock, all.size() - start)),
        nodes(all.law == ErrorLaw::kStudent ? kStudentNodes : 1),
        x(&all.x[start]),
        added(all.added_variance.empty() ? nullptr : &all.added_variance[start]) {}

  LOCBAYES_INLINE void select(std::size_t node) {
    const double* own = &points.variance[first];
    if (nodes == 1) {
      std::copy_n(own, size, variance);
      std::fill_n(weight, size, 1.0);
    } else {
      const std::size_t start = node * points.size() + first;
      const double* ratio = &points.node_ratio[start];
#pragma omp simd
      for (std::size_t i = 0; i < size; ++i) variance[i] = own[i] * ratio[i];
      std::copy_n(&points.node_weight[start], size, weight);
    }
#pragma omp simd
    for (std::size_t i = 0; i < size; ++i) per_se[i] = 1 / std::sqrt(variance[i]);
  }

  // Calls `use(i, update)` for each point. The compiler drops the parts that `use` ignores.
  template <class Use>
  LOCBAYES_INLINE void each(const PriorComponent& component, const Use& use) {
    const double mean = component.mean;
    const double sd = component.sd;
    // NOLINTBEGIN(bugprone-branch-clone): the check does not look inside an OpenMP loop
    if (added != nullptr && !component.uniform) {
#pragma omp simd
      for (std::size_t i = 0; i < size; ++i)
        use(i, update_normal(mean, sd * sd + added[i], x[i], variance[i]));
    } else if (sd == 0) {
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

  // The widest node has the largest exponents, and stays selected.
  LOCBAYES_INLINE void find_top(const PriorMixture& components, bool weighted_only) {
    select(nodes - 1);
    std::fill_n(top, size, -kInfinity);
    for (const PriorComponent& component : components) {
      if (weighted_only && component.weight == 0) continue;
      each(component, [&](std::size_t i, Update update)
                          LOCBAYES_INLINE_LAMBDA { top[i] = simd::max(top[i], update.exponent); });
    }
  }

  LOCBAYES_INLINE double density(std::size_t i, Update update) const {
    // The two passes may round a huge exponent differently; near the top it is the top.
    const double below = update.exponent - top[i];
    return weight[i] * update.factor * simd::exp(below > 1e-14 * top[i] ? 0.0 : below);
  }

  const Measurements& points;
  std::size_t first, size, nodes;
  const double *x, *added;
  double variance[kBlock], per_se[kBlock], weight[kBlock];  // under the selected node
  double top[kBlock];                                       // each point's largest exponent
};

LOCBAYES_VECTORISED void fill_columns(const Measurements& points, const PriorMixture& components,
                                      double* densities, double* log_scale) {
  for (std::size_t first = 0; first < points.size(); first += kBlock) {
    PointBlock block(points, first);
    block.find_top(components, false);
    double largest[kBlock] = {};
    for (std::size_t node = block.nodes; node-- > 0;) {
      const bool widest = node + 1 == block.nodes;
      if (!widest) block.select(node);
      for (std::size_t k = 0; k < components.size(); ++k) {
        double* column = densities + k * points.size() + first;
        if (widest) std::fill_n(column, block.size, 0.0);
        block.each(components[k], [&](std::size_t i, Update update) LOCBAYES_INLINE_LAMBDA {
          column[i] += block.density(i, update);
          largest[i] = simd::max(largest[i], column[i]);
        });
      }
    }
#pragma omp simd
    for (std::size_t i = 0; i < block.size; ++i) {
      log_scale[first + i] = block.top[i] + simd::log(largest[i]) - kLogRootTwoPi;
      largest[i] = 1 / largest[i];
    }
    for (std::size_t k = 0; k < components.size(); ++k) {
      double* column = densities + k * points.size() + first;
#pragma omp simd
      for (std::size_t i = 0; i < block.size; ++i) {
        const double scaled = column[i] * largest[i];
        column[i] = scaled > kNegligibleDensity ? scaled : 0.0;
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

// Adds the rivals' joint density, and their mean at fixed weights.
LOCBAYES_INLINE void add_rivals(const PriorMixture& mixture, PointBlock& block, double* total,
                                double* moment) {
  double density[kBlock] = {}, mean[kBlock] = {}, weights[kBlock] = {};
  for (const PriorComponent& component : mixture) {
    if (!component.rival) continue;
    double own[kBlock] = {}, own_moment[kBlock] = {};
    for (std::size_t node = block.nodes; node-- > 0;) {
      if (block.nodes > 1) block.select(node);
      block.each(component, [&](std::size_t i, Update update) LOCBAYES_INLINE_LAMBDA {
        const double share = block.density(i, update);
        own[i] += share;
        own_moment[i] += share * update.mean;
      });
    }
#pragma omp simd
    for (std::size_t i = 0; i < block.size; ++i) {
      const double weight = own[i] > kLeastRivalDensity ? component.weight : 0.0;
      density[i] += weight * own[i];
      mean[i] += weight * (own_moment[i] / simd::max(own[i], kLeastRivalDensity));
      weights[i] += weight;
    }
  }
#pragma omp simd
  for (std::size_t i = 0; i < block.size; ++i) {
    total[i] += density[i];
    moment[i] += density[i] * (mean[i] / simd::max(weights[i], kLeastRivalDensity));
  }
}

LOCBAYES_VECTORISED void mix(const PriorMixture& mixture, const Measurements& points, double* mean,
                             double* log_density, double* precision) {
  bool has_rivals = false;
  for (const PriorComponent& component : mixture) has_rivals = has_rivals || component.rival;
  for (std::size_t first = 0; first < points.size(); first += kBlock) {
    PointBlock block(points, first);
    block.find_top(mixture, true);
    double total[kBlock] = {}, moment[kBlock] = {}, inverse[kBlock] = {};
    for (std::size_t node = block.nodes; node-- > 0;) {
      if (node + 1 < block.nodes) block.select(node);
      for (const PriorComponent& component : mixture) {
        const double weight = component.weight;
        if (weight == 0 || component.rival) continue;
        block.each(component, [&](std::size_t i, Update update) LOCBAYES_INLINE_LAMBDA {
          const double share = weight * block.density(i, update);
          total[i] += share;
          moment[i] += share * update.mean;
          inverse[i] += share * update.factor * update.factor;
        });
      }
    }
    if (has_rivals) add_rivals(mixture, block, total, moment);
#pragma omp simd
    for (std::size_t i = 0; i < block.size; ++i) {
      mean[first + i] = moment[i] / total[i];
      precision[first + i] = inverse[i] / total[i];
      log_density[first + i] = block.top[i] + simd::log(total[i]) - kLogRootTwoPi;
    }
  }
}

}  // namespace

ComponentDensities::ComponentDensities(const Measurements& points, const PriorMixture& components)
    : densities_(points.size() * components.size()), log_scale_(points.size()) {
  if (is_count(points.law)) {
    fill_count_columns(points, components, densities_.data(), log_scale_.data());
  } else {
    fill_columns(points, components, densities_.data(), log_scale_.data());
  }
}

double ComponentDensities::log_likelihood(Values mixed, Values count) const {
  return sum_logs(mixed, log_scale_.data(), count.data());
}

PointPosteriors apply_mixture(const PriorMixture& mixture, const Measurements& points) {
  PointPosteriors result;
  result.mean.resize(points.size());
  result.log_density.resize(points.size());
  if (is_count(points.law)) {
    mix_counts(mixture, points, result.mean.data(), result.log_density.data());
  } else {
    result.precision.resize(points.size());
    mix(mixture, points, result.mean.data(), result.log_density.data(), result.precision.data());
  }
  return result;
}

double log_likelihood(const WeightedPoints& sample, const PriorMixture& mixture) {
  const std::vector<double> log_density = apply_mixture(mixture, sample).log_density;
  return std::inner_product(log_density.begin(), log_density.end(), sample.count.begin(), 0.0);
}

}  // namespace locbayes::shrinkage
