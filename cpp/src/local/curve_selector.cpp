#include "local/curve_selector.hpp"

#include <algorithm>

#include "support/parallel.hpp"

namespace locbayes {
namespace {

// What the narrower levels allow at each point of a batch.
struct Verdicts {
  alignas(64) double low[CurveSelector::kBatch];
  alignas(64) double high[CurveSelector::kBatch];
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

void write(const Estimates& out, Index i, const WindowEstimate& summary, double width) {
  out.value[i] = summary.median;
  out.sd[i] = summary.sd;
  out.violated[i] = summary.violated ? 1 : 0;
  out.bandwidth[i] = width;
}

}  // namespace

CurveSelector::CurveSelector(const Sample& sample, const PosteriorFactory& posteriors,
                             const BandwidthPlan& plan)
    : sample_(sample),
      posteriors_(posteriors),
      size_(plan.model.size),
      bandwidths_(posteriors, plan, x_rounding(sample)),
      readers_(posteriors, plan, x_rounding(sample)),
      lazy_rule_(bandwidths_),
      batch_(posteriors.batch()),
      fits_(bandwidths_.size()) {}

void CurveSelector::choose(Values x, const Estimates& out) {
  find_windows(x);
  if (batch_) choose_in_batch(out);
  for (Index i = 0; i < static_cast<Index>(x.size()); ++i) {
    if (batch_ && is_decided(i, out)) continue;
    if (i % 8 == 0) checkpoint();
    if (i > 0 && x[i] == x[i - 1]) {
      write(out, i, {out.value[i - 1], out.sd[i - 1], out.violated[i - 1] != 0},
            out.bandwidth[i - 1]);
    } else {
      choose_alone(i, out);
    }
  }
}

bool CurveSelector::determines(const Neighbourhood& window) const {
  return sample_.distinct(window.first, window.last) >= size_;
}

void CurveSelector::find_windows(Values x) {
  // A point costs about so many times as much alone as in a batch.
  constexpr Index kDearerAlone = 32;
  const int most = batch_ && bandwidths_.threshold().rho == kInfinity ? 1 : bandwidths_.size();
  for (depth_ = 0; depth_ < most;) {
    Neighbourhoods& windows = fits_[depth_].windows;
    find_neighbourhoods(sample_, x, bandwidths_.width(depth_++), windows);
    Index spare = 0;
    for (Index i = 0; i < windows.size(); ++i) {
      spare += sample_.distinct(windows.first[i], windows.last[i]) > size_ ? 1 : 0;
    }
    if (kDearerAlone * spare < windows.size()) return;
  }
}

void CurveSelector::choose_in_batch(const Estimates& out) {
  const std::size_t count = out.value.size();
  Verdicts verdicts;
  std::fill_n(verdicts.low, count, -kInfinity);
  std::fill_n(verdicts.high, count, kInfinity);
  for (const Span<double> column : {out.value, out.sd, out.bandwidth}) {
    std::fill(column.begin(), column.end(), 0.0);
  }
  std::fill(out.violated.begin(), out.violated.end(), 0);
  const Threshold& threshold = bandwidths_.threshold();
  for (int level = 0; level < depth_; ++level) {
    LevelFits& level_fits = fits_[level];
    level_fits.median.resize(count);
    level_fits.sd.resize(count);
    batch_->fit(level_fits.windows, level_fits.median.data(), level_fits.sd.data());
  }
  for (int level = depth_ - 1; level >= 0; --level) {
    const LevelFits& level_fits = fits_[level];
    (threshold.relative ? judge<true> : judge<false>)(level_fits.windows, level_fits.median.data(),
                                                      level_fits.sd.data(), threshold,
                                                      bandwidths_.factor(level), verdicts, out);
  }
}

bool CurveSelector::is_decided(Index i, const Estimates& out) const {
  if (out.bandwidth[i] == 0) return false;
  const LevelFits& narrowest = fits_[depth_ - 1];
  // A narrower window on the same rows has the same fit, and a wider threshold.
  const Neighbourhood window = narrowest.windows[i];
  return depth_ == bandwidths_.size() || bandwidths_.threshold().rho == kInfinity ||
         sample_.distinct(window.first, window.last) <= size_ ||
         !determines(halve(sample_, window));
}

void CurveSelector::choose_alone(Index i, const Estimates& out) {
  windows_.clear();
  fitted_.clear();
  Neighbourhood window;
  for (int level = 0; level < bandwidths_.size(); ++level) {
    window = level < depth_ ? fits_[level].windows[i] : halve(sample_, window);
    if (!determines(window) || (level > 0 && posteriors_.needs_bound(window))) break;
    windows_.push_back(window);
    if (batch_ && level < depth_) fitted_.push_back({fits_[level].median[i], fits_[level].sd[i]});
    if (sample_.distinct(window.first, window.last) == 1) break;
  }
  if (!windows_.empty()) {
    const LazyRule::ChosenLevel choice = lazy_rule_.choose(windows_, fitted_);
    return write(out, i, choice.summary, bandwidths_.width(choice.level));
  }
  // In a gap, or where x is very uneven, even h_max may hold too few points.
  while (!determines(window)) window = find_neighbourhood(sample_, window.centre, 2 * window.width);
  write(out, i, posterior(window.width).fit(window), window.width);
}

}  // namespace locbayes
