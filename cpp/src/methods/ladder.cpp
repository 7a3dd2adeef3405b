#include "methods/ladder.hpp"

#include <algorithm>
#include <numeric>

namespace locbayes {
namespace {

// Enough to go from the span of x down to its rounding error.
constexpr int kMostRungs = 64;

// What the narrower rungs allow at each point of a tile, and the widest rung that they allowed.
struct Verdicts {
  alignas(64) double low[Ladder::kTile];
  alignas(64) double high[Ladder::kTile];
};

// One step of the rule, from narrow to wide. A NaN median is neither taken nor a constraint.
template <bool kRelative>
LOCBAYES_VECTORISED void judge(const Neighbourhoods& windows, const double* median,
                               const double* sd, const Threshold threshold, double factor,
                               Verdicts& verdicts, const Estimates& out) {
  const Index* first = windows.first.data();
  const Index* last = windows.last.data();
  const double width = windows.width;
  double* value = out.value.data();
  double* chosen_sd = out.sd.data();
  double* bandwidth = out.bandwidth.data();
  const Index count = windows.size();
#pragma omp simd
  for (Index i = 0; i < count; ++i) {
    const bool agrees = (median[i] >= verdicts.low[i]) & (median[i] <= verdicts.high[i]);
    const double kept[] = {value[i], chosen_sd[i], bandwidth[i]};
    const double own_sd = sd[i];
    value[i] = agrees ? median[i] : kept[0];
    chosen_sd[i] = agrees ? own_sd : kept[1];
    bandwidth[i] = agrees ? width : kept[2];
    const double reach = factor * (kRelative ? own_sd : threshold.unit(last[i] - first[i], own_sd));
    verdicts.low[i] = simd::max(median[i] - reach, verdicts.low[i]);
    verdicts.high[i] = simd::min(median[i] + reach, verdicts.high[i]);
  }
}

// For nested normal fits, |F - f̂_l| ≤ sd_l √(ζ² + misfit) on every narrower rung, where
// ζ = |F - f̂| / sd and the misfit are those of the last rung fitted. Leaves ζ² + misfit there.
LOCBAYES_VECTORISED void add_disagreement(Index count, const double* chosen, const double* median,
                                          const double* sd, double* misfit) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) {
    const double zeta = (chosen[i] - median[i]) / sd[i];
    misfit[i] += zeta * zeta;
  }
}

}  // namespace

Ladder::Ladder(const Sample& sample, const Posteriors& posteriors, const LadderPlan& plan)
    : sample_(sample), posteriors_(posteriors), plan_(plan), bulk_(posteriors.bulk()) {
  const double narrowest = x_rounding(sample);
  rungs_.reserve(kMostRungs);
  for (int level = 0; level < (plan.threshold ? kMostRungs : 1); ++level) {
    const double width = std::ldexp(plan.h_max, -level);
    if (level > 0 && width < narrowest) break;
    rungs_.emplace_back().width = width;
    rungs_.back().factor = plan.threshold ? plan.threshold->factor(level) : 0;
  }
}

Posterior& Ladder::posterior(double width) { return posterior_at(std::ilogb(plan_.h_max / width)); }

Posterior& Ladder::posterior_at(int level) {
  std::unique_ptr<Posterior>& posterior = level < 0 ? widened_ : rungs_[level].posterior;
  if (!posterior) posterior = posteriors_.single();
  return *posterior;
}

bool Ladder::determines(const Neighbourhood& window) const {
  return sample_.distinct(window.first, window.last) >= plan_.model.size;
}

std::pair<double, double> Ladder::find_next_rung() {
  Rung& rung = rungs_[rungs_found_++];
  find_neighbourhoods(sample_, tile_, rung.width, rung.windows);
  constexpr Index kLooks = 16;
  double points = 0;
  double sites = 0;
  for (Index look = 0; look < kLooks; ++look) {
    const Neighbourhood window = rung.windows[rung.windows.size() * look / kLooks];
    points += window.count();
    sites += sample_.distinct(window.first, window.last);
  }
  return {points / kLooks, sites / kLooks};
}

void Ladder::list_windows(Index i) {
  windows_.clear();
  for (int level = 0; level < static_cast<int>(rungs_.size()); ++level) {
    const Neighbourhood window =
        level < rungs_found_ ? rungs_[level].windows[i] : halve(sample_, windows_.back());
    if (!determines(window) || (level > 0 && window.count() <= plan_.too_few_points)) break;
    windows_.push_back(window);
    if (sample_.distinct(window.first, window.last) == 1) break;
  }
}

void Ladder::choose(Values x, const Estimates& out) {
  tile_ = x;
  rungs_found_ = rungs_fitted_ = 0;
  undecided_.clear();
  if (bulk_) {
    choose_in_bulk(out, undecided_);
  } else {
    while (find_next_rung().second > plan_.model.size + plan_.too_few_points / 2 &&
           rungs_found_ < static_cast<int>(rungs_.size())) {
    }
    undecided_.resize(x.size());
    std::iota(undecided_.begin(), undecided_.end(), 0);
  }
  for (const Index i : undecided_) {
    if (i == 0 || x[i] != x[i - 1]) {
      choose_lazily(i, out);
    } else {
      out.value[i] = out.value[i - 1];
      out.sd[i] = out.sd[i - 1];
      out.bandwidth[i] = out.bandwidth[i - 1];
      out.violated[i] = out.violated[i - 1];
    }
  }
}

