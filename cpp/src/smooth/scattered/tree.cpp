#include "smooth/scattered/tree.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <utility>

#include "smooth/scattered/cliff.hpp"
#include "support/parallel.hpp"
#include "support/simd.hpp"

namespace locbayes::scattered {
namespace {

constexpr std::size_t kLargestTile = 1 << 17;
constexpr std::size_t kSmallestTile = 3;
constexpr int kDeepest = 64;
constexpr double kNegligible = 0.04;  // probability
constexpr double kTilePenalty = 6;
constexpr double kClearGain = 14;  // noise seldom offers a proposal as much
constexpr int kFirstPatience = 3;
constexpr double kFewPoints = 40;    // are not cut unless they misfit
constexpr double kManyPoints = 500;  // may hide a pattern from more than one cut

// A node's place in the tree, and the numbers in [0, 1) that stand in for chance there. From one
// tree to the next, each moves by an irrational step.
struct Place {
  std::uint64_t path;
  int tree;
  int depth;

  Place child(int side) const {
    const std::uint64_t mixed = (path + side + 1) * 0x9e3779b97f4a7c15;
    return {mixed ^ (mixed >> 29), tree, depth + 1};
  }
  double draw(int purpose) const {
    const double start = static_cast<double>(child(2 + purpose).child(0).path >> 11) * 0x1p-53;
    const double value = start + tree * (purpose == 0 ? 0.6180339887 : std::sqrt(purpose + 0.137));
    return value - std::floor(value);
  }
};
enum Purpose { kPosition, kTurn, kOffset, kSlots };

// What a subtree tells its parent
struct Summary {
  double log_weight;
  double tiles;  // expected
};

struct Split {
  Cut cut;
  bool cliff;
};

// What a survey says of where to cut
struct Prospect {
  std::vector<std::pair<double, int>> ranking;  // scores and slots, the best first
  Proposal strongest;
  bool oblique = false;  // whether that is far better than any cut along a slot

  bool shows() const { return strongest.gain > kClearGain; }
};

class Grower {
 public:
  Grower(const Evidence& evidence, const Monomials& monomials, const Repertoire& repertoire)
      : evidence_(evidence),
        monomials_(monomials),
        repertoire_(repertoire),
        patch_(monomials),
        cliffs_(monomials) {}

  Tree take() { return std::move(tree_); }

  // `patience` is the number of levels left to look through in which nothing shows.
  Summary grow(Span<Index> points, Place place, int patience) {
    checkpoint();
    const std::size_t index = tree_.size();
    tree_.emplace_back();
    const bool whole = points.size() <= kLargestTile;
    gather(points, tree_[index].frame);
    const TileFit fit(patch_, patch_.weight(), static_cast<double>(patch_.count()), repertoire_);
    const double alone = fit.log_weight() + log_weight_of(kTilePenalty * fit.dispersion());

    std::optional<Split> split;
    if (points.size() >= 2 * kSmallestTile && (place.depth < kDeepest || !whole)) {
      split = choose_split(fit, tree_[index].frame, place, patience += whole ? 0 : 1);
    }
    if (!split) {
      tree_[index].tile = Tile(fit);
      return {alone, 1};
    }
    const std::size_t low = partition(points, split->cut, tree_[index]);
    const double breadth = breadth_;
    const Summary below = grow(points.subspan(0, low), place.child(0), patience);
    tree_[index].high = tree_.size();
    const Summary above = grow(points.subspan(low, points.size() - low), place.child(1), patience);

    const double cut = below.log_weight + above.log_weight +
                       (split->cliff ? log_weight_of(penalty_of(split->cut)) : 0);
    const double own = whole ? alone : -kInfinity;
    const double odds = simd::exp(-std::abs(own - cut));
    const double stop = (own > cut ? 1 : odds) / (1 + odds);
    Node& node = tree_[index];
    node.stop = std::clamp((stop - kNegligible) / (1 - 2 * kNegligible), 0.0, 1.0);
    if (node.stop > 0) node.tile = Tile(fit);
    const double tiles = below.tiles + above.tiles;
    // The sides overlap by a part of the width of their tiles.
    node.ramp = std::max(node.gap, 0.4 * breadth / std::sqrt(tiles));
    if (node.stop == 1) tree_.resize(index + 1);
    return {std::max(own, cut) + simd::log(1 + odds), stop + (1 - stop) * tiles};
  }

