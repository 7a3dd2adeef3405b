#include "data/neighbourhood.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/simd.hpp"

namespace locbayes {
namespace {

// The number of x at or below `target`, given that it is at least `known`.
LOCBAYES_INLINE Index rank(Values x, double target, Index known = 0) {
  return static_cast<Index>(std::upper_bound(x.begin() + known, x.end(), target) - x.begin());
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

// ranks[i] = the number of x at or below centres[i] + offset.
LOCBAYES_VECTORISED void rank_all(Values x, Values centres, double offset, Index* ranks) {
  const auto size = static_cast<Index>(x.size());
  const auto reaching = [&](double value) {
    return static_cast<Index>(std::partition_point(centres.begin(), centres.end(),
                                                   [&](double c) { return c + offset < value; }) -
                              centres.begin());
  };
  Index i = reaching(x.front());
  const Index end = reaching(x.back());
  std::fill(ranks, ranks + i, 0);
  std::fill(ranks + end, ranks + centres.size(), size);
  if (i == end) return;
  Index known = rank(x, centres[i] + offset);
  if (rank_evenly(x, &centres[i], end - i, offset, known, ranks + i)) return;

  // A merge waits on each comparison. Comparing a group of centres with every x ahead does not.
  constexpr Index kGroup = 8;
  constexpr Index kAhead = 16;
  constexpr Index kFarAhead = 4 * kAhead;
  while (i < end) {
    const bool near = i + kGroup <= end && known + kFarAhead <= size &&
                      centres[i + kGroup - 1] + offset < x[known + kFarAhead - 1];
    if (!near) {
      ranks[i] = known = rank(x, centres[i] + offset, known);
      ++i;
      continue;
    }
    double targets[kGroup];
    std::int64_t passed[kGroup];
#pragma omp simd
    for (Index k = 0; k < kGroup; ++k) {
      targets[k] = centres[i + k] + offset;
      passed[k] = known;
    }
    const double* ahead = x.data() + known;
    do {
#pragma omp simd
      for (Index k = 0; k < kGroup; ++k) {
        std::int64_t sum = passed[k];
#pragma GCC unroll 16
        for (Index j = 0; j < kAhead; ++j) sum += ahead[j] <= targets[k] ? 1 : 0;
        passed[k] = sum;
      }
      ahead += kAhead;
    } while (ahead[-1] <= targets[kGroup - 1]);
#pragma omp simd
    for (Index k = 0; k < kGroup; ++k) ranks[i + k] = static_cast<Index>(passed[k]);
    known = static_cast<Index>(passed[kGroup - 1]);
    i += kGroup;
  }
}

}  // namespace

double x_rounding(const Sample& sample) {
  return 2 * std::numeric_limits<double>::epsilon() * std::max(-sample.x.front(), sample.x.back());
}

Neighbourhood find_neighbourhood(const Sample& sample, double centre, double width) {
  const double reach = width / 2 + x_rounding(sample);
  return {centre, width, rank(sample.x, centre - reach), rank(sample.x, centre + reach)};
}

void find_neighbourhoods(const Sample& sample, Values centres, double width, Neighbourhoods& found) {
  const double reach = width / 2 + x_rounding(sample);
  found.centres = centres;
  found.width = width;
  found.first.resize(centres.size());
  found.last.resize(centres.size());
  rank_all(sample.x, centres, -reach, found.first.data());
  rank_all(sample.x, centres, reach, found.last.data());
}

}  // namespace locbayes
