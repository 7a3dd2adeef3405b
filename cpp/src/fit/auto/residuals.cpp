#include "fit/auto/residuals.hpp"

#include <cmath>

#include "fit/auto/atoms.hpp"
#include "fit/auto/tuning.hpp"
#include "noise/spikes.hpp"
#include "support/parallel.hpp"

namespace locbayes::automatic {
namespace {

// With h = sd² / V, a residual has the variance V (1 - h), or V (1 + h) if its row is held out.
// The square of a rare event has the relative variance V / room², beside 2 for Gaussian noise.
LOCBAYES_VECTORISED void standardise_rows(Residuals& rows, const double* is_held_out,
                                          const double* bias, std::size_t first, std::size_t last) {
  const ReadingLimits support = rows.support;
  const VarianceFunction by_level = rows.by_level;
  const double* y = rows.series.y.data();
  const double* f = rows.f.data();
  const double* f_sd = rows.f_sd.data();
  const double* factor = rows.factor.data();
  const double* is_varying = rows.is_varying.data();
  double* level = rows.level.data();
  double* variance = rows.variance.data();
  double* pearson = rows.pearson.data();
  double* normality = rows.normality.data();
  double* reliability = rows.reliability.data();
#pragma omp simd
  for (std::size_t i = first; i < last; ++i) {
    level[i] = inner_level(support.bounds, f[i], f_sd[i]);
    variance[i] = factor[i] * by_level(level[i]);
    const double sd = std::sqrt(variance[i]);
    const double h = (f_sd[i] * f_sd[i] + bias[i] * bias[i]) / variance[i];
    const double spread =
        is_held_out[i] > 0
            ? 1 + h
            : 1 - simd::min((tuning::kOwnShare + (1 - tuning::kOwnShare) * h) * h, 0.9);
    pearson[i] = (y[i] - f[i]) / (sd * std::sqrt(spread));
    const double room = simd::min(f[i] - support.near.low, support.near.high - f[i]);
    const double ratio = simd::clamp(room / sd, 1e-30, 1e30);
    normality[i] = ratio * ratio / (ratio * ratio + 0.5);
    const double share = is_held_out[i] > 0 ? 1 / (spread * spread) : simd::max(1 - h, 1e-9);
    reliability[i] = is_varying[i] * share * normality[i];
  }
}

}  // namespace

Residuals::Residuals(const Sample& sample, const WeightedRows& rows, const ReadingLimits& support,
                     int threads)
    : sample(sample),
      series(sample, rows.y, rows.weight),
      support(support),
      threads(threads),
      is_varying(outside_constant_stretches(series.y, support.bounds)) {
  for (Buffer<double>* values :
       {&f, &f_sd, &factor, &level, &variance, &pearson, &normality, &reliability}) {
    values->resize(size());
  }
  for (Buffer<double>* values : {&is_held_out_, &held_out_sd_, &bias_}) values->assign(size(), 0);
  is_isolated.assign(size(), 0);
  is_detail.assign(size(), 0);
}

void Residuals::read(const Smoother& smoother, const ScaledLink& link, std::size_t stride) {
  are_held_out_ = smoother.holds_rows_out();
  in_chunks(size(), threads, [&](std::size_t first, std::size_t last) {
    const std::size_t count = last - first;
    const PilotStorage part{{&f[first], count}, {&f_sd[first], count}, {&bias_[first], count}};
    smoother.read_held_out(first * stride, stride, part);
    std::fill_n(&is_held_out_[first], count, are_held_out_ ? 1.0 : 0.0);
    for (std::size_t k = 0; k < count && are_held_out_; ++k) part.bias[k] /= part.sd[k] + 0x1p-1000;
    link.undo(part.mean, part.sd);
    for (std::size_t k = 0; k < count; ++k) {
      part.bias[k] *= part.sd[k];
      part.mean[k] = simd::clamp(part.mean[k], support.bounds.low, support.bounds.high);
    }
  });
  for (const std::size_t place : outliers) {
    is_held_out_[place] = 1;
    held_out_sd_[place] = f_sd[place];
  }
  standardise();
}

void Residuals::standardise() {
  in_chunks(size(), threads, [&](std::size_t first, std::size_t last) {
    standardise_rows(*this, is_held_out_.data(), bias_.data(), first, last);
  });
  for (const std::size_t place : outliers) reliability[place] = 0;
}

// This is the morphological closing of V(f) by three places.
void Residuals::fill_notches() {
  if (by_level.is_flat()) return;
  Buffer<double> padded(size() + 4, 0);
  for (std::size_t i = 0; i < size(); ++i) padded[i + 2] = by_level(level[i]);
  const auto is_quieter = [](const double* a, const double* b) { return *a < *b; };
  bool has_moved = false;
  for (std::size_t i = 0; i < size(); ++i) {
    const double* here = &padded[i + 2];
    const double deep = tuning::kNotchDepth * here[0];
    if (std::max(here[-2], here[-1]) <= deep) continue;
    const double* rim =
        std::min({std::max_element(here - 2, here + 1), std::max_element(here - 1, here + 2),
                  std::max_element(here, here + 3)},
                 is_quieter);
    if (*rim <= deep) continue;
    f[i] = f[i + (rim - here)];
    f_sd[i] = f_sd[i + (rim - here)];
    is_held_out_[i] = 1;
    is_isolated[i] = series.y[i] == by_level.quietest ? 1 : 0;
    has_moved = true;
  }
  if (has_moved) standardise();
}

void Residuals::find_isolated() {
  is_isolated.assign(size(), are_held_out_ ? 1 : 0);
  if (are_held_out_) return;
  fill_notches();
  Buffer<double> precision(size());
  for (std::size_t i = 0; i < size(); ++i) precision[i] = 1 / variance[i];
  bool has_moved = false;
  for (const Spike& spike : find_spikes({series.x, series.y, precision}, {1, kFar}, threads)) {
    const std::size_t i = spike.place;
    is_isolated[i] = 1;
    const bool has_leverage = 20 * f_sd[i] * f_sd[i] > variance[i];
    const bool is_nearer = std::abs(series.y[i] - f[i]) < 0.7 * std::abs(series.y[i] - spike.level);
    if (!has_leverage || !is_nearer) continue;
    f[i] = std::clamp(spike.level, support.bounds.low, support.bounds.high);
    const double beside = std::min(f_sd[i > 0 ? i - 1 : i], f_sd[std::min(i + 1, size() - 1)]);
    f_sd[i] = std::max(std::min({f_sd[i], beside, std::sqrt(variance[i])}), held_out_sd_[i]);
    is_held_out_[i] = 1;
    has_moved = true;
  }
  if (has_moved) standardise();
}

}  // namespace locbayes::automatic
