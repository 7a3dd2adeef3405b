#include "structural/period_search.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numeric>

#include "structural/model.hpp"
#include "structural/periodogram.hpp"
#include "support/parallel.hpp"
#include "support/quantile.hpp"
#include "support/simd.hpp"

namespace locbayes::structural {
namespace {

constexpr std::size_t kWindow = 4096;
constexpr double kFewestRepeats = 4.5;  // Fewer may be chance, unless the period is expected.
constexpr double kFewestUsualRepeats = 1.9;

// Readings on an even grid. Empty cells are interpolated.
struct EvenSeries {
  EvenSeries(Values x, Values y, double step, double start, std::size_t cells)
      : step(step), start(start), values(cells, 0) {
    const double* from = std::lower_bound(x.begin(), x.end(), start - step / 2);
    std::size_t filled = 0;
    for (std::size_t cell = 0; cell < cells && from != x.end(); ++cell) {
      const double end = start + (cell + 0.5) * step;
      const double* to = from;
      for (std::ptrdiff_t leap = 1; to != x.end() && *to < end; leap *= 2) {
        to = std::lower_bound(to + 1, to + std::min(leap, x.end() - to), end);
      }
      if (to == from) continue;
      values[cell] = std::reduce(&y[from - x.begin()], y.data() + (to - x.begin())) / (to - from);
      const double before = values[filled > 0 ? filled - 1 : cell];
      for (std::size_t k = filled; k < cell; ++k)
        values[k] = before + (values[cell] - before) * (k + 1.0 - filled) / (cell + 1.0 - filled);
      filled = cell + 1;
      from = to;
    }
    values.resize(filled);
  }

