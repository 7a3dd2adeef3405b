// In u = side · θ, a quantile is the least u with at most `tail` beyond it. Newton's method finds
// it on the log of the tail, which is nearer to a line than the tail is. It cannot cope with the
// cliff at an atom, so the search first looks at those.
#include "shrink/mixture_quantile.hpp"

#include <cmath>

#include "support/simd.hpp"

namespace locbayes::shrinkage {
namespace {

struct Search {
  double tail, side;
  Lanes mean, variance;  // of u
  Lanes low, high, place;
  Lanes last_step, step_before;
  Lanes open;  // 1, or 0 once `place` is the answer
};

// In each lane, one atom's share, and its mean and variance in u.
struct Atom {
  Lanes share, mean, variance;
};

// The z with Φ(-z) = p, to 5e-4: formula 26.2.23 of Abramowitz and Stegun.
LOCBAYES_INLINE double rough_score(double p) {
  const double t = std::sqrt(-2 * simd::log(simd::max(simd::min(p, 1 - p), 1e-20)));
  const double z = t - (2.515517 + t * (0.802853 + t * 0.010328)) /
                           (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
  return p < 0.5 ? z : -z;
}

LOCBAYES_VECTORISED void begin_search(Search& search, const Lanes& mean, const Lanes& variance,
                                      double score) {
  // Cantelli's inequality bounds the quantile.
  const double reach = 1 / std::sqrt(search.tail);
#pragma omp simd
  for (std::size_t i = 0; i < kLanes; ++i) {
    const double middle = search.side * mean[i], sd = std::sqrt(variance[i]);
    search.mean[i] = middle;
    search.variance[i] = variance[i];
    search.low[i] = middle - 1.01 * sd;
    search.high[i] = middle + reach * sd;
    search.place[i] = middle + score * sd;
    search.last_step[i] = search.step_before[i] = kInfinity;
    search.open[i] = 1;
  }
}

// The blurred atom at which the atoms alone would pass the tail, or else the heaviest.
LOCBAYES_VECTORISED Atom likeliest_atom(const MixturePosterior& posterior, const Search& search) {
  const std::size_t count = posterior.normals.size();
  const double tail = search.tail, side = search.side;
  Atom atom{{}, search.mean, search.variance};
  Lanes passed{};
  for (std::size_t k = 0; k < count; ++k) {
    const NormalPart& normal = posterior.normals[side > 0 ? count - 1 - k : k];
    if (!normal.atom || !normal.matters) continue;
#pragma omp simd
    for (std::size_t i = 0; i < kLanes; ++i) {
      const double share = normal.share[i], before = passed[i];
      const bool better = (share > atom.share[i]) | (before + share > tail);
      const bool take = better & (before <= tail);
      atom.share[i] = take ? share : atom.share[i];
      atom.mean[i] = take ? side * normal.mean[i] : atom.mean[i];
      atom.variance[i] = take ? normal.variance[i] : atom.variance[i];
      passed[i] += share;
    }
  }
  return atom;
}

// Given the mass beyond an atom's mean, starts within the atom, or else from a normal law with the
// moments of the other parts.
LOCBAYES_VECTORISED void start_from_atom(Search& search, const Atom& atom, const Lanes& mass) {
  const double tail = search.tail;
#pragma omp simd
  for (std::size_t i = 0; i < kLanes; ++i) {
    const double share = atom.share[i], at = atom.mean[i], own = atom.variance[i];
    const double left = tail - (own > 0 ? mass[i] - share / 2 : mass[i]);
    const bool within = (left >= 0) & (left <= share);
    const double gap = at - search.mean[i], per_rest = 1 / (1 - share);
    const double rest_mean = search.mean[i] - share * gap * per_rest;
    const double rest_variance =
        (search.variance[i] - share * (own + gap * gap * per_rest)) * per_rest;
    const double rest_tail = (left < 0 ? tail : tail - share) * per_rest;
    const double sd = std::sqrt(simd::max(within ? own : rest_variance, 0.0));
    const double score = rough_score(within ? left / share : rest_tail);
    const double start = (within ? at : rest_mean) + sd * score;

    const bool use = (search.open[i] > 0) & (share > 0);
    const bool on_atom = within & (own == 0);
    const bool found = use & on_atom;
    const double cut = simd::clamp(at, search.low[i], search.high[i]);
    search.low[i] = (use & (mass[i] > tail)) ? cut : search.low[i];
    search.high[i] = (use & (mass[i] <= tail)) ? cut : search.high[i];
    const double inside = simd::clamp(start, search.low[i], search.high[i]);
    search.place[i] = found ? at : use ? inside : search.place[i];
    search.open[i] = found ? 0.0 : search.open[i];
  }
}

// One step of find_root in each lane. Returns whether any is still open.
LOCBAYES_VECTORISED bool advance(Search& search, const TailMass& beyond) {
  constexpr double kTolerance = 1e-5;
  const double log_tail = simd::log(search.tail);
  double open = 0;
#pragma omp simd reduction(+ : open)
  for (std::size_t i = 0; i < kLanes; ++i) {
    const double place = search.place[i], mass = simd::max(beyond.mass[i], 1e-300);
    const double shortfall = log_tail - simd::log(mass);
    const double low = shortfall < 0 ? place : search.low[i];
    const double high = shortfall < 0 ? search.high[i] : place;
    const double newton = place - shortfall * mass / beyond.density[i];
    const bool inside = (newton >= low) & (newton <= high);
    const bool close = std::abs(shortfall) <= kTolerance;
    const bool slow = std::abs(newton - place) > search.step_before[i] / 2;
    const double fallback = close ? place : low / 2 + high / 2;
    const bool brisk = close | !slow;
    const double next = (inside & brisk) ? newton : fallback;
    search.low[i] = low;
    search.high[i] = high;
    search.step_before[i] = search.last_step[i];
    search.last_step[i] = std::abs(next - place);
    search.place[i] = search.open[i] > 0 ? next : place;
    search.open[i] = (close | (next == place)) ? 0.0 : search.open[i];
    open += search.open[i];
  }
  return open > 0;
}

Lanes quantile(const MixturePosterior& posterior, Search& search) {
  constexpr int kMostSteps = 2000;
  const auto look_at = [&](const Atom& atom) {
    start_from_atom(search, atom, posterior.tail(atom.mean, search.side).mass);
  };
  bool blurred = false;
  for (const NormalPart& normal : posterior.normals) {
    if (!normal.atom || !normal.matters) continue;
    blurred = blurred || normal.prior_sd > 0;
    if (normal.prior_sd > 0 || normal.node > 0) continue;
    Atom atom{normal.share, normal.mean, normal.variance};
    for (double& mean : atom.mean.values) mean *= search.side;
    look_at(atom);
  }
  if (blurred) look_at(likeliest_atom(posterior, search));
  for (int step = 0; step < kMostSteps; ++step) {
    if (!advance(search, posterior.tail(search.place, search.side))) break;
  }
  for (double& place : search.place.values) place *= search.side;
  return search.place;
}

}  // namespace

Ends equal_tails(const MixturePosterior& posterior, double tail, double score) {
  const Lanes mean = posterior.moments({}).first;
  const Lanes variance = posterior.moments(mean).second;
  const auto end = [&](double side) {
    Search search;
    search.tail = tail, search.side = side;
    begin_search(search, mean, variance, score);
    return quantile(posterior, search);
  };
  return {end(-1), end(1)};
}

}  // namespace locbayes::shrinkage
