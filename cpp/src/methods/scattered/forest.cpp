#include "methods/scattered/forest.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>

#include "locbayes/regress.hpp"
#include "support/parallel.hpp"

namespace locbayes::scattered {
namespace {

constexpr std::size_t kBatch = Forest::kBatch;

// Sums over the tiles that hold a point, of their say times each of these. Values are measured from
// the backdrop.
enum Sum { kSay, kValue, kSquare, kWithin, kLogWidths };

// Points that reach a node, and with what weight
struct Visitors {
  Buffer<Index> points = Buffer<Index>(kBatch + 1);
  Buffer<double> weight = Buffer<double>(kBatch + 1);
  std::size_t count = 0;
};

// The high side's share rises from 0 to 1 over the ramp, with no kink.
LOCBAYES_VECTORISED void gate(double ramp, std::size_t length, double* t) {
  const double scale = 1 / simd::max(ramp, 1e-300);
#pragma omp simd
  for (std::size_t i = 0; i < length; ++i) {
    const double u = simd::clamp(t[i] * scale, -1.0, 1.0);
    t[i] = 0.5 + u * (0.75 - 0.25 * u * u);
  }
}

// Passes a batch of points down the trees.
class Descent {
 public:
  Descent(const Cloud& cloud, const Beliefs& backdrop, const Monomials& monomials,
          const std::vector<double>& widths, std::size_t first, std::size_t count)
      : cloud_(cloud),
        backdrop_(backdrop),
        widths_(widths),
        first_(first),
        patch_(monomials),
        results_(Tile::kResults, kBatch),
        stride_(kLogWidths + widths.size()),
        sums_(count * stride_) {
    Visitors& all = stack_.emplace_back();
    all.count = count;
    std::iota(all.points.begin(), all.points.end(), static_cast<Index>(first));
    std::fill(all.weight.begin(), all.weight.end(), 1.0);
  }

  void add(const Tree& tree) { visit(tree, 0, stack_[0], 1); }
  const double* sums(std::size_t point) const { return &sums_[(point - first_) * stride_]; }

 private:
  // `unused` is the first place on the stack that is free.
  void visit(const Tree& tree, std::size_t index, const Visitors& here, std::size_t unused) {
    if (here.count == 0) return;
    const Node& node = tree[index];
    const bool cuts = node.stop < 1;
    const int terms =
        std::max({1, node.tile.terms(), cuts && node.cut.slot < 0 ? node.cut.terms : 0});
    patch_.locate(cloud_, {here.points.data(), here.count}, node.frame, terms,
                  cuts ? node.cut.slot : -1);
    if (!cuts) return add_tile(node, here);

    while (stack_.size() < unused + 2) stack_.emplace_back();
    Visitors& high = stack_[unused];
    Visitors& low = stack_[unused + 1];
    double* share = results_[0];
    patch_.evaluate(node.cut, share);
    gate(node.ramp, patch_.length(), share);
    std::size_t lows = 0;
    std::size_t highs = 0;
    for (std::size_t i = 0; i < here.count; ++i) {
      const double weight = here.weight[i] * (1 - node.stop);
      low.points[lows] = high.points[highs] = here.points[i];
      low.weight[lows] = weight * (1 - share[i]);
      high.weight[highs] = weight * share[i];
      lows += share[i] < 1 ? 1 : 0;
      highs += share[i] > 0 ? 1 : 0;
    }
    low.count = lows;
    high.count = highs;
    if (node.stop > 0) add_tile(node, here);
    visit(tree, index + 1, low, unused + 2);
    visit(tree, node.high, high, unused + 1);
  }

  // A polynomial is best amid its points, so its say falls toward the tile's edges and beyond.
  void add_tile(const Node& node, const Visitors& here) {
    node.tile.evaluate(patch_.terms(), patch_.length(), results_);
    const double borrowed = node.tile.on_backdrop();
    std::array<double, kMaxDimensions> log_widths;
    for (std::size_t slot = 0; slot < widths_.size(); ++slot) {
      const int axis = patch_.monomials().axis(static_cast<int>(slot));
      const double width = std::max(2 * node.frame[slot].half, 1e-3);
      log_widths[axis] =
          simd::log(width) + borrowed * simd::log(std::min(widths_[axis] / width, 1.0));
    }
    for (std::size_t i = 0; i < here.count; ++i) {
      const Index point = here.points[i];
      const double remoteness = 1 + results_[Tile::kRemoteness][i] / 2.5;
      const double say = node.stop * here.weight[i] / (remoteness * remoteness);
      const double own = results_[Tile::kOwn][i] - backdrop_.value[point];
      const double over = results_[Tile::kOver][i];
      double* sums = &sums_[(point - first_) * stride_];
      sums[kSay] += say;
      sums[kValue] += say * ((1 - borrowed) * own + borrowed * over);
      sums[kSquare] += say * ((1 - borrowed) * own * own + borrowed * over * over);
      sums[kWithin] += say * (results_[Tile::kVariance][i] + borrowed * backdrop_.within[point]);
      for (std::size_t k = 0; k < widths_.size(); ++k) sums[kLogWidths + k] += say * log_widths[k];
    }
  }

  const Cloud& cloud_;
  const Beliefs& backdrop_;
  const std::vector<double>& widths_;
  std::size_t first_;
  Patch patch_;
  Matrix results_;
  std::deque<Visitors> stack_;
  std::size_t stride_;
  std::vector<double> sums_;
};

}  // namespace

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

bool Forest::has_cliffs() const {
  const auto is_cliff = [](const Node& node) { return node.cliff && node.stop < 0.5; };
  return std::any_of(trees_.begin(), trees_.end(), [&](const Tree& tree) {
    return std::any_of(tree.begin(), tree.end(), is_cliff);
  });
}

Beliefs Forest::revise(const Cloud& cloud, const Beliefs& backdrop, bool widths,
                       int threads) const {
  Beliefs beliefs(cloud.count);
  const std::vector<double> wanted = widths ? backdrop_widths_ : std::vector<double>{};
  beliefs.log_widths.resize(cloud.count * wanted.size());
  parallel_for((cloud.count + kBatch - 1) / kBatch, threads, [&](std::size_t batch) {
    const std::size_t first = batch * kBatch;
    const std::size_t count = std::min(kBatch, cloud.count - first);
    Descent descent(cloud, backdrop, monomials_, wanted, first, count);
    for (const Tree& tree : trees_) descent.add(tree);
    for (std::size_t i = first; i < first + count; ++i) {
      const double* sums = descent.sums(i);
      // Far from the points of every tile, the backdrop takes over.
      const double reach = sums[kSay] / (size() * 1e-3);
      const double trust = reach >= 1 || !repertoire_.backdrop ? 1 : reach * (2 - reach);
      const double scale = trust / std::max(sums[kSay], 1e-300);
      const double change = scale * sums[kValue];
      beliefs.value[i] = backdrop.value[i] + change;
      beliefs.within[i] = scale * sums[kWithin] + (1 - trust) * backdrop.within[i];
      // The trees may agree on too simple a surface, so the backdrop is heard as well.
      beliefs.between[i] = std::max(scale * sums[kSquare] - change * change, 0.0) +
                           std::min(change * change, backdrop.within[i]);
      for (std::size_t k = 0; k < wanted.size(); ++k) {
        beliefs.log_widths[i * wanted.size() + k] = scale * sums[kLogWidths + k];
      }
    }
  });
  return beliefs;
}

}  // namespace locbayes::scattered
