#include "data/neighbourhood.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/simd.hpp"

namespace locbayes {
namespace {

// The number of x at or below `target`, given that it is at least `known`.
LOCBAYES_INLINE Index rank(Values x, double target, Index known = 0) {
  // Bisection without branches, which would be mispredicted half the time.
  for (auto length = static_cast<Index>(x.size()) - known; length > 0; length /= 2) {
    known += x[known + length / 2] <= target ? length - length / 2 : 0;
  }
  return known;
}

// The same, where the rank is likely to be close to `known`.
LOCBAYES_INLINE Index rank_near(Values x, double target, Index known) {
  std::size_t end = known + 4;
  while (end < x.size() && x[end] <= target) end += 3 * (end - known);
  return rank(x.subspan(0, std::min(end, x.size())), target, known);
}

// On an even grid the ranks rise by one from centre to centre. Tries that, and tells if it holds.
LOCBAYES_INLINE bool rank_evenly(Values x, const double* centres, Index count, double offset,
                                 Index start, Index* ranks) {
  if (start + count > static_cast<Index>(x.size())) return false;
  const double* above = x.data() + start;
  const auto fits = [&](Index i) {
    return (above[i - 1] <= centres[i] + offset) & (centres[i] + offset < above[i]);
  };
  if (!fits(count - 1)) return false;
  std::int64_t hits = 0;
#pragma omp simd reduction(+ : hits)
  for (Index i = 0; i < count; ++i) {
    hits += fits(i) ? 1 : 0;
    ranks[i] = start + i;
  }
  return hits == count;
}

// A run of centres whose ranks are still wanted. `known` is at most the rank of the next.
struct Stream {
  Index begin, next, end, known;
};

// A merge waits on each comparison. Comparing a group of centres with every x ahead does not.
LOCBAYES_INLINE void advance(Values x, const double* centres, double offset, Stream& stream,
                             Index* ranks) {
  constexpr Index kGroup = 8;
  constexpr Index kAhead = 16;
  constexpr Index kFarAhead = 4 * kAhead;
  if (stream.next >= stream.end) return;
  // The last group overlaps the one before, whose ranks are then known.
  const Index i = std::min(stream.next, stream.end - kGroup);
  const Index known = i >= stream.begin && i < stream.next ? ranks[i] : stream.known;
  if (i < stream.begin || known + kFarAhead > static_cast<Index>(x.size()) ||
      centres[i + kGroup - 1] + offset >= x[known + kFarAhead - 1]) {
    const double target = centres[stream.next] + offset;
    ranks[stream.next++] = stream.known = rank_near(x, target, stream.known);
    return;
  }
  stream.known = known;
  std::int64_t passed[kGroup] = {};
  const double* ahead = x.data() + stream.known;
  do {
#pragma omp simd
    for (Index k = 0; k < kGroup; ++k) {
      const double target = centres[i + k] + offset;
      // Rounding never changes the sign of a difference.
      std::uint64_t beyond = 0;
#pragma GCC unroll 16
      for (Index j = 0; j < kAhead; ++j)
        beyond += simd::bit_cast<std::uint64_t>(target - ahead[j]) >> 63;
      passed[k] += kAhead - static_cast<std::int64_t>(beyond);
    }
    ahead += kAhead;
  } while (ahead[-1] <= centres[i + kGroup - 1] + offset);
#pragma omp simd
  for (Index k = 0; k < kGroup; ++k) ranks[i + k] = stream.known + static_cast<Index>(passed[k]);
  stream.known += static_cast<Index>(passed[kGroup - 1]);
  stream.next = i + kGroup;
}

// ranks[i] = the number of x at or below centres[i] + offset.
LOCBAYES_VECTORISED void rank_all(Values x, Values centres, double offset, Index* ranks) {
  const auto reaching = [&](double value) {
    if (centres.front() + offset >= value) return Index{0};
    if (centres.back() + offset < value) return static_cast<Index>(centres.size());
    return static_cast<Index>(std::partition_point(centres.begin(), centres.end(),
                                                   [&](double c) { return c + offset < value; }) -
                              centres.begin());
  };
  const Index begin = reaching(x.front());
  const Index end = reaching(x.back());
  std::fill(ranks, ranks + begin, 0);
  std::fill(ranks + end, ranks + centres.size(), static_cast<Index>(x.size()));
  if (begin == end) return;
  const Index known = rank(x, centres[begin] + offset);
  if (rank_evenly(x, &centres[begin], end - begin, offset, known, ranks + begin)) return;

  // Two streams take turns, so that one works while the other waits for its last result.
  const Index middle = begin + (end - begin) / 16 * 8;
  Stream left{begin, begin, middle, known};
  Stream right{middle, middle, end, rank_near(x, centres[middle] + offset, known)};
  while (left.next < left.end || right.next < right.end) {
    advance(x, centres.data(), offset, left, ranks);
    advance(x, centres.data(), offset, right, ranks);
  }
}

}  // namespace

double x_rounding(const Sample& sample, int axis) {
  return 2 * std::numeric_limits<double>::epsilon() *
         std::max(-sample.lowest(axis), sample.highest(axis));
}

Neighbourhood find_neighbourhood(const Sample& sample, double centre, double width) {
  const double reach = width / 2 + x_rounding(sample);
  return {centre, width, rank(sample.x, centre - reach), rank(sample.x, centre + reach)};
}

Neighbourhood halve(const Sample& sample, const Neighbourhood& window) {
  const double reach = window.width / 4 + x_rounding(sample);
  const Values x(sample.x.data(), window.last);
  return {window.centre, window.width / 2, rank(x, window.centre - reach, window.first),
          rank(x, window.centre + reach, window.first)};
}

void find_neighbourhoods(const Sample& sample, Values centres, double width,
                         Neighbourhoods& found) {
  const double reach = width / 2 + x_rounding(sample);
  found.centres = centres;
  found.width = width;
  found.first.resize(centres.size());
  found.last.resize(centres.size());
  rank_all(sample.x, centres, -reach, found.first.data());
  rank_all(sample.x, centres, reach, found.last.data());
}

}  // namespace locbayes
