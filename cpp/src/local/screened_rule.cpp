#include "local/screened_rule.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace locbayes {
namespace {

constexpr Index kFewestRows = 12000, kFewestPoints = 256;
// A wide bin holds from this many rows to twice as many, and a narrow one likewise.
constexpr double kRowsInWideBin = 12;
constexpr double kRowsInNarrowBin = 1.1;
// In a window of fewer wide bins, the rim leaves too much in doubt.
constexpr Index kFewestWideBins = 64;
constexpr std::uint8_t kSettled = Rungs::kMost;

// The distance between rows, where the typical row lies.
double typical_spacing(const Sample& sample) {
  constexpr std::size_t kParts = 31;
  std::array<double, kParts> spans{};
  const std::size_t rows = (sample.x.size() - 1) / kParts;
  for (std::size_t k = 0; k < kParts; ++k) spans[k] = sample.x[rows * (k + 1)] - sample.x[rows * k];
  std::nth_element(spans.begin(), spans.begin() + kParts / 2, spans.end());
  return spans[kParts / 2] / rows;
}

Index count_rows(const Sample& sample, Values x) {
  return static_cast<Index>(std::upper_bound(sample.x.begin(), sample.x.end(), x.back()) -
                            std::lower_bound(sample.x.begin(), sample.x.end(), x.front()));
}

// Lines across each bin of a batch, by their values at its two ends. A median beyond one of them
// disagrees with a rung. The least of several lines is no line, so each is that of a single rung.
struct Fences {
  alignas(64) double low[2][Enclosures::kMost];
  alignas(64) double high[2][Enclosures::kMost];
};

// Takes the rungs from narrow to wide, and sets `bit` unless the fences rule this one out. Tells
// whether they leave room for a wider one anywhere.
LOCBAYES_VECTORISED bool mark_candidates(Index count, const Enclosures& rung, std::uint64_t bit,
                                         double factor, double largest_sd, Fences& fences,
                                         std::uint64_t* candidates) {
  std::int64_t open = 0;
#pragma omp simd reduction(+ : open)
  for (Index j = 0; j < count; ++j) {
    const double a = rung.value[0][j], b = rung.value[1][j];
    const double low_a = fences.low[0][j], low_b = fences.low[1][j];
    const double high_a = fences.high[0][j], high_b = fences.high[1][j];
    const double beyond =
        simd::max(simd::min(low_a - a, low_b - b), simd::min(a - high_a, b - high_b));
    candidates[j] |= beyond > rung.error[j] ? 0 : bit;

    const double reach = factor * rung.most_sd[j] + rung.error[j];
    const double far = rung.most_sd[j] > largest_sd ? kInfinity : reach;
    const bool raises = a + b - 2 * far > low_a + low_b;
    const bool lowers = a + b + 2 * far < high_a + high_b;
    fences.low[0][j] = raises ? a - far : low_a;
    fences.low[1][j] = raises ? b - far : low_b;
    fences.high[0][j] = lowers ? a + far : high_a;
    fences.high[1][j] = lowers ? b + far : high_b;
    open += (fences.low[0][j] <= fences.high[0][j]) | (fences.low[1][j] <= fences.high[1][j]);
  }
  return open > 0;
}

// Marks the bins in which two rungs may disagree, and tells whether there are any.
LOCBAYES_VECTORISED bool mark_doubts(Run bins, const Enclosures& wide, const Enclosures& narrow,
                                     double factor, std::uint64_t* doubts) {
  std::uint64_t any = 0;
#pragma omp simd reduction(| : any)
  for (Index j = bins.begin; j < bins.end; ++j) {
    const double apart = simd::max(std::abs(wide.value[0][j] - narrow.value[0][j]),
                                   std::abs(wide.value[1][j] - narrow.value[1][j]));
    any |= doubts[j] = apart + wide.error[j] + narrow.error[j] > factor * narrow.least_sd[j];
  }
  return any != 0;
}

// Makes NaN of the medians that disagree with a narrower rung.
LOCBAYES_VECTORISED void strike_vetoed(const Fits& narrow, double factor, double largest_sd,
                                       double* medians) {
  const double* own = narrow.median.data();
  const double* sd = narrow.sd.data();
  const Index count = narrow.windows.size();
#pragma omp simd
  for (Index i = 0; i < count; ++i) {
    const bool vetoed = (std::abs(medians[i] - own[i]) > factor * sd[i]) & (sd[i] <= largest_sd);
    medians[i] = vetoed ? std::numeric_limits<double>::quiet_NaN() : medians[i];
  }
}

// Takes the fits at the points that have no bandwidth yet. Returns how many still have none.
LOCBAYES_VECTORISED Index take_unstruck(const Fits& fits, const Estimates& out) {
  const double* median = fits.median.data();
  const double* sd = fits.sd.data();
  const double width = fits.windows.width;
  double* value = out.value.data();
  double* chosen_sd = out.sd.data();
  double* bandwidth = out.bandwidth.data();
  const Index count = fits.windows.size();
  std::int64_t left = 0;
#pragma omp simd reduction(+ : left)
  for (Index i = 0; i < count; ++i) {
    const double kept[] = {value[i], chosen_sd[i], bandwidth[i]};
    const double offered[] = {median[i], sd[i], std::isnan(median[i]) ? 0 : width};
    value[i] = kept[2] > 0 ? kept[0] : offered[0];
    chosen_sd[i] = kept[2] > 0 ? kept[1] : offered[1];
    bandwidth[i] = simd::max(kept[2], offered[2]);
    left += bandwidth[i] > 0 ? 0 : 1;
  }
  return static_cast<Index>(left);
}

LOCBAYES_VECTORISED Index count_above(Values values, double limit) {
  std::int64_t count = 0;
#pragma omp simd reduction(+ : count)
  for (std::size_t i = 0; i < values.size(); ++i) count += values[i] > limit ? 1 : 0;
  return static_cast<Index>(count);
}

LOCBAYES_VECTORISED bool blurs_any(Values x, const Bins bins) {
  Index blurred = 0;
#pragma omp simd reduction(+ : blurred)
  for (std::size_t i = 0; i < x.size(); ++i) blurred += bins.blurs(x[i]) ? 1 : 0;
  return blurred > 0;
}

// Calls visit(run) for each run of the bins in `within` whose sets hold `bit`.
template <class Visit>
void for_each_run(const std::uint64_t* sets, Run within, std::uint64_t bit, const Visit& visit) {
  // Starting a run costs as much as fitting this many bins.
  constexpr Index kBridged = 3;
  Run run{0, 0};
  for (Index j = within.begin; j < within.end; ++j) {
    if ((sets[j] & bit) == 0) continue;
    if (run.size() > 0 && j > run.end + kBridged) {
      visit(run);
      run = {0, 0};
    }
    run = {run.size() > 0 ? run.begin : j, j + 1};
  }
  if (run.size() > 0) visit(run);
}

std::uint64_t bit_of(int level) { return std::uint64_t{1} << static_cast<unsigned>(level); }

}  // namespace

