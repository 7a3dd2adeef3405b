// The nonparametric maximum-likelihood prior: atoms on a grid that is finest where the data are.
#include <algorithm>
#include <cmath>
#include <iterator>
#include <queue>

#include "shrink/families.hpp"
#include "support/simd.hpp"

namespace locbayes::shrinkage {
namespace {

// A stretch of the line that gets one atom. A point counts if it lies within its se of the stretch.
struct AtomInterval {
  double low, high;
  double loss;        // the log-likelihood that one atom may lose, up to a factor
  double precision;   // Σ count / variance
  double rows;        // Σ count
  double unresolved;  // the rows whose se is less than the stretch is long
  double blur;        // the largest among the points

  bool operator<(const AtomInterval& other) const { return loss < other.loss; }
};

// Cuts [low, high] down to the hull of the points that count, outside which no atom can lie.
LOCBAYES_VECTORISED AtomInterval measure(const WeightedPoints& sample, const double* se, double low,
                                         double high) {
  const double* x = sample.x.data();
  const double* count = sample.count.data();
  const double* blurs = sample.blur.data();
  const double length = high - low;
  double first = kInfinity, last = -kInfinity, loss = 0, precision = 0, rows = 0, unresolved = 0,
         blur = 0;
#pragma omp simd reduction(min : first) reduction(max : last, blur) \
    reduction(+ : loss, precision, rows, unresolved)
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const bool near = (x[i] + se[i] >= low) & (x[i] - se[i] <= high);
    const double weight = near ? count[i] : 0.0;
    const double per_variance = 1 / (se[i] * se[i]);
    const double coarseness = simd::min(length * length * per_variance, 1.0);
    first = simd::min(first, near ? x[i] : kInfinity);
    last = simd::max(last, near ? x[i] : -kInfinity);
    // An atom split over two neighbours gains variance, at a cost in the fourth power of their gap.
    loss += weight * coarseness * coarseness;
    precision += weight * per_variance;
    rows += weight;
    blur = simd::max(blur, near ? blurs[i] : 0.0);
    unresolved += coarseness == 1 ? weight : 0.0;
  }
  // The likelihood of a small count is too lopsided for that rule.
  if (is_count(sample.law)) first = low, last = high;
  return {simd::max(low, first), simd::min(high, last), loss, precision, rows, unresolved, blur};
}

// Halves the stretch with the most to lose, until none has much or the grid is full.
std::vector<AtomInterval> cover(const WeightedPoints& sample) {
  constexpr std::size_t kMostAtoms = 400;
  // A few rows lose in the square of the gap, so it must also be under about 0.4 of their se.
  constexpr double kTolerablePerRow = 0.025;
  const double tolerable = std::clamp(1e-4 * sample.rows, 0.1, 10.0);
  std::vector<double> se;
  se.reserve(sample.size());
  for (const double variance : sample.variance) se.push_back(std::sqrt(variance));
  std::vector<AtomInterval> done;
  std::priority_queue<AtomInterval> open;
  const auto add = [&](double low, double high) {
    AtomInterval stretch = measure(sample, se.data(), low, high);
    if (stretch.low > stretch.high) return;
    if (stretch.high - stretch.low < high - low) {
      stretch = measure(sample, se.data(), stretch.low, stretch.high);
    }
    open.push(stretch);
  };
  add(sample.x.front(), sample.x.back());
  while (!open.empty()) {
    const AtomInterval stretch = open.top();
    open.pop();
    const double middle = (stretch.low + stretch.high) / 2;
    const bool full = done.size() + open.size() + 1 >= kMostAtoms;
    const bool fine = stretch.loss <= std::min(tolerable, kTolerablePerRow * stretch.rows);
    if (full || fine || middle == stretch.low || middle == stretch.high) {
      done.push_back(stretch);
    } else {
      add(stretch.low, middle);
      add(middle, stretch.high);
    }
  }
  std::sort(done.begin(), done.end(), [](const AtomInterval& a, const AtomInterval& b) {
    return a.low + a.high < b.low + b.high;
  });
  return done;
}

// Every component costs time on every row. So neighbours that the rows can hardly tell apart become
// one normal law, with their moments. An exact atom stays. `grid` runs away from 0.
PriorMixture merge_neighbours(const PriorMixture& grid, double resolution) {
  constexpr double kWidestInErrors = 1.2;
  const double widest = kWidestInErrors * resolution;
  PriorMixture kept;
  for (auto part = grid.begin(); part != grid.end();) {
    const PriorComponent first = *part;
    const auto last = std::find_if(part + 1, grid.end(), [&](const PriorComponent& next) {
      const double narrower = std::min(first.sd, next.sd);
      return narrower == 0 || std::abs(next.mean - first.mean) > std::max(widest, narrower);
    });
    kept.push_back(merged({&*part, static_cast<std::size_t>(last - part)}));
    kept.back().blurred_atom = first.blurred_atom;
    part = last;
  }
  return kept;
}

}  // namespace

