#include "fit/auto/atoms.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "fit/auto/equal_runs.hpp"
#include "fit/auto/rounding.hpp"
#include "noise/law.hpp"
#include "support/quantile.hpp"

namespace locbayes::automatic {
namespace {

constexpr std::size_t kFewestRepeats = 3;  // that make a value an atom
constexpr std::size_t kLongRun = 12;

LOCBAYES_VECTORISED std::size_t count_equal(Values y, double value) {
  std::size_t count = 0;
#pragma omp simd reduction(+ : count)
  for (std::size_t i = 0; i < y.size(); ++i) count += y[i] == value ? 1 : 0;
  return count;
}

// A copy in which the rows of weight 0 are gone, and whose `rows` count those of the first sample.
std::shared_ptr<const Sample> without_weightless(Sample sample) {
  sample.drop_weightless_rows();
  if (sample.dimensions > 1) {  // The box and the path belong to the points that are left.
    Sample rest = make_sample(sample.points, sample.dimensions, sample.y, sample.weight, 1);
    for (Index& row : rest.rows) row = sample.caller_row(row);
    for (double& y : rest.y) y *= rest.y_unit;
    rest.y_unit = sample.y_unit;
    rest.table = sample.table;
    rest.weight_unit *= sample.weight_unit;
    rest.find_range_of_y();
    return std::make_shared<const Sample>(std::move(rest));
  }
  sample.normalise_weights();
  return std::make_shared<const Sample>(std::move(sample));
}

Sample editable(const Sample& whole, const Atoms& atoms) {
  Sample copy = atoms.distinct ? *atoms.distinct : whole;
  if (!atoms.distinct) copy.rows.clear();
  copy.weight.resize(copy.y.size(), 1);
  return copy;
}

// A code is a repeated extreme that lies far from the other readings, or is the only negative one
// and commoner than the next. Zero is taken at its word.
bool is_code(const Sample& sample, double value) {
  const std::size_t repeats = count_equal(sample.y, value);
  if (value == 0 || repeats < kFewestRepeats || 10 * repeats > 9 * sample.y.size()) return false;
  const Series series(sample, sample.y, {});
  std::vector<double> rest;
  std::copy_if(series.y.begin(), series.y.end(), std::back_inserter(rest),
               [value](double y) { return y != value; });
  if (const std::size_t enough = 3 + rest.size() / 20; count_turns(rest, enough) < enough)
    return false;
  const auto [least, most] = std::minmax_element(rest.begin(), rest.end());
  const double nearest = value < *least ? *least : *most;
  if (value < 0 && *least >= 0 && repeats > 2 + 2 * count_equal(rest, nearest)) return true;
  const double spread = select_quantile(rest, 0.99) - select_quantile(rest, 0.01);
  return std::abs(value - nearest) > spread;
}

void drop_codes(const Sample& whole, Atoms& atoms) {
  constexpr std::size_t kMostCodes = 6;
  while (atoms.codes.size() < kMostCodes) {
    const Sample& sample = atoms.distinct ? *atoms.distinct : whole;
    const bool is_low = is_code(sample, sample.lowest_y);
    if (!is_low && !is_code(sample, sample.highest_y)) break;
    atoms.codes.push_back(is_low ? sample.lowest_y : sample.highest_y);
    Sample rest = editable(whole, atoms);
    for (Index i = 0; i < rest.size(); ++i) {
      if (rest.y[i] != atoms.codes.back()) continue;
      rest.weight[i] = 0;
      atoms.coded_rows.push_back(rest.caller_row(i));
    }
    atoms.distinct = without_weightless(std::move(rest));
  }
}

// Chance does not give every distinct row a multiple of one number of repeats.
void drop_repeats_of_table(const Sample& whole, Atoms& atoms) {
  constexpr std::size_t kFewestRows = 12;
  const Sample& sample = atoms.distinct ? *atoms.distinct : whole;
  if (sample.site.empty()) return;
  Index times = 0;
  std::size_t rows = 0;
  for (Index first = 0, i = 1; i <= sample.size() && times != 1; ++i) {
    const bool is_tied = i < sample.size() && sample.x[i] == sample.x[first];
    if (is_tied && sample.y[i] == sample.y[first]) continue;
    times = std::gcd(times, i - first);
    first = i;
    ++rows;
  }
  if (times == 1 || rows < kFewestRows) return;
  Sample rest = editable(whole, atoms);
  for (Index i = 0; i < rest.size(); ++i) rest.weight[i] *= i % times == 0 ? 1 : 0;
  atoms.copies = rest.size() - rest.size() / times;
  atoms.distinct = without_weightless(std::move(rest));
}

void find_bounds(const Sample& sample, Atoms& atoms) {
  const std::size_t lowest = count_equal(sample.y, sample.lowest_y);
  const std::size_t highest = count_equal(sample.y, sample.highest_y);
  const std::size_t pile = kFewestRepeats + sample.y.size() / 100;
  if (lowest >= pile) atoms.piled_at.low = sample.lowest_y;
  if (highest >= pile) atoms.piled_at.high = sample.highest_y;
  atoms.has_two_values = lowest + highest == sample.y.size() && std::max(lowest, highest) > pile;
  atoms.bounds = atoms.piled_at;
  if (sample.lowest_y >= 0) atoms.bounds.low = std::max(atoms.bounds.low, 0.0);
  if (sample.highest_y <= 0) atoms.bounds.high = std::min(atoms.bounds.high, 0.0);
  // Shares come near their ceiling, as small amounts do only by chance.
  const double highest_share = sample.highest_y * sample.y_unit;
  if (sample.lowest_y >= 0 && highest_share > 0.9 && highest_share <= 1) {
    atoms.bounds.high = std::min(atoms.bounds.high, 1 / sample.y_unit);
  }
  if (atoms.has_two_values) atoms.bounds = {sample.lowest_y, sample.highest_y};
}

// By chance a reading equals the next no more often than a run equals the next but one.
bool are_copies(const std::vector<EqualRun>& runs, const Range& piled_at, std::size_t longest) {
  double rows = 0;
  double repeats = 0;
  double returns = 0;
  for (std::size_t k = 0; k < runs.size(); ++k) {
    const auto [first, length, value] = runs[k];
    if (value == piled_at.low || value == piled_at.high || length > longest) continue;
    rows += length;
    repeats += length - 1;
    returns += k + 2 < runs.size() && runs[k + 2].value == value ? length : 0;
  }
  return repeats > 2 * returns + 3 * std::sqrt(returns) + 3;
}

void drop_copies(const Sample& whole, Atoms& atoms) {
  const Sample& sample = atoms.distinct ? *atoms.distinct : whole;
  const Series series(sample, sample.y, {});
  const Values y = series.y;
  if (std::adjacent_find(y.begin(), y.end()) == y.end()) return;
  std::vector<EqualRun> runs;
  double step = kInfinity;
  for_runs(y, [&](const EqualRun& run) {
    if (!runs.empty()) step = std::min(step, std::abs(run.value - runs.back().value));
    runs.push_back(run);
  });
  if (runs.size() < 2) return;
  if (10 * runs.size() < 9 * y.size()) atoms.resolution = step;

  // A run that is longer than such runs are many is a level of f.
  const auto longest = static_cast<std::size_t>(std::sqrt(y.size()));
  const bool is_curve = sample.dimensions == 1;
  const bool is_rounded = is_curve && is_staircase(sample, runs, step);
  if (!is_rounded && !are_copies(runs, atoms.piled_at, longest)) return;
  Sample rest = editable(whole, atoms);
  if (is_rounded) {
    atoms.rounding = step;
    atoms.resolution = 0;
    atoms.staircase = std::make_shared<const Sample>(rest);
    atoms.dither = keep_borders(series, runs, step, rest);
  } else {
    for (const auto [first, length, value] : runs) {
      const bool is_level =
          value == atoms.piled_at.low || value == atoms.piled_at.high || length > longest;
      if (is_level || !(is_curve || series.x[first] == series.x[first + length - 1])) continue;
      for (std::size_t i = first; i < first + length; ++i) {
        if (i != first + length / 2) rest.weight[series.row(i)] = 0;
      }
      atoms.copies += length - 1;
    }
  }
  atoms.distinct = without_weightless(std::move(rest));
}

}  // namespace

Atoms find_atoms(const Sample& sample) {
  Atoms atoms;
  drop_repeats_of_table(sample, atoms);
  drop_codes(sample, atoms);
  find_bounds(atoms.distinct ? *atoms.distinct : sample, atoms);
  drop_copies(sample, atoms);
  // The top level of a staircase stands for values on either side of it.
  if (atoms.rounding > 0) {
    atoms.piled_at = {};
    atoms.bounds = {sample.lowest_y >= 0 ? 0 : -kInfinity, kInfinity};
  }
  return atoms;
}

Buffer<double> outside_constant_stretches(Values y, const Range& bounds) {
  Buffer<double> outside(y.size(), 1);
  for_runs(y, [&](const EqualRun& run) {
    if (run.length < kLongRun || run.value == bounds.low || run.value == bounds.high) return;
    std::fill_n(&outside[run.first], run.length, 0.0);
  });
  return outside;
}

bool touches_constant_stretch(Values y, std::size_t place, const Range& bounds) {
  const auto starts_run = [&](std::size_t first) {
    if (first > y.size() || first + kLongRun > y.size()) return false;
    const double value = y[first];
    return value != bounds.low && value != bounds.high &&
           std::all_of(&y[first], &y[first] + kLongRun,
                       [value](double other) { return other == value; });
  };
  return starts_run(place + 1) || starts_run(place - kLongRun);
}

std::size_t count_turns(Values y, std::size_t enough) {
  constexpr std::size_t kSoon = 3;
  std::size_t turns = 0;
  std::size_t last_change = 0;
  bool was_rise = false;
  for (std::size_t i = 1; i < y.size() && turns < enough; ++i) {
    if (y[i] == y[i - 1]) continue;
    const bool is_rise = y[i] > y[i - 1];
    turns += last_change > 0 && is_rise != was_rise && i - last_change <= kSoon ? 1 : 0;
    last_change = i;
    was_rise = is_rise;
  }
  return turns;
}

}  // namespace locbayes::automatic