std::unique_ptr<WideBounds> wide_bounds_for(const Sample& sample, const LadderPlan& plan,
                                            int threads) {
  const LocalModel& model = plan.model;
  if (!plan.threshold || !plan.threshold->relative || !model.normal || model.size > kMostBinned ||
      sample.size() < kFewestRows || plan.h_max > 4 * sample.span()) {
    return nullptr;
  }
  // Where x is very skewed, most bins would be empty.
  const double least = std::max(kRowsInWideBin * typical_spacing(sample),
                                kRowsInWideBin / 3 * sample.span() / sample.size());
  const int halvings = std::ilogb(plan.h_max / least);
  if (halvings < std::ilogb(kFewestWideBins)) return nullptr;
  const Bins bins(sample, sample.x.front(), std::ldexp(plan.h_max, -halvings));
  return bins.sharp() ? std::make_unique<WideBounds>(sample, model.size, bins, threads) : nullptr;
}

ScreenedRule::ScreenedRule(const Sample& sample, int size, const WideBounds& wide,
                           BulkPosterior& bulk, Rungs& rungs)
    : sample_(sample),
      size_(size),
      wide_(wide),
      bulk_(bulk),
      rungs_(rungs),
      narrow_(sample, size, bulk.noise_sd()),
      first_narrow_(std::ilogb(rungs.width(0) / wide.bins().width() / kFewestWideBins) + 1),
      enclosures_(first_narrow_) {}

