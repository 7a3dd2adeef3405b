#include "smooth/curve/edge/sites.hpp"

#include "smooth/curve/tuning.hpp"
#include "support/simd.hpp"

namespace locbayes::curve {
namespace {

struct Closest {
  std::size_t point;
  double rate;
};

LOCBAYES_VECTORISED Closest closest(const LimitSide& side, double scale, const double* pilot,
                                    const double* rate, std::size_t first, std::size_t last) {
  const double* y = side.y.data();
  const double* half_width = side.half_width.empty() ? rate : side.half_width.data();
  const double sign = side.sign;
  const double reach =
      side.half_width.empty() ? 0 : scale;  // a common half-width does not change the order
  const auto room = [&](std::size_t i) { return sign * (pilot[i] - y[i]) + reach * half_width[i]; };
  constexpr std::size_t kBlock = 64;
  double least = kInfinity;
  double total = 0;
  std::size_t best = first;
  for (std::size_t block = first; block < last; block += kBlock) {
    const std::size_t end = simd::min(block + kBlock, last);
    double here = kInfinity;
#pragma omp simd reduction(min : here) reduction(+ : total)
    for (std::size_t i = block; i < end; ++i) {
      here = simd::min(here, room(i));
      total += rate[i];
    }
    if (here < least) best = block;
    least = simd::min(least, here);
  }
  const std::size_t end = simd::min(best + kBlock, last);
  for (std::size_t i = best + 1; i < end; ++i) best = room(i) < room(best) ? i : best;
  return {best, total};
}

}  // namespace

EdgeSites::EdgeSites(const DistinctRows& series, const EdgeLimits& limits, Values pilot,
                     const CellRange& stretch)
    : sides(limits.sides.size()), start{0} {
  constexpr double kPerCell = 5;
  const auto cuts = stretch.cuts;
  const Values x = series.x;
  std::size_t last_edge = 0;
  for (std::size_t cell = 0; cell + 1 < cuts.size(); ++cell) {
    const std::size_t size = cuts[cell + 1] - cuts[cell];
    const std::size_t runs = stretch.parts(cell, kPerCell);
    run_length.push_back(stretch.size(cell) / runs);
    rate.push_back(0);
    const double extent = stretch.widest_run(x, cell, run_length.back());
    const double gap = stretch.least_gap(x, cell);
    const auto is_edge = [&](std::size_t cut) {
      return cut == x.size() || x[cut] - x[cut - 1] > gap;
    };
    for (std::size_t first = cuts[cell], last = 0, run = 1; first < cuts[cell + 1]; first = last) {
      const std::size_t due = cuts[cell] + size * run / runs;
      const std::size_t longest = tuning::kShortensEndRuns ? 1 + 2 * (first - last_edge) : size;
      last = end_of_run(x, first, std::min(due, first + longest), extent);
      if (tuning::kShortensEndRuns && is_edge(last)) last -= (last - first + 1) / 3;
      if (is_edge(last)) last_edge = last;
      if (last == due) ++run;
      for (const LimitSide& side : limits.sides) {
        const auto [i, run_rate] =
            closest(side, limits.scale, pilot.data(), limits.rate.data(), first, last);
        const double half_width = side.half_width_at(i);
        const double bound = side.y[i] - side.sign * half_width * limits.scale;
        all.push_back({x[i], side.sign, bound, half_width, pilot[i], run_rate,
                       side.sign * (pilot[i] - bound)});
        rate.back() += run_rate / limits.sides.size();
      }
    }
    start.push_back(all.size());
  }
}

// Runs shorten toward the tile's ends, and span no gap.
Span<const ActiveSite> EdgeSites::pick(std::size_t first, std::size_t last, double runs,
                                       ActiveSite* out) const {
  constexpr double kTaper = 2.0173;
  const Site* site = &all[start[first]];
  const Site* const end = site + count(first, last);
  double left = rate_between(first, last);
  const double most = 1.0173 * left / runs;
  const double widest = kTaper * (end[-1].x - site->x) / runs;
  ActiveSite* next = out;
  for (double passed = 0; site < end; next += sides) {
    const Site* const opening = site;
    const double tapered = std::min(kTaper * passed, left * (kTaper / (1 + kTaper)));
    const double allowed = tuning::kTapersSites ? std::min(most, tapered) : most;
    double held = site->rate;
    for (site += sides;
         site < end && held + site->rate / 2 <= allowed && site->x - opening->x <= widest;
         site += sides) {
      held += site->rate;
    }
    for (std::size_t side = 0; side < sides; ++side) {
      const Site* tightest = opening + side;
      for (const Site* other = opening + sides; other < site; other += sides) {
        tightest = other[side].room < tightest->room ? other + side : tightest;
      }
      next[side] = {tightest, held};
    }
    passed += held;
    left -= held;
  }
  return {out, static_cast<std::size_t>(next - out)};
}

}  // namespace locbayes::curve