void Ladder::choose_in_bulk(const Estimates& out, std::vector<Index>& undecided) {
  const auto count = static_cast<Index>(tile_.size());
  const Threshold threshold = plan_.threshold.value_or(Threshold{0, 2, true});
  const auto rungs = static_cast<int>(rungs_.size());
  double allowed = -1;
  misfit_.resize(count);
  for (bool last = false; !last; ++rungs_fitted_) {
    const auto [points, sites] = find_next_rung();
    Rung& current = rungs_[rungs_fitted_];
    last = rungs_found_ == rungs || sites <= plan_.model.size;
    if (threshold.relative && rungs_found_ < rungs) {
      // On pure noise the misfit is about χ², with a degree of freedom for each spare point.
      const double next = std::pow(rungs_[rungs_found_].factor, 2);
      last = last || points - plan_.model.size + 6 * std::sqrt(points) <= plan_.model.m * next;
      if (last) allowed = next;
    }
    current.median.resize(count);
    current.sd.resize(count);
    bulk_->fit(current.windows, current.median.data(), current.sd.data(),
               allowed > 0 ? misfit_.data() : nullptr);
  }

  Verdicts verdicts;
  std::fill_n(verdicts.low, count, -kInfinity);
  std::fill_n(verdicts.high, count, kInfinity);
  for (const Span<double> column : {out.value, out.sd, out.bandwidth}) {
    std::fill(column.begin(), column.end(), 0.0);
  }
  std::fill(out.violated.begin(), out.violated.end(), 0);
  for (int level = rungs_fitted_ - 1; level >= 0; --level) {
    const Rung& current = rungs_[level];
    (threshold.relative ? judge<true> : judge<false>)(current.windows, current.median.data(),
                                                      current.sd.data(), threshold, current.factor,
                                                      verdicts, out);
  }

  const Rung& narrowest = rungs_[rungs_fitted_ - 1];
  if (allowed > 0) {
    add_disagreement(count, out.value.data(), narrowest.median.data(), narrowest.sd.data(),
                     misfit_.data());
  }
  for (Index i = 0; i < count; ++i) {
    if (allowed > 0 && misfit_[i] <= allowed) continue;
    const bool complete = rungs_fitted_ == rungs || std::isnan(narrowest.median[i]) ||
                          !determines(halve(sample_, narrowest.windows[i]));
    if (!complete || out.bandwidth[i] == 0) undecided.push_back(i);
  }
}

void Ladder::choose_lazily(Index i, const Estimates& out) {
  list_windows(i);
  const auto rungs = static_cast<int>(windows_.size());
  if (rungs == 0) return widen(i, out);

  struct Known {
    double median, sd;
    bool violated;
  } known[kMostRungs];
  std::uint64_t fitted = 0;
  const auto is_fitted = [&](int l) { return (fitted >> l & 1) != 0; };
  const auto fit = [&](int l) -> const Known& {
    if (!is_fitted(l)) {
      Rung& current = rungs_[l];
      const Summary summary = l < rungs_fitted_ ? Summary{current.median[i], current.sd[i]}
                                                : posterior_at(l).fit(windows_[l]);
      known[l] = {summary.median, summary.sd, summary.violated};
      fitted |= std::uint64_t{1} << l;
    }
    return known[l];
  };
  const auto reach = [&](int l) {
    return rungs_[l].factor * plan_.threshold->unit(windows_[l].count(), fit(l).sd);
  };
  const auto is_empty = [&](int l) { return posterior_at(l).is_empty(windows_[l]); };

  // The rungs that no polynomial fits are the widest ones. If all are, the narrowest has to do.
  int k = std::min(last_widest_, rungs - 1);
  if (is_empty(k)) {
    while (k + 1 < rungs && is_empty(++k)) {}
  } else {
    while (k > 0 && !is_empty(k - 1)) --k;
  }
  last_widest_ = k;
  fit(std::clamp(last_chosen_, k, rungs - 1));

  const auto agrees_with_narrower = [&](int wide) {
    const double floor = posterior_at(wide).floor(windows_[wide]);
    for (int l = wide + 1; l < rungs && fitted >> l != 0; ++l) {
      if (is_fitted(l) && floor > known[l].median + reach(l)) return false;
    }
    const double value = fit(wide).median;
    for (int l = wide + 1; l < rungs && fitted >> l != 0; ++l) {
      if (is_fitted(l) && std::abs(value - known[l].median) > reach(l)) return false;
    }
    for (int l = wide + 1; l < rungs; ++l) {
      if (is_fitted(l) || (plan_.threshold->relative &&
                           posterior_at(l).surely_agrees(windows_[l], value, rungs_[l].factor))) {
        continue;
      }
      if (std::abs(value - fit(l).median) > reach(l)) return false;
    }
    return true;
  };
  while (k + 1 < rungs && !agrees_with_narrower(k)) ++k;
  last_chosen_ = k;

  out.value[i] = fit(k).median;
  out.sd[i] = fit(k).sd;
  out.violated[i] = fit(k).violated ? 1 : 0;
  out.bandwidth[i] = rungs_[k].width;
}

// In a gap, or where x is very uneven, even h_max may hold too few points.
void Ladder::widen(Index i, const Estimates& out) {
  Neighbourhood window = rungs_[0].windows[i];
  while (!determines(window)) window = find_neighbourhood(sample_, tile_[i], 2 * window.width);
  const Summary summary = posterior(window.width).fit(window);
  out.value[i] = summary.median;
  out.sd[i] = summary.sd;
  out.violated[i] = summary.violated ? 1 : 0;
  out.bandwidth[i] = window.width;
}

}  // namespace locbayes
