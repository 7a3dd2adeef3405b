#include "shrink/count_likelihood.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <type_traits>
#include <vector>

#include "shrink/conjugate.hpp"
#include "shrink/likelihood.hpp"
#include "support/simd.hpp"

namespace locbayes::shrinkage {
namespace {

constexpr std::size_t kBlock = 256;

template <bool kBinomial>
LOCBAYES_INLINE void update_block(const Measurements& rows, std::size_t first, std::size_t size,
                                  const PriorComponent& component, double* log_density,
                                  double* mean) {
  const double *k = &rows.events[first], *n = &rows.exposure[first], *base = &rows.base[first];
  const double *widening = &rows.widening[first], *added = &rows.added_variance[first];
  const double odds = simd::exp(component.mean), variance = component.sd * component.sd;
  const auto law_of_row = [&](std::size_t i) LOCBAYES_INLINE_LAMBDA {
    return conjugate_law<kBinomial>(odds * base[i], variance * widening[i] + added[i]);
  };
  const auto update_rows = [&](const auto& law_at, auto few_trials) LOCBAYES_INLINE_LAMBDA {
    LOCBAYES_INDEPENDENT
    for (std::size_t i = 0; i < size; ++i) {
      const ConjugateLaw law = law_at(i);
      log_density[i] = log_marginal<kBinomial, decltype(few_trials)::value>(law, k[i], n[i]);
      mean[i] = mean_of<kBinomial>(updated<kBinomial>(law, k[i], n[i]));
    }
  };
  if (!rows.one_centre || !rows.few_trials) return update_rows(law_of_row, std::false_type());
  // Half the work then moves out of the loop.
  update_rows([law = law_of_row(0)](std::size_t) LOCBAYES_INLINE_LAMBDA { return law; },
              std::true_type());
}

LOCBAYES_VECTORISED void update(const Measurements& rows, std::size_t first, std::size_t size,
                                const PriorComponent& component, double* log_density,
                                double* mean) {
  if (rows.law == ErrorLaw::kBinomial) {
    update_block<true>(rows, first, size, component, log_density, mean);
  } else {
    update_block<false>(rows, first, size, component, log_density, mean);
  }
}

LOCBAYES_VECTORISED void fill_block(const Measurements& rows, std::size_t first,
                                    const PriorMixture& components, double* densities,
                                    double* top) {
  const std::size_t size = std::min(kBlock, rows.size() - first);
  double unused[kBlock];
  std::fill_n(top, size, -kInfinity);
  for (std::size_t k = 0; k < components.size(); ++k) {
    double* column = densities + k * rows.size();
    update(rows, first, size, components[k], column, unused);
#pragma omp simd
    for (std::size_t i = 0; i < size; ++i) top[i] = simd::max(top[i], column[i]);
  }
  for (std::size_t k = 0; k < components.size(); ++k) {
    double* column = densities + k * rows.size();
#pragma omp simd
    for (std::size_t i = 0; i < size; ++i) {
      const double scaled = simd::exp(column[i] - top[i]);
      column[i] = scaled > kNegligibleDensity ? scaled : 0.0;
    }
  }
}

// One pass: the sums are rescaled whenever a component passes the top.
LOCBAYES_VECTORISED void mix_block(const PriorMixture& mixture, const Measurements& rows,
                                   std::size_t first, double* mean, double* log_density) {
  const std::size_t size = std::min(kBlock, rows.size() - first);
  double top[kBlock], total[kBlock] = {}, moment[kBlock] = {}, own[kBlock], own_mean[kBlock];
  std::fill_n(top, size, -kInfinity);
  const auto add = [&](const PriorComponent& component) LOCBAYES_INLINE_LAMBDA {
    update(rows, first, size, component, own, own_mean);
    const double log_weight = std::log(component.weight);
#pragma omp simd
    for (std::size_t i = 0; i < size; ++i) {
      const double rise = own[i] + log_weight - top[i], lesser = simd::exp(-std::abs(rise));
      const double kept = rise > 0 ? lesser : 1.0, share = rise > 0 ? 1.0 : lesser;
      total[i] = kept * total[i] + share;
      moment[i] = kept * moment[i] + share * own_mean[i];
      top[i] = simd::max(top[i], own[i] + log_weight);
    }
  };
  // The rivals come first. They keep their joint share, and divide it by their weights alone.
  double rivals = 0;
  std::fill_n(mean, size, 0.0);
  for (const PriorComponent& component : mixture) {
    if (component.weight == 0 || !component.rival) continue;
    add(component);
    rivals += component.weight;
    for (std::size_t i = 0; i < size; ++i) mean[i] += component.weight * own_mean[i];
  }
  for (std::size_t i = 0; rivals > 0 && i < size; ++i) moment[i] = total[i] * mean[i] / rivals;
  for (const PriorComponent& component : mixture) {
    if (component.weight > 0 && !component.rival) add(component);
  }
#pragma omp simd
  for (std::size_t i = 0; i < size; ++i) {
    mean[i] = moment[i] / total[i];
    log_density[i] = top[i] + simd::log(total[i]);
  }
}

LOCBAYES_VECTORISED void fill_constants(const double* k, const double* n, std::size_t size,
                                        bool binomial, double* constant) {
  if (binomial) {
    LOCBAYES_INDEPENDENT
    for (std::size_t i = 0; i < size; ++i) constant[i] = log_constant<true>(k[i], n[i]);
  } else {
    LOCBAYES_INDEPENDENT
    for (std::size_t i = 0; i < size; ++i) constant[i] = log_constant<false>(k[i], n[i]);
  }
}

}  // namespace

void fill_count_columns(const Measurements& rows, const PriorMixture& components, double* densities,
                        double* log_scale) {
  for (std::size_t first = 0; first < rows.size(); first += kBlock)
    fill_block(rows, first, components, densities + first, log_scale + first);
}

void mix_counts(const PriorMixture& mixture, const Measurements& rows, double* mean,
                double* log_density) {
  for (std::size_t first = 0; first < rows.size(); first += kBlock)
    mix_block(mixture, rows, first, mean + first, log_density + first);
}

double count_constants(const Measurements& rows) {
  std::vector<double> constants(rows.size());
  fill_constants(rows.events.data(), rows.exposure.data(), rows.size(),
                 rows.law == ErrorLaw::kBinomial, constants.data());
  return std::accumulate(constants.begin(), constants.end(), 0.0);
}

}  // namespace locbayes::shrinkage