const std::vector<ScreenedRule::Open>& ScreenedRule::choose(Values x, const Estimates& out) {
  const auto count = static_cast<Index>(x.size());
  // Bounds cost as much for a few points as for all the rows between them.
  if (count < kFewestPoints || count_rows(sample_, x) > count + count / 4)
    return open_ = {{{0, count}, 0}};
  x_ = x;
  out_ = out;
  reopened_.assign(count, kSettled);
  // The narrow bounds refuse a NaN, which stays where no wide rung can be taken.
  std::fill(out.value.begin(), out.value.end(), std::numeric_limits<double>::quiet_NaN());
  std::fill(out.bandwidth.begin(), out.bandwidth.end(), 0.0);
  std::fill(out.sd.begin(), out.sd.end(), 0.0);
  std::fill(out.violated.begin(), out.violated.end(), 0);
  const Bins& bins = wide_.bins();
  for (batch_ = {0, 0}; batch_.end < count;) {
    first_bin_ = bins.of(x[batch_.end]);
    batch_ = {batch_.end, count};
    batch_ = points_in({0, Enclosures::kMost});
    const Run all{0, bins.of(x[batch_.end - 1]) + 1 - first_bin_};
    screen_wide(all.size());
    for (int level = 0; level < first_narrow_; ++level) {
      for_each_run(candidates_.data(), all, bit_of(level), [&](Run run) { try_wide(level, run); });
    }
  }
  reopen_blurred({0, count}, bins);

  constexpr Index kNarrowTile = 2048;
  const Index tiles = (count + kNarrowTile - 1) / kNarrowTile;
  for (Index k = 0; k < tiles; ++k) check_narrow({count * k / tiles, count * (k + 1) / tiles});
  list_open();
  return open_;
}

void ScreenedRule::screen_wide(Index bins) {
  Fences fences;
  for (int end = 0; end < 2; ++end) {
    std::fill_n(fences.low[end], bins, -kInfinity);
    std::fill_n(fences.high[end], bins, kInfinity);
  }
  candidates_.assign(bins, 0);
  Index half = kFewestWideBins / 2;
  for (int level = first_narrow_ - 1; level >= 0; --level, half *= 2) {
    wide_.enclose(bulk_, half, first_bin_, bins, enclosures_[level]);
    if (!mark_candidates(bins, enclosures_[level], bit_of(level), rungs_.factor(level),
                         rungs_.threshold().largest_sd, fences, candidates_.data())) {
      return;
    }
  }
}

void ScreenedRule::try_wide(int level, Run bins) {
  const Run points = points_in(bins);
  if (points.size() == 0) return;
  fit(level, points, tried_);
  std::uint64_t doubts[Enclosures::kMost];
  for (int narrow = level + 1; narrow < first_narrow_; ++narrow) {
    const double factor = rungs_.factor(narrow);
    if (!mark_doubts(bins, enclosures_[level], enclosures_[narrow], factor, doubts)) continue;
    for_each_run(doubts, bins, 1, [&](Run doubtful) {
      const Run some = points_in(doubtful);
      if (some.size() == 0) return;
      fit(narrow, some, witness_);
      strike_vetoed(witness_, factor, rungs_.threshold().largest_sd,
                    &tried_.median[some.begin - points.begin]);
    });
  }

  // Only the bins that hold a point which is left keep their candidates.
  std::uint64_t* kept = doubts;
  std::fill(kept + bins.begin, kept + bins.end, 0);
  Index left = take_unstruck(tried_, points.of(out_));
  for (Index i = points.begin; left > 0; ++i) {
    if (out_.bandwidth[i] > 0) continue;
    kept[wide_.bins().of(x_[i]) - first_bin_] = ~std::uint64_t{0};
    --left;
  }
  for (Index j = bins.begin; j < bins.end; ++j) candidates_[j] &= kept[j];
}

Run ScreenedRule::points_in(Run bins) const {
  const auto first_point = [&](Index bin) {
    return batch_.begin + wide_.bins().count_before(first_bin_ + bin, batch_.of(x_));
  };
  return {first_point(bins.begin), first_point(bins.end)};
}

void ScreenedRule::fit(int level, Run points, Fits& fits) {
  find_neighbourhoods(sample_, points.of(x_), rungs_.width(level), fits.windows);
  fits.take(bulk_);
}

