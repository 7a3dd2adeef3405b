#include "smooth/scattered/forest.hpp"

#include <algorithm>
#include <cmath>

#include "smooth/scattered/descent.hpp"
#include "support/parallel.hpp"

namespace locbayes::scattered {

PointMoments process_moments(const GaussianProcess& process, double dispersion,
                             const PointSet& locations, int threads) {
  PointMoments moments(locations.count);
  process.evaluate(locations, moments.value.data(), moments.within.data(), threads);
  for (double& variance : moments.within) variance *= dispersion;
  std::fill(moments.between.begin(), moments.between.end(), 0.0);
  return moments;
}

Forest::Forest(const GaussianProcess& process, int max_degree)
    : monomials_(process.relevance()),
      repertoire_{std::min(max_degree, kTopDegree), max_degree >= kTopDegree},
      process_widths_(process.widths()) {}

void Forest::grow(const PointResponses& readings, const PointMoments& process, int trees,
                  int threads) {
  Buffer<double> leverage(readings.locations.count);
  multiply(process.within.data(), readings.weight, leverage.size(), leverage.data());
  const Evidence evidence{readings.locations, readings.y, readings.weight, process.value.data(),
                          leverage.data()};
  const int first = size();
  trees_.resize(first + trees);
  parallel_for(trees, threads, [&](std::size_t k) {
    trees_[first + k] = grow_tree(evidence, monomials_, repertoire_, first + static_cast<int>(k));
  });
}

PointMoments Forest::revise(const PointSet& locations, const PointMoments& process, bool widths,
                            int threads) const {
  constexpr double kFaintSay = 1e-3;
  PointMoments moments(locations.count);
  const std::vector<double> wanted = widths ? process_widths_ : std::vector<double>{};
  moments.log_widths.resize(locations.count * wanted.size());
  // Trees that keep no cut are all the same.
  const auto is_uncut = [](const Tree& tree) { return tree.size() == 1; };
  const auto uncut = std::find_if(trees_.begin(), trees_.end(), is_uncut);
  parallel_for((locations.count + kBatch - 1) / kBatch, threads, [&](std::size_t batch) {
    const std::size_t first = batch * kBatch;
    const std::size_t count = std::min(kBatch, locations.count - first);
    Descent descent(locations, first, count, monomials_, process.value.data(),
                    process.within.data(), wanted);
    if (uncut != trees_.end()) descent.add(*uncut, std::count_if(uncut, trees_.end(), is_uncut));
    for (const Tree& tree : trees_) {
      if (!is_uncut(tree)) descent.add(tree, 1);
    }
    for (std::size_t i = first; i < first + count; ++i) {
      const double* sums = descent.sums(i);
      // Far from the points of every tile, the process takes over.
      const double reach = sums[Descent::kSay] / (size() * kFaintSay);
      const double trust = reach >= 1 || !repertoire_.process ? 1 : reach * (2 - reach);
      const double scale = trust / std::max(sums[Descent::kSay], 1e-300);
      const double change = scale * sums[Descent::kValue];
      moments.value[i] = process.value[i] + change;
      moments.within[i] = scale * sums[Descent::kWithin] + (1 - trust) * process.within[i];
      moments.between[i] = std::max(scale * sums[Descent::kSquare] - change * change, 0.0);
      for (std::size_t k = 0; k < wanted.size(); ++k) {
        moments.log_widths[i * wanted.size() + k] = scale * sums[Descent::kLogWidths + k];
      }
    }
  });
  return moments;
}

}  // namespace locbayes::scattered