 private:
  // A window too large to be a tile is cut by what some of its points show.
  void gather(Span<const Index> points, Extents& frame) {
    const std::size_t step = 1 + (points.size() - 1) / kLargestTile;
    if (step == 1) return patch_.gather(evidence_, points, frame);
    spare_.clear();
    for (std::size_t i = 0; i < points.size(); i += 4 * step + 1) spare_.push_back(points[i]);
    patch_.gather(evidence_, spare_, frame);
  }

  // Whether the model's misfit could hold a clear gain besides the noise. Among many points, a
  // small error in the size of the noise would hide it.
  bool leaves_room(const TileFit::PatchModel& model) const {
    const auto count = static_cast<double>(patch_.count());
    const double noise = count - model.rank;
    return count >= kManyPoints || model.misfit > noise - std::sqrt(2 * noise) + kClearGain;
  }

  std::optional<Split> choose_split(const TileFit& fit, const Extents& frame, Place place,
                                    int& patience) {
    const TileFit::PatchModel& best = fit.best();
    const auto count = static_cast<double>(patch_.count());
    const bool few = count < kFewPoints && place.depth > 1;
    if ((patience == 0 || few) && !leaves_room(best)) return {};
    survey_.load(patch_, fit, best);
    const bool misfits = best.misfit > count + 2.5 * std::sqrt(2 * count) || survey_.has_pattern();
    if (!misfits && patience == 0 && best.response != Patch::kOwn && monomials_.linear() <= 3)
      return {};
    // The process smears a cliff, which thus shows best without it. But with many axes a
    // polynomial alone may leave too much else, and cliffs are also sought on top of the process.
    const bool own = best.response == Patch::kOwn;
    const bool both = !own && monomials_.linear() > 3;
    Prospect over{};
    const bool obliquely = leaves_room(fit.best(Patch::kOwn));
    if (both) over = prospect(frame, place, obliquely);
    if (!own) survey_.load(patch_, fit, fit.best(Patch::kOwn));
    const Prospect alone = prospect(frame, place, obliquely);
    const Prospect& chosen = both ? over : alone;

    if (misfits || ((own || both) && chosen.shows())) {
      patience = std::max(patience, count < kManyPoints ? 1 : 2);
    }
    if (patience == 0) return {};
    const double chance = 0.02 + 0.96 * place.draw(kOffset);
    for (const Patch::Response response : {Patch::kOwn, Patch::kOverGaussianProcess}) {
      const Prospect& seen = response == Patch::kOwn ? alone : over;
      if (!seen.shows()) continue;
      const std::optional<Cut> cliff =
          cliffs_.find(patch_, response, seen.strongest, repertoire_.max_degree, chance);
      if (cliff && divides(*cliff)) return Split{*cliff, true};
    }

    --patience;
    const double share = 0.25 + 0.5 * place.draw(kPosition);
    if (chosen.shows() && chosen.oblique) {
      if (const auto cut = through(chosen.strongest.cut, share)) return Split{*cut, false};
    }
    for (const auto& [score, slot] : chosen.ranking) {
      if (const auto cut = through({slot, 2, {0, 1}}, share)) return Split{*cut, false};
    }
    return {};
  }

  // A slot ranks high if the window is long along it, if it matters, and if the residuals show it.
  Prospect prospect(const Extents& frame, Place place, bool obliquely) {
    std::vector<Proposal> proposals = survey_.along_slots();
    Prospect result;
    for (int slot = 0; slot < monomials_.slots(); ++slot) {
      const double signal = (monomials_.relevance(slot) + 0.01) * (proposals[slot].gain + 10);
      const double luck = 1 + 2 * place.draw(kSlots + slot);
      result.ranking.emplace_back(frame[slot].half * std::sqrt(signal) * luck, slot);
    }
    std::sort(result.ranking.begin(), result.ranking.end(), std::greater{});
    const auto weaker = [](const Proposal& a, const Proposal& b) { return b.beats(a); };
    result.strongest = *std::max_element(proposals.begin(), proposals.end(), weaker);
    if (!obliquely) return result;

    std::vector<int> plane;
    for (const auto& [score, slot] : result.ranking) {
      if (slot < monomials_.linear()) plane.push_back(slot);
    }
    const double straight_gain = result.strongest.gain;
    proposals.push_back(survey_.in_plane(plane[0], plane[1], place.draw(kTurn)));
    if (monomials_.linear() > 2) proposals.push_back(survey_.across_slope());
    result.strongest = *std::max_element(proposals.begin(), proposals.end(), weaker);
    result.oblique = result.strongest.gain > 2 * straight_gain;
    return result;
  }

