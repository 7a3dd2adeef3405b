// A polynomial is fitted on each side of the cut. The data are then taken for one polynomial
// ramping into the other over |t| < 1, and Gauss-Newton steps on t move the ramp and make it
// steeper. At a cliff the ramp ends up between neighbouring points, and on a slope it stays wide.
#include "smooth/scattered/cliff.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "support/simd.hpp"

namespace locbayes::scattered {
namespace {

constexpr double kReach = 3;         // points farther out in t are settled
constexpr double kSteepening = 1.3;  // forced on the ramp at each step
// The shares of the points that lie on the ramp at the start of each stage
constexpr double kFirstWidth = 0.3;
constexpr double kSecondWidth = 0.15;
constexpr double kLastWidth = 0.05;
constexpr double kHopeless = 40;  // the χ² by which a rival may trail the best and stay in the race

// What a point adds to χ² by lying on the high side and not the low
LOCBAYES_INLINE double crossing(double excess, double gap) { return gap * (gap - 2 * excess); }

struct StripSums {
  double near_cost;  // of the points on the high side within reach
  double far_cost;
  double on_ramp;
  double gap_squares;  // on the ramp
};

LOCBAYES_VECTORISED StripSums sum_strip(const double* t, const double* excess, const double* gap,
                                        std::size_t count) {
  double near_cost = 0;
  double far_cost = 0;
  double on_ramp = 0;
  double gap_squares = 0;
#pragma omp simd reduction(+ : near_cost, far_cost, on_ramp, gap_squares)
  for (std::size_t i = 0; i < count; ++i) {
    const double cost = crossing(excess[i], gap[i]);
    const double inside = simd::step(1 - std::abs(t[i]));
    const double within = simd::step(kReach - std::abs(t[i]));
    near_cost += cost * simd::step(t[i]) * within;
    far_cost += cost * simd::step(t[i]) * (1 - within);
    on_ramp += inside;
    gap_squares += inside * gap[i] * gap[i];
  }
  return {near_cost, far_cost, on_ramp, gap_squares};
}

// Replaces t by the change that each point asks of it. `damping` is the weight of no change.
LOCBAYES_VECTORISED void linearise_ramp(const double* excess, const double* gap, double damping,
                                        std::size_t length, double* t, double* weight) {
#pragma omp simd
  for (std::size_t i = 0; i < length; ++i) {
    const double u = simd::clamp(t[i], -1.0, 1.0);
    const double slope = gap[i] * 0.75 * (1 - u * u);
    weight[i] = slope * slope + damping;
    t[i] = slope * (excess[i] - gap[i] * (0.5 + u * (0.75 - 0.25 * u * u))) / weight[i];
  }
}

LOCBAYES_VECTORISED double mask_side(const double* t, double sign, double margin,
                                     const double* weight, std::size_t length, double* masked) {
  double count = 0;
#pragma omp simd reduction(+ : count)
  for (std::size_t i = 0; i < length; ++i) {
    masked[i] = weight[i] * simd::step(sign * t[i] - margin);
    count += simd::step(masked[i]);
  }
  return count;
}

LOCBAYES_VECTORISED void standardise(const double* y, const double* weight, std::size_t length,
                                     double* low, double* high) {
#pragma omp simd
  for (std::size_t i = 0; i < length; ++i) {
    const double root = std::sqrt(weight[i]);
    high[i] = root * (high[i] - low[i]);
    low[i] = root * (y[i] - low[i]);
  }
}

// The slot along which a straight cut nearly runs, or -1
int dominant_slot(const Cut& cut) {
  if (cut.slot >= 0) return cut.slot;
  const auto smaller = [](double a, double b) { return std::abs(a) < std::abs(b); };
  const double* largest = std::max_element(&cut.c[1], &cut.c[cut.terms], smaller);
  const bool dominant = *largest * *largest > 0.9 * dot(&cut.c[1], &cut.c[1], cut.terms - 1);
  return dominant ? static_cast<int>(largest - &cut.c[1]) : -1;
}

}  // namespace

double penalty_of(const Cut& cliff) { return 6.0 * cliff.terms - 2; }

bool CliffFinder::fit_sides(const Patch& patch, const Cut& cut, double margin, int max_degree) {
  rows_.reshape(kRows, patch.count());
  patch.evaluate(cut, rows_[kT]);
  for (int side = 0; side < 2; ++side) {
    const double count =
        mask_side(rows_[kT], 2 * side - 1, margin, patch.weight(), patch.length(), rows_[kWeight]);
    if (count < 2) return false;
    const TileFit fit(patch, rows_[kWeight], count, {max_degree, response_ != Patch::kOwn});
    sides_[side] = fit.coefficients(fit.best(response_));
  }
  compare_sides(patch);
  return true;
}

void CliffFinder::compare_sides(const Patch& patch) {
  rows_.reshape(kRows, patch.count());
  for (int side = 0; side < 2; ++side) {
    combine(sides_[side].data(), patch.terms(), patch.monomials().size(), patch.length(),
            rows_[side]);
  }
  standardise(patch.response(response_), patch.weight(), patch.length(), rows_[kExcess],
              rows_[kGap]);
}

// Scales t so that about this share of the points lies on the ramp.
void CliffFinder::widen(const Patch& patch, double share, Cut& cut) {
  strip_.reshape(1, patch.count());
  double* t = strip_[0];
  patch.evaluate(cut, t);
  const auto count = static_cast<double>(patch.count());
  const double mean = dot(t, patch.terms()[0], patch.count()) / count;
  const double variance = dot(t, t, patch.count()) / count - mean * mean;
  if (!(variance > 0)) return;
  const double scale = 1 / (share * std::sqrt(3 * variance));
  for (double& c : cut.c) c *= scale;
}

// Moves the points within reach to the strip, whose rows are the terms, t, the excess and the gap.
std::size_t CliffFinder::narrow(ConstRows from, int terms, const double* excess, const double* gap,
                                std::size_t count) {
  const double* t = strip_[terms];
  Index* points = kept_.data();
  std::size_t kept = 0;
  for (std::size_t i = 0; i < count; ++i) {
    points[kept] = static_cast<Index>(i);
    kept += std::abs(t[i]) < kReach ? 1 : 0;
  }
  const std::array others{t, excess, gap};
  for (int k = 0; k < terms + 3; ++k) {
    pick(k < terms ? from[k] : others[k - terms], {points, kept}, strip_[k]);
  }
  return kept;
}

CliffFinder::Trial CliffFinder::sharpen(const Patch& patch, Cut cut) {
  const int terms = cut.terms;
  const int t_row = terms;
  const int excess_row = terms + 1;
  const int gap_row = terms + 2;
  const int weight_row = terms + 3;
  strip_.reshape(terms + 4, patch.count());
  kept_.resize(patch.count() + 1);
  ConstRows from = patch.terms_of(cut);
  const double* excess = rows_[kExcess];
  const double* gap = rows_[kGap];
  std::size_t count = patch.count();
  double* t = strip_[t_row];

  Trial best{cut, kInfinity, false};
  double settled_cost = penalty_of(cut);
  double narrowest = kInfinity;
  int stalls = 0;
  for (int round = 0; round < 24; ++round) {
    combine(cut.c.data(), from, terms, padded(count), t);
    const StripSums sums = sum_strip(t, excess, gap, count);
    const double cost = settled_cost + sums.far_cost + sums.near_cost;
    // Of cuts that divide the points alike, the later is the better centred.
    if (cost < best.cost + 1e-3 + 1e-9 * std::abs(cost)) best = {cut, cost};
    // The ramp cannot be placed by fewer points, or by less of a signal.
    best.sharp = sums.on_ramp < terms + 1 || (round > 0 && sums.gap_squares < 5 * terms);
    stalls = sums.on_ramp > 0.85 * narrowest ? stalls + 1 : 0;
    narrowest = std::min(narrowest, sums.on_ramp);
    best.width = narrowest / patch.count();
    if (best.sharp) break;
    if (stalls == 2) {
      best.sharp = sums.on_ramp < 2 * terms + 0.02 * patch.count();
      break;
    }

    if (round == 0 || 3 * kReach * sums.on_ramp < 2 * count) {
      settled_cost += sums.far_cost;
      count = narrow(from, terms, excess, gap, count);
      from = strip_;
      excess = strip_[excess_row];
      gap = strip_[gap_row];
    }
    const double damping = (2 + 0.1 * sums.gap_squares / sums.on_ramp) * terms / count;
    linearise_ramp(excess, gap, damping, padded(count), t, strip_[weight_row]);
    SmallSystem system;
    system.add(strip_, terms + 1, strip_[weight_row], padded(count));
    const TermValues step = system.solve(terms);
    for (int k = 0; k < terms; ++k) cut.c[k] = (cut.c[k] + step[k]) * kSteepening;
  }
  return best;
}

// Draws the offset from its posterior over the gaps between the nearest points.
void CliffFinder::place(const Patch& patch, double chance, Cut& cut) {
  double* t = rows_[kT];
  patch.evaluate(cut, t);
  std::vector<std::pair<double, double>> near{{-kReach, 0}, {kReach, 0}};
  for (std::size_t i = 0; i < patch.count(); ++i) {
    if (std::abs(t[i]) < kReach)
      near.emplace_back(t[i], crossing(rows_[kExcess][i], rows_[kGap][i]));
  }
  std::sort(near.begin(), near.end());
  std::vector<double> weight(near.size() - 1);
  double cost = 0;
  double least = kInfinity;
  for (std::size_t k = 0; k < weight.size(); ++k) {
    weight[k] = cost -= near[k].second;
    if (near[k + 1].first > near[k].first) least = std::min(least, cost);
  }
  double total = 0;
  for (std::size_t k = 0; k < weight.size(); ++k) {
    const double width = near[k + 1].first - near[k].first;
    weight[k] = total += width * simd::exp(std::min(least - weight[k], 0.0) / 2);
  }
  const auto k = std::lower_bound(weight.begin(), weight.end(), chance * total) - weight.begin();
  cut.c[0] -= (near[k].first + near[k + 1].first) / 2;
}

std::optional<Cut> CliffFinder::find(const Patch& patch, Patch::Response response,
                                     const Proposal& proposal, int max_degree, double chance) {
  response_ = response;
  const Monomials& monomials = patch.monomials();
  // A plain cliff is first found on some of the points.
  const auto step = static_cast<std::size_t>(std::min(patch.count() / 200.0, proposal.gain / 100));
  if (step > 1) thinned_.thin(patch, step);
  const Patch& some = step > 1 ? thinned_ : patch;

  // The rivals are a cut along one slot, any line and a conic.
  std::vector<Trial> trials;
  const int slot = dominant_slot(proposal.cut);
  Cut cut = proposal.cut;
  widen(some, kFirstWidth, cut);
  if (slot >= 0) trials.push_back({{slot, 2, {cut.c[0], cut.c[cut.slot < 0 ? 1 + slot : 1]}}});
  if (slot < monomials.linear()) {
    Cut line = cut;
    if (cut.slot >= 0) {
      line = {-1, monomials.up_to(1), {cut.c[0]}};
      line.c[1 + slot] = cut.c[1];
    }
    trials.push_back({line});
    line.terms = monomials.up_to(2);
    if (some.count() >= 12.0 * line.terms) trials.push_back({line});
  }

  const auto cheaper = [](const Trial& a, const Trial& b) { return a.cost < b.cost; };
  const auto improve = [&](const Patch& points, double share) {
    for (Trial& trial : trials) {
      if (share > 0) widen(some, share, trial.cut);
      trial = sharpen(points, trial.cut);
    }
    std::iter_swap(trials.begin(), std::min_element(trials.begin(), trials.end(), cheaper));
    cut = trials.front().cut;
    const double hopeless = trials.front().cost + kHopeless;
    const auto is_beaten = [&](const Trial& trial) { return trial.cost > hopeless; };
    trials.erase(std::remove_if(trials.begin(), trials.end(), is_beaten), trials.end());
  };
  // Stiff sides, fitted away from the proposal, cannot bend to make up for its error.
  if (!fit_sides(some, cut, 0.5, std::min(max_degree, 1))) return {};
  improve(some, 0);
  if (trials.front().width > kSecondWidth) return {};
  if (!fit_sides(some, cut, 0, max_degree)) return {};
  improve(some, kSecondWidth);
  if (!trials.front().sharp) return {};
  if (step > 1) {
    compare_sides(patch);
    improve(patch, kLastWidth);
    if (!trials.front().sharp) return {};
  }
  place(patch, chance, cut);
  return cut;
}

}  // namespace locbayes::scattered
