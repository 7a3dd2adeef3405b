#include "data/cells.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "data/neighbourhood.hpp"
#include "support/dispatch.hpp"
#include "support/parallel.hpp"
#include "support/simd.hpp"

namespace locbayes {
namespace {

constexpr Index kBetweenCheckpoints = 1 << 16;

// Without branches, which would be mispredicted along the edge of a window.
LOCBAYES_INLINE bool holds(const double* low, const double* high, const double* point, int axes) {
  // Rounding never changes the sign of a difference.
  double depth = kInfinity;
  for (int a = 0; a < axes; ++a)
    depth = simd::min(depth, simd::min(point[a] - low[a], high[a] - point[a]));
  return depth >= 0;
}

}  // namespace

Cells::Cells(const Sample& sample, std::vector<double> sides, Index leaf)
    : sides_(std::move(sides)),
      leaf_(leaf),
      points_(sample.coordinates()),
      rows_(sample.size()),
      cuts_(2 * static_cast<std::size_t>(sample.size() / leaf + 1)) {
  for (int a = 0; a < dimensions(); ++a) {
    bounds_.low.push_back(sample.lowest(a));
    bounds_.high.push_back(sample.highest(a));
    rounding_.push_back(x_rounding(sample, a));
  }
  std::iota(rows_.begin(), rows_.end(), 0);
  split(root());
  for (std::size_t place = 0; place < rows_.size() && dimensions() > 1; ++place) {
    std::copy_n(sample.point(rows_[place]), dimensions(), &points_[place * dimensions()]);
  }
}

// The points are still in the sample's order, which on a line is the tree's.
void Cells::split(const Branch& node) {
  if (is_leaf(node)) return;
  if (node.size() > 1024) checkpoint();
  Index* rows = rows_.data();
  int axis = 0;
  double below = point(rows[node.middle() - 1])[0];
  if (dimensions() > 1) {
    Box box;
    enclose({rows + node.first, static_cast<std::size_t>(node.size())}, box);
    const auto spread = [&](int a) { return (box.high[a] - box.low[a]) / sides_[a]; };
    for (int a = 1; a < dimensions(); ++a) axis = spread(a) > 1.001 * spread(axis) ? a : axis;
    const auto lower = [&](Index i, Index j) { return point(i)[axis] < point(j)[axis]; };
    std::nth_element(rows + node.first, rows + node.middle(), rows + node.last, lower);
    below = point(*std::max_element(rows + node.first, rows + node.middle(), lower))[axis];
  }
  const double above = point(rows[node.middle()])[axis];
  cuts_[node.number] = {axis, below + (above - below) / 2};
  for (const bool upper : {false, true}) split(node.child(upper));
}

Index Cells::locate(const double* point) const {
  Branch node = root();
  while (!is_leaf(node)) node = node.child(cut(node).is_below(point));
  return node.first;
}

void Cells::find(const Branch& node, const Box& box, std::vector<Index>& found) const {
  if (node.size() <= std::max(leaf_, 16)) {
    for (Index place = node.first; place < node.last; ++place) {
      if (holds(box.low.data(), box.high.data(), point(place), dimensions())) {
        found.push_back(place);
      }
    }
    return;
  }
  if (node.size() > kBetweenCheckpoints) checkpoint();
  const auto [axis, at] = cut(node);
  if (box.low[axis] <= at) find(node.child(false), box, found);
  if (box.high[axis] >= at) find(node.child(true), box, found);
}

void Cells::sort_out(Span<const Index> places, const Box& box, std::vector<Index>& inside,
                     std::vector<Index>* outside) const {
  constexpr std::size_t kBatch = 512;
  constexpr int kUnrolled = 3;
  with_constant<1, kUnrolled + 1>(dimensions(), [&](auto known) {
    const int axes = known() <= kUnrolled ? known() : dimensions();
    for (std::size_t start = 0; start < places.size(); start += kBatch) {
      if (start > 0 && start % kBetweenCheckpoints == 0) checkpoint();
      Index in[kBatch], out[kBatch];
      const std::size_t count = std::min(kBatch, places.size() - start);
      std::size_t held = 0;
      for (std::size_t i = 0; i < count; ++i) {
        const Index place = in[held] = out[i - held] = places[start + i];
        const double* at = points_.data() + static_cast<std::size_t>(place) * axes;
        held += holds(box.low.data(), box.high.data(), at, axes) ? 1 : 0;
      }
      inside.insert(inside.end(), in, in + held);
      if (outside != nullptr) outside->insert(outside->end(), out, out + (count - held));
    }
  });
}

void Cells::enclose(Span<const Index> places, Box& box) const {
  box.low.resize(sides_.size());
  box.high.resize(sides_.size());
  for (int a = 0; a < dimensions(); ++a) {
    double low = kInfinity;
    double high = -kInfinity;
    for (const Index place : places) {
      low = simd::min(low, point(place)[a]);
      high = simd::max(high, point(place)[a]);
    }
    box.low[a] = low;
    box.high[a] = high;
  }
}

}  // namespace locbayes
