#include "local/ladder.hpp"

#include <algorithm>
#include <numeric>

#include "support/parallel.hpp"

namespace locbayes {
namespace {

constexpr Index kTile = 512;

// What the narrower rungs allow at each point of a tile.
struct Verdicts {
  alignas(64) double low[kTile];
  alignas(64) double high[kTile];
};

// One step of the rule, from narrow to wide. A NaN median is neither taken nor a constraint.
template <bool kRelative>
LOCBAYES_VECTORISED_TEMPLATE void judge(const Neighbourhoods& windows, const double* median,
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
    const double heeded = own_sd > threshold.largest_sd ? kInfinity : reach;
    verdicts.low[i] = simd::max(median[i] - heeded, verdicts.low[i]);
    verdicts.high[i] = simd::min(median[i] + heeded, verdicts.high[i]);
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

void write(const Estimates& out, Index i, const Summary& summary, double width) {
  out.value[i] = summary.median;
  out.sd[i] = summary.sd;
  out.violated[i] = summary.violated ? 1 : 0;
  out.bandwidth[i] = width;
}

}  // namespace

Ladder::Ladder(const Sample& sample, const Posteriors& posteriors, const WideBounds* wide,
               const LadderPlan& plan)
    : sample_(sample),
      posteriors_(posteriors),
      plan_(plan),
      rungs_(posteriors, plan, x_rounding(sample)),
      readers_(posteriors, plan, x_rounding(sample)),
      lazy_rule_(rungs_),
      bulk_(posteriors.bulk()),
      rows_(rungs_.size()) {
  if (bulk_ && wide != nullptr) {
    screened_rule_ = std::make_unique<ScreenedRule>(sample, plan.model.size, *wide, *bulk_, rungs_);
  }
}

void Ladder::choose(Values x, const Estimates& out) {
  if (bulk_) bulk_->forget();
  if (!screened_rule_) return climb(x, out, 0);
  for (const auto& [run, level] : screened_rule_->choose(x, out)) {
    climb(run.of(x), run.of(out), level);
  }
}

void Ladder::climb(Values x, const Estimates& out, int widest) {
  const auto count = static_cast<Index>(x.size());
  widest_ = widest;
  for (Index first = 0; first < count; first += kTile) {
    const Run tile{first, std::min(first + kTile, count)};
    climb_tile(tile.of(x), tile.of(out));
  }
}

void Ladder::climb_tile(Values x, const Estimates& out) {
  rungs_found_ = rungs_fitted_ = widest_;
  if (bulk_) {
    judge_in_bulk(fit_in_bulk(x), out);
  } else {
    const double fewest = plan_.model.size + 1;
    while (find_next_rung(x).sites > fewest && rungs_found_ < rungs_.size()) {
    }
    undecided_.resize(x.size());
    std::iota(undecided_.begin(), undecided_.end(), 0);
  }
  for (const Index i : undecided_) {
    if (i % 8 == 0) checkpoint();
    if (i > 0 && x[i] == x[i - 1]) {
      write(out, i, {out.value[i - 1], out.sd[i - 1], out.violated[i - 1] != 0},
            out.bandwidth[i - 1]);
    } else {
      choose_alone(i, out);
    }
  }
}

bool Ladder::determines(const Neighbourhood& window) const {
  return sample_.distinct(window.first, window.last) >= plan_.model.size;
}

Ladder::Crowd Ladder::find_next_rung(Values x) {
  Neighbourhoods& windows = rows_[rungs_found_].windows;
  find_neighbourhoods(sample_, x, rungs_.width(rungs_found_++), windows);
  constexpr Index kLooks = 16;
  Crowd crowd{0, 0};
  for (Index look = 0; look < kLooks; ++look) {
    const Neighbourhood window = windows[windows.size() * look / kLooks];
    crowd.points += window.count() * (1.0 / kLooks);
    crowd.sites += sample_.distinct(window.first, window.last) * (1.0 / kLooks);
  }
  return crowd;
}

double Ladder::fit_in_bulk(Values x) {
  misfit_.resize(x.size());
  if (rungs_.threshold().rho == kInfinity) {
    find_next_rung(x);
    rows_[rungs_fitted_++].take(*bulk_);
    return 0;
  }
  for (;;) {
    const Crowd crowd = find_next_rung(x);
    const bool more = rungs_found_ < rungs_.size();
    const double allowed =
        more && rungs_.threshold().relative ? std::pow(rungs_.factor(rungs_found_), 2) : 0;
    // On pure noise the misfit is about χ², with a degree of freedom for each spare point.
    const double likely = crowd.points - plan_.model.size + 6 * std::sqrt(crowd.points);
    const bool last = !more || crowd.sites <= plan_.model.size || likely <= plan_.model.m * allowed;
    rows_[rungs_fitted_++].take(*bulk_, last && allowed > 0 ? misfit_.data() : nullptr);
    if (last) return allowed;
  }
}

void Ladder::judge_in_bulk(double allowed_misfit, const Estimates& out) {
  const auto count = static_cast<Index>(out.value.size());
  Verdicts verdicts;
  std::fill_n(verdicts.low, count, -kInfinity);
  std::fill_n(verdicts.high, count, kInfinity);
  for (const Span<double> column : {out.value, out.sd, out.bandwidth}) {
    std::fill(column.begin(), column.end(), 0.0);
  }
  std::fill(out.violated.begin(), out.violated.end(), 0);
  for (int level = rungs_fitted_ - 1; level >= widest_; --level) {
    const Fits& row = rows_[level];
    (rungs_.threshold().relative ? judge<true> : judge<false>)(row.windows, row.median.data(),
                                                               row.sd.data(), rungs_.threshold(),
                                                               rungs_.factor(level), verdicts, out);
  }

  const Fits& narrowest = rows_[rungs_fitted_ - 1];
  if (allowed_misfit > 0) {
    add_disagreement(count, out.value.data(), narrowest.median.data(), narrowest.sd.data(),
                     misfit_.data());
  }
  undecided_.clear();
  for (Index i = 0; i < count; ++i) {
    if (allowed_misfit > 0 && misfit_[i] <= allowed_misfit) continue;
    const bool complete = rungs_fitted_ == rungs_.size() || rungs_.threshold().rho == kInfinity ||
                          std::isnan(narrowest.median[i]) ||
                          !determines(halve(sample_, narrowest.windows[i]));
    if (!complete || out.bandwidth[i] == 0) undecided_.push_back(i);
  }
}

void Ladder::choose_alone(Index i, const Estimates& out) {
  // The lazy rule does not look at the rungs before the widest.
  windows_.resize(widest_);
  fitted_.resize(widest_);
  Neighbourhood window;
  for (int level = widest_; level < rungs_.size(); ++level) {
    window = level < rungs_found_ ? rows_[level].windows[i] : halve(sample_, window);
    if (!determines(window) || (level > 0 && posteriors_.needs_bound(window))) break;
    windows_.push_back(window);
    if (level < rungs_fitted_) fitted_.push_back({rows_[level].median[i], rows_[level].sd[i]});
    if (sample_.distinct(window.first, window.last) == 1) break;
  }
  if (static_cast<int>(windows_.size()) > widest_) {
    const LazyRule::Choice choice = lazy_rule_.choose(windows_, fitted_, widest_);
    return write(out, i, choice.summary, rungs_.width(choice.level));
  }
  // In a gap, or where x is very uneven, even h_max may hold too few points.
  while (!determines(window)) window = find_neighbourhood(sample_, window.centre, 2 * window.width);
  write(out, i, posterior(window.width).fit(window), window.width);
}

}  // namespace locbayes
