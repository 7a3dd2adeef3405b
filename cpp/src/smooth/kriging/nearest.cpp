#include "smooth/kriging/nearest.hpp"

#include <algorithm>

#include "support/parallel.hpp"

namespace locbayes::kriging {

NearestPoints::NearestPoints(const std::vector<Location>& locations, std::size_t stride) {
  for (std::size_t i = stride / 2; i < locations.size(); i += stride)
    nodes_.push_back({locations[i], static_cast<Index>(i), 0});
  build(0, nodes_.size());
}

void NearestPoints::build(std::size_t first, std::size_t last) {
  if (last - first < 2) return;
  if (last - first > kChunkSize) checkpoint();
  TreeNode* const nodes = nodes_.data();
  const auto along = [](int axis) {
    return [axis](const TreeNode& a, const TreeNode& b) { return a.at[axis] < b.at[axis]; };
  };
  Location spans{};
  for (int k = 0; k < kMostAxes; ++k) {
    const auto [low, high] = std::minmax_element(nodes + first, nodes + last, along(k));
    spans[k] = high->at[k] - low->at[k];
  }
  const auto axis = static_cast<int>(std::max_element(spans.begin(), spans.end()) - spans.begin());
  const std::size_t middle = (first + last) / 2;
  std::nth_element(nodes + first, nodes + middle, nodes + last, along(axis));
  nodes[middle].axis = axis;
  build(first, middle);
  build(middle + 1, last);
}

void NearestPoints::search(std::size_t first, std::size_t last, const Location& at,
                           std::size_t count, Heap& heap) const {
  if (first == last) return;
  const std::size_t middle = (first + last) / 2;
  const TreeNode& node = nodes_[middle];
  const double past = at[node.axis] - node.at[node.axis];
  past < 0 ? search(first, middle, at, count, heap) : search(middle + 1, last, at, count, heap);
  if (heap.size() == count && past * past > heap.front().first) return;
  if (const std::pair own{squared_distance(at, node.at), node.place};
      heap.size() < count || own < heap.front()) {
    if (heap.size() == count) {
      std::pop_heap(heap.begin(), heap.end());
      heap.pop_back();
    }
    heap.push_back(own);
    std::push_heap(heap.begin(), heap.end());
  }
  past < 0 ? search(middle + 1, last, at, count, heap) : search(first, middle, at, count, heap);
}

void NearestPoints::find(const Location& at, std::size_t count, std::vector<Index>& out) const {
  Heap heap;
  heap.reserve(count);
  search(0, nodes_.size(), at, count, heap);
  for (const auto& [distance, place] : heap) out.push_back(place);
}

}  // namespace locbayes::kriging