  // Leaves the cut's t in `t_`.
  bool divides(const Cut& cut) {
    t_.resize(patch_.length());
    patch_.evaluate(cut, t_.data());
    const auto high = static_cast<std::size_t>(
        std::count_if(t_.begin(), t_.begin() + patch_.count(), [](double t) { return t > 0; }));
    return std::min(high, patch_.count() - high) >= kSmallestTile;
  }

  // The parallel cut that has about this share of the points below it, ties permitting
  std::optional<Cut> through(Cut cut, double share) {
    constexpr std::size_t kSome = 24;
    const ConstRows terms = patch_.terms_of(cut);
    const std::size_t count = std::min(kSome, patch_.count());
    std::array<double, kSome> some{};
    for (std::size_t k = 0; k < count; ++k) {
      const std::size_t i = (2 * k + 1) * patch_.count() / (2 * count);
      for (int j = 0; j < cut.terms; ++j) some[k] += cut.c[j] * terms[j][i];
    }
    std::sort(some.begin(), some.begin() + count);
    const double wanted = share * count;
    double offset = some[0] > 0 ? some[0] - 1e-6 : some[0] + 1e-6;
    double error = kInfinity;
    for (std::size_t k = 1; k < count; ++k) {
      if (some[k] - some[k - 1] < 1e-9 || std::abs(k - wanted) >= error) continue;
      error = std::abs(k - wanted);
      offset = some[k - 1] + (some[k] - some[k - 1]) * 0.4871;
    }
    cut.c[0] -= offset;
    return divides(cut) ? std::optional(cut) : std::nullopt;
  }

  // Moves the low side first, keeping the order, and returns its size. The cut moves to the middle
  // of the gap between the sides, which its ramp spans.
  std::size_t partition(Span<Index> points, const Cut& cut, Node& node) {
    node.cut = cut;
    spare_.resize(points.size());
    std::size_t low = 0;
    std::size_t high = 0;
    std::array<double, 2> nearest{kInfinity, kInfinity};
    for (std::size_t first = 0; first < points.size(); first += kLargestTile) {
      const std::size_t count = std::min(kLargestTile, points.size() - first);
      if (points.size() > kLargestTile) {
        checkpoint();
        patch_.locate(evidence_.locations, points.subspan(first, count), node.frame,
                      cut.slot < 0 ? cut.terms : 1, cut.slot);
        divides(cut);
      }
      const Gap gap = gap_of(t_.data(), count);
      nearest = {std::min(nearest[0], gap.below), std::min(nearest[1], gap.above)};
      if (first == 0) breadth_ = gap.breadth;
      for (std::size_t i = 0; i < count; ++i) {
        const std::size_t is_high = t_[i] > 0 ? 1 : 0;
        points[low] = spare_[high] = points[first + i];
        high += is_high;
        low += 1 - is_high;
      }
    }
    std::copy_n(spare_.begin(), high, points.begin() + low);
    node.cut.c[0] -= (nearest[1] - nearest[0]) / 2;
    node.gap = (nearest[0] + nearest[1]) / 2;
    return low;
  }

  struct Gap {
    double below, above, breadth;
  };
  LOCBAYES_VECTORISED static Gap gap_of(const double* t, std::size_t count) {
    double below = kInfinity;
    double above = kInfinity;
    double sum = 0;
#pragma omp simd reduction(min : below, above) reduction(+ : sum)
    for (std::size_t i = 0; i < count; ++i) {
      below = simd::min(below, t[i] > 0 ? kInfinity : -t[i]);
      above = simd::min(above, t[i] > 0 ? t[i] : kInfinity);
      sum += std::abs(t[i]);
    }
    return {below, above, 2 * sum / count};
  }

  const Evidence& evidence_;
  const Monomials& monomials_;
  Repertoire repertoire_;
  Tree tree_;
  Patch patch_;
  Survey survey_;
  CliffFinder cliffs_;
  Buffer<double> t_;
  Buffer<Index> spare_;
  double breadth_ = 0;
};

}  // namespace

Tree grow_tree(const Evidence& evidence, const Monomials& monomials, const Repertoire& repertoire,
               int number) {
  Buffer<Index> points(evidence.locations.count);
  std::iota(points.begin(), points.end(), 0);
  Grower grower(evidence, monomials, repertoire);
  grower.grow(points, {0, number, 0}, kFirstPatience);
  return grower.take();
}

}  // namespace locbayes::scattered