FamilyFit fit_npmle(const WeightedPoints& sample, Centring centring) {
  constexpr double kPseudoRowsPerError = 0.5;
  // The rows near an atom place it to 1/√precision, but it is they who chose it, and a lone row
  // must keep nearly its whole se.
  constexpr double kBlurInErrors = 3;
  PriorMixture grid;
  std::vector<double> blurs;
  for (const AtomInterval& stretch : cover(sample)) {
    const double length = stretch.high - stretch.low;
    const bool empty = stretch.rows == 0;
    const double errors = empty ? 0 : length * std::sqrt(stretch.precision / stretch.rows);
    // Where the grid is too coarse for its rows, an atom would drag them; a bump leaves them be.
    const double sd = std::max(empty || stretch.unresolved > 0 ? length / 2 : 0, 2 * stretch.blur);
    grid.push_back({kPseudoRowsPerError * std::clamp(errors, 0.05, 1.0),
                    (stretch.low + stretch.high) / 2, sd});
    double blur = empty ? 0 : kBlurInErrors / std::sqrt(stretch.precision);
    // A beta or gamma law that is wider than this piles up at 0.
    if (is_count(sample.law)) blur = std::min(blur, 1.0);
    blurs.push_back(std::hypot(std::max(length / 2, sd), blur));
  }
  if (!centring.estimated) {
    const auto place = std::partition_point(
        grid.begin(), grid.end(), [](const PriorComponent& atom) { return atom.mean < 0; });
    blurs.insert(blurs.begin() + (place - grid.begin()), 0);
    grid.insert(place, {kPseudoRowsPerError, 0, 0});
  }

  FamilyFit fit = fit_weights(sample, grid);
  const double spread = sample.robust_sd();
  for (std::size_t k = 0; k < grid.size(); ++k) {
    // An atom gains the log of the number of places that it was picked from, even on a lone row.
    const double places =
        std::max(spread, std::abs(grid[k].mean)) / std::max(3 * sample.resolution, grid[k].sd);
    fit.parameters +=
        std::min(1.0, fit.best[k].weight * sample.rows) * std::log(std::max(places, 1.0));
    fit.averaged[k].sd = blurs[k];
    fit.averaged[k].blurred_atom = grid[k].sd == 0;
  }
  // Outward on each side, so that mirrored rows get the mirrored prior
  const auto middle =
      std::partition_point(fit.averaged.begin(), fit.averaged.end(),
                           [](const PriorComponent& part) { return part.mean < 0; });
  const PriorMixture below = merge_neighbours(
      {std::make_reverse_iterator(middle), fit.averaged.rend()}, sample.resolution);
  fit.averaged = merge_neighbours({middle, fit.averaged.end()}, sample.resolution);
  fit.averaged.insert(fit.averaged.begin(), below.begin(), below.end());
  return fit;
}

}  // namespace locbayes::shrinkage
