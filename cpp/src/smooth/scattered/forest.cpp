#include "smooth/scattered/forest.hpp"

#include <algorithm>
#include <cmath>

#include "smooth/scattered/descent.hpp"
#include "support/parallel.hpp"

namespace locbayes::scattered {

Beliefs believe(const Backdrop& backdrop, double dispersion, const Cloud& cloud, int threads) {
  Beliefs beliefs(cloud.count);
  backdrop.evaluate(cloud, beliefs.value.data(), beliefs.within.data(), threads);
  for (double& variance : beliefs.within) variance *= dispersion;
  std::fill(beliefs.between.begin(), beliefs.between.end(), 0.0);
  return beliefs;
}

void keep_within(const Range& range, Beliefs& beliefs, const Beliefs& backdrop) {
  if (range.low == -kInfinity && range.high == kInfinity) return;
  for (std::size_t i = 0; i < beliefs.count; ++i) {
    const double sd = std::sqrt(beliefs.within[i] + beliefs.between[i]);
    const double inner = std::clamp(backdrop.value[i], range.low, range.high);
    beliefs.value[i] = std::clamp(beliefs.value[i], range.low + std::min(sd, inner - range.low) / 2,
                                  range.high - std::min(sd, range.high - inner) / 2);
  }
}

Forest::Forest(const Backdrop& backdrop, int max_degree)
    : monomials_(backdrop.relevance()),
      repertoire_{std::min(max_degree, kTopDegree), max_degree >= kTopDegree},
      backdrop_widths_(backdrop.widths()) {}

void Forest::grow(const Readings& readings, const Beliefs& backdrop, int trees, int threads) {
  Buffer<double> leverage(readings.cloud.count);
  multiply(backdrop.within.data(), readings.weight, leverage.size(), leverage.data());
  const Evidence evidence{readings.cloud, readings.y, readings.weight, backdrop.value.data(),
                          leverage.data()};
  const int first = size();
  trees_.resize(first + trees);
  parallel_for(trees, threads, [&](std::size_t k) {
    trees_[first + k] = grow_tree(evidence, monomials_, repertoire_, first + static_cast<int>(k));
  });
}

Beliefs Forest::revise(const Cloud& cloud, const Beliefs& backdrop, bool widths,
                       int threads) const {
  constexpr double kFaintSay = 1e-3;
  Beliefs beliefs(cloud.count);
  const std::vector<double> wanted = widths ? backdrop_widths_ : std::vector<double>{};
  beliefs.log_widths.resize(cloud.count * wanted.size());
  // Trees that keep no cut are all the same.
  const auto is_uncut = [](const Tree& tree) { return tree.size() == 1; };
  const auto uncut = std::find_if(trees_.begin(), trees_.end(), is_uncut);
  parallel_for((cloud.count + kBatch - 1) / kBatch, threads, [&](std::size_t batch) {
    const std::size_t first = batch * kBatch;
    const std::size_t count = std::min(kBatch, cloud.count - first);
    Descent descent(cloud, first, count, monomials_, backdrop.value.data(), backdrop.within.data(),
                    wanted);
    if (uncut != trees_.end()) descent.add(*uncut, std::count_if(uncut, trees_.end(), is_uncut));
    for (const Tree& tree : trees_) {
      if (!is_uncut(tree)) descent.add(tree, 1);
    }
    for (std::size_t i = first; i < first + count; ++i) {
      const double* sums = descent.sums(i);
      // Far from the points of every tile, the backdrop takes over.
      const double reach = sums[Descent::kSay] / (size() * kFaintSay);
      const double trust = reach >= 1 || !repertoire_.backdrop ? 1 : reach * (2 - reach);
      const double scale = trust / std::max(sums[Descent::kSay], 1e-300);
      const double change = scale * sums[Descent::kValue];
      beliefs.value[i] = backdrop.value[i] + change;
      beliefs.within[i] = scale * sums[Descent::kWithin] + (1 - trust) * backdrop.within[i];
      beliefs.between[i] = std::max(scale * sums[Descent::kSquare] - change * change, 0.0);
      for (std::size_t k = 0; k < wanted.size(); ++k) {
        beliefs.log_widths[i * wanted.size() + k] = scale * sums[Descent::kLogWidths + k];
      }
    }
  });
  return beliefs;
}

}  // namespace locbayes::scattered