// Returns how many narrow rungs the bounds have been tried on, or 0 if they do not serve.
int ScreenedRule::screen_narrow(Run tile) {
  // Where the wider rungs have nearly all failed, so will the narrowest of them.
  const Span<double> widths = tile.of(out_.bandwidth);
  if (count_above(widths, rungs_.width(first_narrow_ - 1)) < tile.size() / 4) return 0;

  constexpr int kMostRungs = 10;
  const Values x = tile.of(x_);
  const double spacing = (x.back() - x.front()) / std::max(count_rows(sample_, x), 1);
  // The widest narrow window is 2^rungs bins wide.
  const int rungs = std::ilogb(rungs_.width(first_narrow_) / (kRowsInNarrowBin * spacing));
  if (rungs < 1 || rungs > kMostRungs || first_narrow_ + rungs >= rungs_.size()) return 0;
  const int narrowest = first_narrow_ + rungs - 1;
  std::array<double, kMostRungs> sds{};
  for (int k = 0; k < rungs; ++k) sds[k] = rungs_.factor(narrowest - k);
  const bool served = narrow_.compare(x, tile.of(out_.value), rungs_.width(narrowest) / 2,
                                      Values(sds.data(), rungs));
  return served ? rungs : 0;
}

// The choice among the wide rungs stands wherever no narrow one vetoes it.
void ScreenedRule::check_narrow(Run tile) {
  const int rungs = screen_narrow(tile);
  if (rungs == 0) {
    for (Index i = tile.begin; i < tile.end; ++i) reopen(i, chosen_level(i));
    return;
  }
  reopen_blurred(tile, narrow_.bins());

  constexpr Index kBridged = 16;
  for (int k = rungs - 1; k >= 0; --k) {
    const int level = first_narrow_ + rungs - 1 - k;
    Run run{0, 0};
    for (const Index doubtful : narrow_.doubts(k)) {
      const Index point = tile.begin + doubtful;
      if (reopened_[point] != kSettled) continue;
      if (k == 0) {
        check_all_from(level, point);
        continue;
      }
      if (run.size() == 0 || point > run.end + kBridged) {
        check_rung(level, run);
        run.begin = point;
      }
      run.end = point + 1;
    }
    check_rung(level, run);
  }
}

void ScreenedRule::check_rung(int level, Run points) {
  if (points.size() == 0) return;
  fit(level, points, witness_);
  for (Index i = 0; i < points.size(); ++i) {
    heed(level, points.begin + i, {witness_.median[i], witness_.sd[i]});
  }
}

void ScreenedRule::check_all_from(int level, Index point) {
  Neighbourhood window = find_neighbourhood(sample_, x_[point], rungs_.width(level));
  for (; level < rungs_.size(); ++level, window = halve(sample_, window)) {
    const Index distinct = sample_.distinct(window.first, window.last);
    if (distinct >= size_) heed(level, point, rungs_.posterior(level).fit(window));
    if (distinct < std::max(size_, 2)) return;
  }
}

void ScreenedRule::heed(int level, Index point, const Summary& narrow) {
  if (std::abs(out_.value[point] - narrow.median) > rungs_.factor(level) * narrow.sd &&
      narrow.sd <= rungs_.threshold().largest_sd) {
    reopen(point, chosen_level(point) + 1);
  }
}

int ScreenedRule::chosen_level(Index point) const {
  const double width = out_.bandwidth[point];
  int level = width > 0 ? first_narrow_ - 1 : 0;
  while (level > 0 && rungs_.width(level) < width) --level;
  return level;
}

void ScreenedRule::reopen(Index point, int level) {
  reopened_[point] = std::min(reopened_[point], static_cast<std::uint8_t>(level));
}

void ScreenedRule::reopen_blurred(Run points, const Bins& bins) {
  if (!blurs_any(points.of(x_), bins)) return;
  for (Index i = points.begin; i < points.end; ++i) {
    if (bins.blurs(x_[i])) reopen(i, 0);
  }
}

void ScreenedRule::list_open() {
  constexpr Index kBridged = 32;
  open_.clear();
  const auto is_open = [](std::uint8_t level) { return level != kSettled; };
  for (auto next = reopened_.begin();
       (next = std::find_if(next, reopened_.end(), is_open)) != reopened_.end(); ++next) {
    const auto point = static_cast<Index>(next - reopened_.begin());
    if (open_.empty() || point > open_.back().run.end + kBridged) {
      open_.push_back({{point, point}, *next});
    }
    auto& [run, level] = open_.back();
    while (run.end < point) level = std::min(level, chosen_level(run.end++));
    level = std::min<int>(level, *next);
    ++run.end;
  }
}

}  // namespace locbayes