  double step;
  double start;
  std::vector<double> values;
};

// An analysis of variance of the differences by phase, which sees a sharp shape in few repeats.
// Returns F as a normal score, by Paulson's formula.
double folded_score(const EvenSeries& series, Values differences, const Period& period) {
  const double steps = period.length / series.step;
  const auto bins = static_cast<std::size_t>(std::lround(steps));
  const auto count = static_cast<double>(differences.size());
  std::vector<double> sums(bins), counts(bins);
  const bool is_whole = period.clock.x.empty() && std::abs(steps - bins) * count < 0.1 * steps;
  for (std::size_t i = 0, bin = 0; i < differences.size();
       ++i, bin = bin + 1 < bins ? bin + 1 : 0) {
    if (!is_whole) {
      const double turns = phase(period, series.start, series.start + i * series.step) / (2 * kPi);
      bin = static_cast<std::size_t>(std::lround((turns + 1) * bins)) % bins;
    }
    sums[bin] += differences[i];
    counts[bin] += 1;
  }
  double between = 0;
  for (std::size_t bin = 0; bin < bins; ++bin)
    between += sums[bin] * sums[bin] / std::max(counts[bin], 1.0);
  const double total =
      std::inner_product(differences.begin(), differences.end(), differences.begin(), 0.0);
  const double within = std::max(total - between, 1e-12 * total) / (count - bins);
  const double root = std::cbrt(between / (bins - 1.0) / within);
  // The differences of white noise are correlated, which takes a third of the degrees of freedom.
  const double above = 1 / (3 * (bins - 1.0));
  const double below = 1 / (3 * (count - bins));
  return ((1 - below) * root - (1 - above)) / std::sqrt(below * root * root + above);
}

std::optional<Period> best_folded(const EvenSeries& series, const std::vector<Period>& usual) {
  constexpr double kLeastScore = 2.6;
  constexpr double kMostBins = 400;
  const std::vector<double> differences = robust_differences(series.values, 1, 0);
  std::optional<Period> best;
  double most = kLeastScore;
  for (const Period& period : usual) {
    const double steps = period.length / series.step;
    if (steps < 1.9 || steps > kMostBins ||
        differences.size() + 1.0 < std::max((steps > 25 ? 3 : 2) * steps, steps + 8))
      continue;
    // A multiple of a period scores as well as it, so the shorter one has the advantage.
    const double score = folded_score(series, differences, period);
    if (score > most * (best ? 1.3 : 1)) {
      best = period;
      most = score;
    }
  }
  return best;
}

// The frequency from a window is too rough for a longer span. So the span grows fourfold at a time,
// and the phases of its sixteen parts give the correction.
double refined_frequency(Values x, Values y, double frequency, double centre, double known) {
  constexpr int kParts = 16;
  double width = known;
  while (width < x.back() - x.front()) {
    width *= 4;
    const double start = std::max(centre - width / 2, x.front());
    const double part = (std::min(centre + width / 2, x.back()) - start) / kParts;
    std::array<std::complex<double>, kParts> sums{};
    parallel_for(kParts, 1, [&](std::size_t k) {
      const std::size_t first = std::lower_bound(x.begin(), x.end(), start + k * part) - x.begin();
      const std::size_t last =
          std::lower_bound(x.begin(), x.end(), start + (k + 1) * part) - x.begin();
      const std::size_t count = std::min(
          last - first,
          std::max(kWindow, static_cast<std::size_t>((last - first) * 8 / (frequency * part))));
      if (count == 0) return;
      const double mean = std::reduce(&y[first], &y[first] + count) / count;
      for (std::size_t i = first; i < first + count; ++i)
        sums[k] += (y[i] - mean) * std::polar(1.0, -2 * kPi * frequency * (x[i] - start));
    });
    double best = 0;
    double most = 0;
    for (int trial = -40; trial <= 40; ++trial) {
      const double turns = trial / 20.0;  // over the whole width
      std::complex<double> sum;
      for (int k = 0; k < kParts; ++k)
        sum += sums[k] * std::polar(1.0, -2 * kPi * turns * k / kParts);
      if (std::abs(sum) > most) best = turns;
      most = std::max(most, std::abs(sum));
    }
    frequency += best / (kParts * part);
  }
  return frequency;
}

// The highest line may be a harmonic. The fundamental must then be a line too, and if it is far
// below, so must most of the harmonics between.
int order_of_line(const Periodogram& spectrum, double frequency, double lowest) {
  constexpr double kLine = 5;
  for (int order = static_cast<int>(std::min(frequency / lowest, 100.0)); order > 1; --order) {
    const auto is_line = [&](int k) {
      return spectrum.prominence_at(frequency * k / order) > kLine;
    };
    if (!is_line(1)) continue;
    int lines = 0;
    for (int k = 1; k < order; ++k) lines += is_line(k) ? 1 : 0;
    if (order <= 4 || 3 * lines > 2 * order) return order;
  }
  return 1;
}

std::optional<PeriodCandidate> highest_line(const EvenSeries& series, Values x, Values y,
                                            const std::vector<Period>& usual) {
  const auto cells = static_cast<double>(series.values.size());
  const double span = cells * series.step;
  const Periodogram spectrum(series.values);
  const double lowest = kFewestRepeats / cells;
  const Periodogram::Line line = spectrum.highest_line(lowest);
  // A false alarm costs more where the window is only part of the series.
  if (line.surprise > (2 * span < x.back() - x.front() ? 7 : 4)) {
    const int order = order_of_line(spectrum, line.frequency, lowest);
    return PeriodCandidate{{order / refined_frequency(x, y, line.frequency / series.step,
                                                      series.start + span / 2, span)},
                           false};
  }
  for (const Period& period : usual) {
    const double frequency = series.step / period.length;
    if (frequency < 0.1 && frequency * cells > kFewestUsualRepeats &&
        spectrum.prominence_at(frequency) > 15)
      return PeriodCandidate{period, true};
  }
  return std::nullopt;
}

}  // namespace

// The mean of the steps near the median, so that months have their mean length.
double usual_step(Values x) {
  std::vector<double> steps;
  const std::size_t stride = 1 + x.size() / 1024;
  for (const double* at = x.begin(); at != x.end();
       at += std::min<std::ptrdiff_t>(stride, x.end() - at)) {
    const double* next =
        at + 1 != x.end() && at[1] > *at ? at + 1 : std::upper_bound(at, x.end(), *at);
    if (next != x.end()) steps.push_back(*next - *at);
    at = next - 1;
  }
  if (steps.empty()) return 0;
  const double median = select_quantile(steps, 0.4);
  double sum = 0;
  double count = 0;
  for (const double step : steps) {
    if (std::abs(step - median) > 0.2 * median) continue;
    sum += step - median;
    count += 1;
  }
  return std::max(median + sum / count, (x.back() - x.front()) / (1e3 * x.size()));
}

int harmonic_order(double length, double period, double span) {
  const double order = period / length;
  const double miss = std::abs(order - std::rint(order));
  return order > 0.5 && order < 1e6 && miss < std::min(0.7 * period / span, 0.2)
             ? static_cast<int>(std::rint(order))
             : 0;
}

std::vector<Period> usual_periods(const std::vector<Period>& calendar, double step, double span) {
  // Quarters, days, months, hours, weeks and half hours, in a year, a week or a day
  constexpr std::array kSteps{4.0, 5.0, 7.0, 12.0, 24.0, 48.0, 52.1775, 168.0, 336.0, 365.2425};
  std::vector<Period> usual;
  const auto add = [&](const Period& period) {
    if (period.length > 1.9 * step && kFewestUsualRepeats * period.length < span + step)
      usual.push_back(period);
  };
  for (const Period& period : calendar) add(period);
  for (std::size_t k = 0; k < kSteps.size() && calendar.empty(); ++k) add({kSteps[k] * step});
  std::sort(usual.begin(), usual.end(),
            [](const Period& a, const Period& b) { return a.length < b.length; });
  return usual;
}

// A window in the middle shows the short periods. Means of ever more steps show the longer ones.
// A line needs a trial of its own unless it is a low harmonic of the usual period that was found.
std::vector<PeriodCandidate> find_periods(Values x, Values y, double step,
                                          const std::vector<Period>& usual) {
  constexpr std::size_t kFewestCells = 12;
  std::vector<PeriodCandidate> found;
  const double span = x.back() - x.front();
  for (double width = step; found.empty(); width *= 32) {
    const bool is_whole = span < kWindow * width;
    const double middle = x[x.size() / 2] - kWindow / 2.0 * width;
    const double start = is_whole ? x.front()
                                  : *std::lower_bound(x.begin(), x.end(),
                                                      std::min(middle, x.back() - kWindow * width));
    const EvenSeries series(x, y, width, start, is_whole ? std::lround(span / width) + 1 : kWindow);
    if (series.values.size() < kFewestCells) break;
    if (const std::optional<Period> period = best_folded(series, usual))
      found.push_back({*period, true});
    if (const std::optional<PeriodCandidate> line = highest_line(series, x, y, usual)) {
      const double length = found.empty() ? 0 : found.front().period.length;
      const int order = harmonic_order(line->period.length, length, series.values.size() * width);
      if (order == 0 || order > (length < 25 * width ? 6 : 1)) found.push_back(*line);
    }
    if (is_whole) break;
  }
  return found;
}

}  // namespace locbayes::structural
