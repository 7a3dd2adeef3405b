#include "changes/best_partition.hpp"

#include <algorithm>
#include <cmath>

#include "changes/segment_moments.hpp"
#include "changes/tuning.hpp"
#include "support/parallel.hpp"
#include "support/simd.hpp"

namespace locbayes::changes {
namespace {

constexpr std::size_t kMostOpenSegments = 32;
/// A longer series is first cut only between blocks of rows, of which it has about this many.
constexpr Index kUsualBlocks = 4096;
constexpr Index kWidestBlock = 64;

/// A segment that may be the last of the rows so far.
struct OpenSegment {
  SegmentMoments moments;
  std::size_t first_edge;
  /// Of the best partition that ends in it.
  double score;
};

/// Drops the worse of the two segments whose lengths are in the closest ratio. Dropping the worst
/// of all would lose the young ones, before their evidence can grow.
void thin(std::vector<OpenSegment>& open, std::size_t edge) {
  const auto ratio = [&](std::size_t k) {
    return static_cast<double>(edge - open[k].first_edge) /
           static_cast<double>(edge - open[k + 1].first_edge);
  };
  std::size_t closest = 0;
  for (std::size_t k = 1; k + 1 < open.size(); ++k) {
    if (ratio(k) < ratio(closest)) closest = k;
  }
  if (open[closest].score >= open[closest + 1].score) ++closest;
  open.erase(open.begin() + static_cast<std::ptrdiff_t>(closest));
}

/// Optimal partitioning: the best subset of `edges`, which keeps the first and the last.
std::vector<Index> choose_edges(const StandardSeries& series, const std::vector<Index>& edges) {
  const double penalty =
      tuning::kSegmentPenalty + tuning::kSegmentPenaltyPerLog * std::log(series.size());
  std::vector<double> best(edges.size(), -kInfinity);
  std::vector<std::size_t> previous(edges.size(), 0);
  best[0] = 0;
  std::vector<OpenSegment> open;
  for (std::size_t edge = 1; edge < edges.size(); ++edge) {
    checkpoint();
    const SegmentMoments block(series, edges[edge - 1], edges[edge]);
    for (OpenSegment& segment : open) segment.moments.append(block);
    open.push_back({block, edge - 1, -kInfinity});
    // bestⱼ = maxᵢ (bestᵢ + ln evidence of [edgeᵢ, edgeⱼ)) − penalty
    for (OpenSegment& segment : open) {
      if (edges[edge] - segment.moments.first() < kShortestSegment) continue;
      segment.score = best[segment.first_edge] + segment.moments.fit().log_evidence - penalty;
      if (segment.score > best[edge]) {
        best[edge] = segment.score;
        previous[edge] = segment.first_edge;
      }
    }
    if (open.size() > kMostOpenSegments) thin(open, edge);
  }
  std::vector<Index> chosen{edges.back()};
  for (std::size_t edge = edges.size() - 1; edge > 0; edge = previous[edge])
    chosen.push_back(edges[previous[edge]]);
  std::reverse(chosen.begin(), chosen.end());
  return chosen;
}

std::vector<Index> block_edges(const StandardSeries& series, Index width) {
  std::vector<Index> edges{0};
  for (Index row = 1; row < series.size(); ++row) {
    if (row - edges.back() >= width && series.can_cut_before(row)) edges.push_back(row);
  }
  edges.push_back(series.size());
  return edges;
}

/// The best cut of the rows [first, last) within a block of `cut`.
Index refined_cut(const StandardSeries& series, Index first, Index cut, Index last) {
  const Index lowest = std::max(cut - kWidestBlock, first + kShortestSegment);
  const Index highest = std::min(cut + kWidestBlock, last - kShortestSegment);
  std::vector<double> score(highest - lowest + 1);
  SegmentMoments left(series, first, lowest);
  for (Index row = lowest; row <= highest; ++row) {
    score[row - lowest] = series.can_cut_before(row) ? left.fit().log_evidence : -kInfinity;
    left.append({series, row, row + 1});
  }
  SegmentMoments right(series, highest, last);
  for (Index row = highest; row >= lowest; --row) {
    score[row - lowest] += right.fit().log_evidence;
    SegmentMoments longer(series, row - 1, row);
    longer.append(right);
    right = longer;
  }
  return lowest + static_cast<Index>(std::max_element(score.begin(), score.end()) - score.begin());
}

}  // namespace

std::vector<Index> best_partition(const StandardSeries& series) {
  const Index width = std::min(1 + series.size() / kUsualBlocks, kWidestBlock);
  std::vector<Index> edges = choose_edges(series, block_edges(series, width));
  for (std::size_t k = 1; k + 1 < edges.size(); ++k) {
    checkpoint();
    edges[k] = refined_cut(series, edges[k - 1], edges[k], edges[k + 1]);
  }
  // A block with a step inside was cut at both ends, and one of those cuts is now idle.
  return choose_edges(series, edges);
}

}  // namespace locbayes::changes
