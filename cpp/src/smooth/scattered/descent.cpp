// Neighbouring tiles overlap, which leaves no seam between them. But a tile is heard beyond its cut
// only as far as it agrees with those that belong there, so a cliff stays sharp.
#include "smooth/scattered/descent.hpp"

#include <algorithm>
#include <numeric>

#include "support/simd.hpp"

namespace locbayes::scattered {
namespace {

// The high side's share rises from 0 to 1 over the ramp, with no kink.
LOCBAYES_VECTORISED void gate(const double* t, double ramp, std::size_t length, double* share) {
  const double scale = 1 / simd::max(ramp, 1e-300);
#pragma omp simd
  for (std::size_t i = 0; i < length; ++i) {
    const double u = simd::clamp(t[i] * scale, -1.0, 1.0);
    share[i] = 0.5 + u * (0.75 - 0.25 * u * u);
  }
}

}  // namespace

Descent::Descent(const PointSet& locations, std::size_t first, std::size_t count,
                 const Monomials& monomials, const double* process, const double* process_variance,
                 Values process_widths)
    : locations_(locations),
      first_(first),
      process_(process),
      process_variance_(process_variance),
      process_widths_(process_widths),
      patch_(monomials),
      anchors_(count),
      stride_(kLogWidths + process_widths.size()),
      sums_(count * stride_) {
  results_.reshape(Tile::kResults, count);
  voices_.reserve(4 * count);
  Visitors& all = visitors(0);
  all.count = count;
  std::iota(all.points.begin(), all.points.end(), static_cast<Index>(first));
  std::fill(all.sharp.begin(), all.sharp.end(), 1.0);
  all.soft = all.sharp;
}

Descent::Visitors& Descent::visitors(std::size_t place) {
  const std::size_t room = anchors_.size() + 1;
  while (stack_.size() <= place) {
    stack_.push_back({Buffer<Index>(room), Buffer<double>(room), Buffer<double>(room)});
  }
  return stack_[place];
}

void Descent::add(const Tree& tree, double copies) {
  constexpr double kTolerance = 20;  // squared standard errors at which agreement ends
  voices_.clear();
  log_widths_.clear();
  std::fill(anchors_.begin(), anchors_.end(), Anchor{});
  visit(tree, 0, visitors(0), 1);
  for (Anchor& anchor : anchors_) {
    const double scale = 1 / std::max(anchor.say, 1e-300);
    anchor.value *= scale;
    anchor.strictness = 1 / (2 * kTolerance * anchor.within * scale + 1e-300);
  }
  const std::size_t axes = process_widths_.size();
  for (const Voice& voice : voices_) {
    const Anchor& anchor = anchors_[voice.point];
    const double difference = voice.value - anchor.value;
    const double slack = simd::max(1 - difference * difference * anchor.strictness, 0.0);
    const double say = copies * (voice.sharp + slack * slack * (voice.soft - voice.sharp));
    double* sums = &sums_[voice.point * stride_];
    sums[kSay] += say;
    sums[kValue] += say * voice.value;
    sums[kSquare] += say * voice.square;
    sums[kWithin] += say * voice.within;
    for (std::size_t k = 0; k < axes; ++k)
      sums[kLogWidths + k] += say * log_widths_[voice.tile + k];
  }
}

// `unused` is the first place on the stack that is free.
void Descent::visit(const Tree& tree, std::size_t index, const Visitors& here, std::size_t unused) {
  if (here.count == 0) return;
  const Node& node = tree[index];
  const bool cuts = node.stop < 1;
  const int terms =
      std::max({1, node.tile.terms(), cuts && node.cut.slot < 0 ? node.cut.terms : 0});
  patch_.locate(locations_, {here.points.data(), here.count}, node.frame, terms,
                cuts ? node.cut.slot : -1);
  if (!cuts) return hear(node, here);

  Visitors& high = visitors(unused);
  Visitors& low = visitors(unused + 1);
  double* sharp = results_[0];
  double* soft = results_[1];
  patch_.evaluate(node.cut, soft);
  gate(soft, node.gap, patch_.length(), sharp);
  gate(soft, node.ramp, patch_.length(), soft);
  const double go = 1 - node.stop;
  std::size_t lows = 0;
  std::size_t highs = 0;
  for (std::size_t i = 0; i < here.count; ++i) {
    low.points[lows] = high.points[highs] = here.points[i];
    low.sharp[lows] = go * here.sharp[i] * (1 - sharp[i]);
    low.soft[lows] = go * here.soft[i] * (1 - soft[i]);
    high.sharp[highs] = go * here.sharp[i] * sharp[i];
    high.soft[highs] = go * here.soft[i] * soft[i];
    lows += soft[i] < 1 ? 1 : 0;
    highs += soft[i] > 0 ? 1 : 0;
  }
  low.count = lows;
  high.count = highs;
  if (node.stop > 0) hear(node, here);
  visit(tree, index + 1, low, unused + 2);
  visit(tree, node.high, high, unused + 1);
}

// A polynomial is best amid its points, so its say falls toward the tile's edges and beyond.
void Descent::hear(const Node& node, const Visitors& here) {
  node.tile.evaluate(patch_.terms(), patch_.length(), results_);
  const double borrowed = node.tile.on_process();
  const auto tile = static_cast<Index>(log_widths_.size());
  log_widths_.resize(log_widths_.size() + process_widths_.size());
  for (int slot = 0; slot < static_cast<int>(process_widths_.size()); ++slot) {
    const int axis = patch_.monomials().axis(slot);
    const double width = std::max(2 * node.frame[slot].half, 1e-3);
    const double narrower = std::min(process_widths_[axis] / width, 1.0);
    log_widths_[tile + axis] = simd::log(width) + borrowed * simd::log(narrower);
  }
  voices_.resize(voices_.size() + here.count);
  Voice* voices = &voices_[voices_.size() - here.count];
  for (std::size_t i = 0; i < here.count; ++i) {
    const Index point = here.points[i];
    const double remoteness = 1 + 0.4 * results_[Tile::kRemoteness][i];
    const double say = node.stop / (remoteness * remoteness);
    const double own = results_[Tile::kOwn][i] - process_[point];
    const double over = results_[Tile::kOver][i];
    const Voice& voice =
        voices[i] = {static_cast<Index>(point - first_),
                     tile,
                     say * here.sharp[i],
                     say * here.soft[i],
                     (1 - borrowed) * own + borrowed * over,
                     (1 - borrowed) * own * own + borrowed * over * over,
                     results_[Tile::kVariance][i] + borrowed * process_variance_[point]};
    Anchor& anchor = anchors_[voice.point];
    anchor.say += voice.sharp;
    anchor.value += voice.sharp * voice.value;
    anchor.within += voice.sharp * voice.within;
  }
}

}  // namespace locbayes::scattered
