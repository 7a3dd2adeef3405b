#include "fit/auto/rounding.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "fit/auto/residuals.hpp"
#include "support/simd.hpp"

namespace locbayes::recognise {
namespace {

// A staircase is a rounded curve, and not a set of jumps, if it mostly climbs one level at a time.
struct Climb {
  double changes = 0;
  double single_steps = 0;
  double lowest = 0;
  double highest = 0;
  double level = 0;

  void add(double steps) {
    if (steps == 0) return;
    changes += 1;
    single_steps += std::abs(steps) < 1.5 ? 1 : 0;
    level += steps;
    lowest = std::min(lowest, level);
    highest = std::max(highest, level);
  }
  bool is_rounded_curve() const {
    return changes >= 4 && highest - lowest > 1.5 && 3 * single_steps >= 2 * changes;
  }
};

}  // namespace

Coarseness find_coarseness(const Series& series) {
  const Values y = series.y;
  double pairs = 0;
  double changes = 0;
  in_runs(y.size(), [&](std::size_t first, std::size_t last) {
    pairs += last - first - 1;
    for (std::size_t i = first + 1; i < last; ++i) changes += y[i] != y[i - 1] ? 1 : 0;
  });
  if (pairs < 8 || changes > 0.6 * pairs) return {};

  std::vector<double> rises;
  double flickers = 0;
  double step = kInfinity;
  for (std::size_t i = 1; i < y.size(); ++i) {
    if (y[i] == y[i - 1]) continue;
    rises.push_back(y[i] - y[i - 1]);
    step = std::min(step, std::abs(rises.back()));
    flickers +=
        y[std::min(i + 1, y.size() - 1)] == y[i - 1] || y[std::min(i + 2, y.size() - 1)] == y[i - 1]
            ? 1
            : 0;
  }
  Coarseness coarse{rises.size() / (y.size() - 1.0), flickers >= 3};
  // Rounding makes a reading flicker by one step. Counts also flicker by two.
  double double_flickers = 0;
  for (std::size_t i = 1; i + 1 < y.size(); ++i) {
    double_flickers +=
        y[i + 1] == y[i - 1] && std::rint(std::abs(y[i] - y[i - 1]) / step) == 2 ? 1 : 0;
  }
  coarse.may_be_rounded = double_flickers < 2 + 0.03 * flickers;
  Climb climb;
  for (const double rise : rises) {
    const double steps = std::rint(rise / step);
    if (std::abs(rise / step - steps) > 0.01 * std::min(std::abs(steps), 10.0)) return coarse;
    climb.add(steps);
  }
  // Two spikes of one height are hardly outliers.
  coarse.flickers = flickers >= (climb.single_steps == climb.changes ? 2 : 3);
  if (coarse.flickers || climb.is_rounded_curve()) coarse.step = step;
  return coarse;
}

std::vector<double> plateau_inflation(const Coarseness& coarse, const Series& series, Values f) {
  constexpr double kReadingsPerPlateau = 5;
  // With the noise's variance u in steps², the saw-tooth that rounding leaves in the mean has about
  // the variance e^(-14u - 55u²) / 12.
  const double u = coarse.changing / 2;
  const double saw = std::exp(-u * (14 + 55 * u)) / 12;
  const double share = saw / std::max(u + saw, 1.0 / 12);

  constexpr std::size_t kShortestPlateau = 5;
  std::optional<double> last_level;
  std::vector<double> inflation(f.size());
  Climb climb;
  double level = std::rint((f[0] - series.y[0]) / coarse.step);
  for (std::size_t first = 0, i = 1; i <= f.size(); ++i) {
    const double offset = i < f.size() ? (f[i] - series.y[0]) / coarse.step - level : 0;
    if (i < f.size() && std::abs(offset) < 0.75) continue;
    std::fill_n(&inflation[first], i - first, 1 + share * (i - first) / kReadingsPerPlateau);
    // A fit's brief excursions are no levels.
    if (i - first >= kShortestPlateau) {
      if (last_level) climb.add(level - *last_level);
      last_level = level;
    }
    level += std::rint(offset);
    first = i;
  }
  return climb.is_rounded_curve() ? inflation : std::vector<double>();
}

// In steps. Each border is a yes-or-no question, whose answer is logistic in f. A weak pull to the
// level holds f where no border is near.
StandIn undo_rounding(const Coarseness& coarse, double y, double f, double variance,
                      double plateau) {
  constexpr double kMostGain = 6;
  const double step = coarse.step;
  const double blur = std::sqrt(std::pow(coarse.dither(), 2) + variance / (step * step)) / 1.7;
  const double offset = (y - f) / step;
  double precision = 2 / plateau;
  double pull = precision * offset;
  const double below = std::floor(-offset - 0.5) + 0.5;  // the border under f, seen from y
  for (const double border : {below, below + 1}) {
    const double above = 1 / (1 + simd::exp((border + offset) / blur));
    const double score = ((border < 0 ? 1 : 0) - above) / blur;
    pull += score;
    precision += std::max(above * (1 - above) / (blur * blur), score * score / kMostGain);
  }
  // A reading two levels off belongs to the other side of a jump.
  if (std::abs(offset) > 1.5) return {y, 4 / (step * step)};
  return {f + step * pull / precision, precision / (step * step)};
}

}  // namespace locbayes::recognise
