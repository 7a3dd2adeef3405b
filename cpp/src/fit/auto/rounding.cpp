#include "fit/auto/rounding.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "fit/auto/describe.hpp"
#include "fit/named.hpp"
#include "fit/rescaled_function.hpp"
#include "noise/spikes.hpp"

namespace locbayes::automatic {
namespace {

// Noise makes the readings flicker between two levels. Sorted from each peak to the next trough,
// they change where as many lie on the wrong side before as after. A turn takes a step back by
// two levels, or a long one.
std::vector<double> without_flicker(Values y, const std::vector<EqualRun>& runs, double step) {
  double squares = 0;
  for (const EqualRun& run : runs) squares += std::pow(run.length, 2);
  const double usual = squares / y.size();
  std::vector<double> sorted(y.begin(), y.end());
  double sign = 1;
  std::size_t start = 0;
  const auto sort_to = [&](std::size_t end) {
    std::sort(sorted.data() + std::exchange(start, end), sorted.data() + end,
              [sign](double a, double b) { return sign * a < sign * b; });
  };
  EqualRun peak = runs[0];  // from its first reading to its last
  for (const EqualRun& run : runs) {
    const double rise = sign * (run.value - peak.value);
    if (rise == 0) peak.length = run.first + run.length - peak.first;
    const bool turns = rise < -1.5 * step || (rise < 0 && run.length > usual);
    if (turns) {
      sort_to(peak.first + peak.length / 2);
      sign = -sign;
    }
    if (turns || rise > 0) peak = run;
  }
  sort_to(y.size());
  return sorted;
}

struct RoundingScore {
  double score;
  double precision;
};

// In steps, with `offset` = y - f. Each border beside f is a yes-or-no question, whose answer is
// logistic in f. A weak pull to the level holds f where no border is near.
RoundingScore score_borders(double offset, double sd, double pull) {
  constexpr double kMostOffer = 6;  // of one reading to a window, lest it make a spike
  if (std::abs(offset) > 1.5) return {4 * offset, 4};  // the other side of a jump
  const double scale = sd / 1.7;
  RoundingScore sum{pull * offset, pull};
  const double below = std::floor(-offset - 0.5) + 0.5;  // the border under f, seen from y
  for (const double border : {below, below + 1}) {
    const double above = 1 / (1 + simd::exp((border + offset) / scale));
    const double score = ((border < 0 ? 1 : 0) - above) / scale;
    sum.score += score;
    sum.precision += std::max(above * (1 - above) / (scale * scale), score * score / kMostOffer);
  }
  return sum;
}

}  // namespace

bool is_staircase(const Sample& sample, const std::vector<EqualRun>& runs, double step) {
  constexpr Index kShortestPlateau = 5;
  std::size_t on_plateaus = 0;
  double changes = 0;
  double single_steps = 0;
  Range levels{kInfinity, -kInfinity};
  const EqualRun* last = nullptr;
  for (const EqualRun& run : runs) {
    const auto first = static_cast<Index>(run.first);
    if (sample.distinct(first, first + static_cast<Index>(run.length)) < kShortestPlateau) continue;
    on_plateaus += run.length;
    levels = {std::min(levels.low, run.value), std::max(levels.high, run.value)};
    if (last != nullptr && last->value != run.value) {
      changes += 1;
      single_steps += std::abs(run.value - last->value) < 1.01 * step ? 1 : 0;
    }
    last = &run;
  }
  return 2 * on_plateaus > runs.back().first && changes >= 4 && 3 * single_steps >= 2 * changes &&
         levels.high - levels.low > 2.5 * step;
}

// Where the readings change by one step, f is halfway between the two levels. Elsewhere a reading
// tells f only to within its step, and a few are kept with little weight.
double keep_borders(const Series& series, const std::vector<EqualRun>& flickering, double step,
                    Sample& rest) {
  constexpr double kPlateauWeight = 0.001;
  const std::vector<double> y = without_flicker(series.y, flickering, step);
  std::vector<EqualRun> runs;
  for_runs(y, [&](const EqualRun& run) { runs.push_back(run); });
  std::fill(rest.weight.begin(), rest.weight.end(), 0.0);
  const auto keep = [&](std::size_t place) {
    rest.y[series.row(place)] = y[place];
    rest.weight[series.row(place)] = kPlateauWeight;
  };
  keep(0);
  keep(series.size() - 1);
  for (const auto [first, length, value] : runs) {
    if (length > 4 * series.size() / runs.size()) keep(first + length / 2);
    if (first == 0) continue;
    keep(first - 1);
    const double before = y[first - 1];
    if (std::abs(value - before) > 1.5 * step) {
      keep(first);
      continue;
    }
    const std::size_t row = series.row(first - 1);
    rest.y[row] = before + (value - before) / 2;
    rest.weight[row] = 1;
    if (rest.site.empty()) rest.x[row] += (series.x[first] - series.x[first - 1]) / 2;
  }
  // Two readings with noise of sd d differ by 2d / √π on average.
  return 0.886 * std::max(1.0 * flickering.size() - runs.size(), 0.0) / y.size();
}

std::unique_ptr<FittedFunction> fit_dithered(const Atoms& atoms, const FittedFunction& pilot,
                                             const std::vector<std::size_t>& outliers,
                                             const Tilings& method, int threads) {
  constexpr int kPasses = 4;
  const Sample& sample = *atoms.staircase;
  const double step = atoms.rounding;
  const double pull = 1.0 * atoms.distinct->size() / sample.size();
  FitAtRows fit(pilot, sample);
  const std::unique_ptr<Smoother> smoother = make_smoother(sample, method, threads);
  ResponseStorage responses{Buffer<double>(sample.y.size()), Buffer<double>(sample.y.size())};
  for (int pass = 0; pass < kPasses; ++pass) {
    for (Index i = 0; i < sample.size(); ++i) {
      const bool is_aside =
          std::binary_search(outliers.begin(), outliers.end(), sample.caller_row(i));
      const auto [score, precision] =
          is_aside ? RoundingScore{0, kWeightAside}
                   : score_borders((sample.y[i] - fit.f[i]) / step,
                                   std::hypot(atoms.dither, fit.sd[i] / step), pull);
      responses.y[i] = fit.f[i] + step * score / precision;
      responses.weight[i] = precision;
    }
    smoother->smooth({{responses.y, responses.weight}, step * step}, Effort::kFull);
    smoother->read(0, 1, fit.f, fit.sd);
  }
  return rescaled(smoother->finish(Link::kIdentity, 1), {0, 1, atoms.bounds}, sample);
}

}  // namespace locbayes::automatic
