#include "methods/tilings/readings.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "support/parallel.hpp"
#include "support/require.hpp"

namespace locbayes::tilings {
namespace {

// -ln U is exponential. Its long tail would pass for spikes in a Gaussian fit, so that fit sees
// readings that reach no further than this below their neighbours. The cut noise has about this
// mean. Its variance is 0.5, but it is skewed, so it is taken for more.
constexpr double kDeepest = 1.8;
constexpr int kNeighbours = 4;
constexpr double kCutMean = 0.88;
constexpr double kCutVariance = 0.75;

LOCBAYES_VECTORISED void logarithms(const double* y, std::size_t count, double lowest,
                                    double* out) {
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) out[i] = simd::log(simd::max(y[i], lowest));
}

// A few zeros in a row are evidence of a ceiling near 0, unless zeros are common enough among the
// other readings to make such a run by chance. Then they are read as typical of their lower side.
void raise_stray_zeros(Values y, Span<double> logarithm) {
  constexpr double kLeastChance = 0.01;
  constexpr std::size_t kAround = 16;
  std::vector<std::pair<std::size_t, std::size_t>> runs;
  double positive = y.size();
  for (std::size_t i = 0; i < y.size(); ++i) {
    if (y[i] > 0) continue;
    if (i == 0 || y[i - 1] > 0) runs.emplace_back(i, i);
    ++runs.back().second;
    positive -= 1;
  }
  if (positive == 0) return;
  const double rate = runs.size() / (positive + 1);
  const auto highest = [&](std::size_t from, std::size_t to) {
    return from < to ? *std::max_element(y.begin() + from, y.begin() + to) : kInfinity;
  };
  for (const auto& [first, last] : runs) {
    if (positive * std::pow(rate, last - first) < kLeastChance) continue;
    const std::size_t from = first - std::min(first, kAround);
    const std::size_t to = std::min(last + kAround, y.size());
    const double level = std::min(highest(from, first), highest(last, to));
    std::fill_n(&logarithm[first], last - first, std::log(level / 2));
  }
}

// A reading is raised only if it has higher neighbours on both sides, so that peaks stay narrow.
LOCBAYES_VECTORISED void cut_tail(Values y, std::size_t first, std::size_t last, double* out) {
  const auto cut = [&](std::size_t i, auto neighbour) {
    double before = -kInfinity;
    double after = -kInfinity;
    LOCBAYES_UNROLL
    for (int step = 1; step <= kNeighbours; ++step) {
      before = simd::max(before, neighbour(i, -step));
      after = simd::max(after, neighbour(i, step));
    }
    out[i] = simd::max(y[i], simd::min(before, after) - kDeepest) + kCutMean;
  };
  const std::size_t inner_first = simd::clamp<std::size_t>(kNeighbours, first, last);
  const std::size_t inner_last =
      simd::clamp(y.size() - simd::min<std::size_t>(kNeighbours, y.size()), inner_first, last);
  LOCBAYES_INDEPENDENT
  for (std::size_t i = inner_first; i < inner_last; ++i) {
    cut(i, [&](std::size_t at, int step) { return y[at + step]; });
  }
  // Past an end, the neighbours on the other side stand in.
  const auto mirrored = [&](std::size_t at, int step) {
    return y[at + step < y.size() ? at + step : (at - step < y.size() ? at - step : at)];
  };
  for (std::size_t i = first; i < inner_first; ++i) cut(i, mirrored);
  for (std::size_t i = inner_last; i < last; ++i) cut(i, mirrored);
}

}  // namespace

Readings::Readings(const Sample& sample, const Law& law, int threads)
    : x_scale(sample.span() > 0 ? std::ldexp(1.0, -std::ilogb(sample.span())) : 1),
      weighted_(!sample.weight.empty()),
      x_(sample.x.size()),
      y_(sample.y),
      weight_(sample.x.size()) {
  const double rows = sample.size();
  const double total = std::accumulate(sample.weight.begin(), sample.weight.end(), 0.0);
  const double weight_scale = sample.weight.empty() ? 1 : rows / total;
  in_chunks(x_.size(), threads, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i) x_[i] = sample.x[i] * x_scale;
    std::fill(&weight_[first], &weight_[first] + (last - first), weight_scale);
    if (sample.weight.empty()) return;
    for (std::size_t i = first; i < last; ++i) weight_[i] *= sample.weight[i];
  });
  find_ties(!sample.site.empty());

  size_scale = std::sqrt(weight_scale);
  const bool given = !law.size_is_estimated();
  const double size = std::max(law.rough_size() * size_scale, given ? sample.y_rounding() : 0);
  gaussian = {size * size, given, 0, std::pow(sample.y_rounding(), 2), rows};
  switch (law.likelihood()) {
    case Likelihood::kQuadratic:
      break;
    case Likelihood::kEdge:
    case Likelihood::kFamily:
    case Likelihood::kGeneral:
      refuse("Tilings does not take this law");
    case Likelihood::kBand:
      size_per_sd = std::sqrt(3.0);
      gaussian.variance /= 3;
      limits = Limits{{}, {}, 0, size, true, given ? size : 0};
      add_side(1, y_, true);
      add_side(-1, y_, true);
      break;
    case Likelihood::kCeiling:
      gaussian.variance = kCutVariance;
      gaussian.given = true;
      limits = Limits{{}, {}, 1, 1, false, 0};
      take_logarithms(sample, law.lowest_reading(), threads);
      break;
  }
  if (!limits.sides.empty()) add_rates();
  if (!ties_.empty()) merge_ties();
}

// With g = ln f, the likelihood 1/f on f ≥ y is exp(-g) on g ≥ ln y.
void Readings::take_logarithms(const Sample& sample, double lowest, int threads) {
  logarithmic = true;
  const Span<double> exact = owned_.emplace_back(y_.size());
  const Span<double> cut = owned_.emplace_back(y_.size());
  in_chunks(y_.size(), threads, [&](std::size_t first, std::size_t last) {
    logarithms(&y_[first], last - first, lowest, &exact[first]);
  });
  if (sample.lowest_y == 0) raise_stray_zeros(y_, exact);
  in_chunks(y_.size(), threads,
            [&](std::size_t first, std::size_t last) { cut_tail(exact, first, last, cut.data()); });
  add_side(1, exact, false);
  y_ = cut;
}

// Only next to 0 can distinct x be so close that the powers of their distance underflow. There they
// are rounded to about 1e-28 of the span.
void Readings::find_ties(bool known) {
  constexpr double kTiny = 0x1p-41;
  const auto first = std::lower_bound(x_.begin(), x_.end(), -kTiny);
  const auto last = std::upper_bound(first, x_.end(), kTiny);
  for (auto x = first; x < last; ++x) *x = std::ldexp(std::floor(std::ldexp(*x, 92)), -92);
  if (!known && std::adjacent_find(first, last) == last) return;
  for (std::size_t i = 0; i < x_.size(); ++i) {
    if (i == 0 || x_[i] > x_[i - 1]) ties_.push_back(i);
  }
  ties_.push_back(x_.size());
}

// Of the rows that share an x, only the one with the tightest limit counts.
void Readings::add_side(double sign, Values y, bool gives) {
  Side side{sign, y, {}, gives ? 1.0 : 0.0};
  if (gives && weighted_) {
    Buffer<double>& give = owned_.emplace_back(y.size());
    for (std::size_t i = 0; i < y.size(); ++i) give[i] = 1 / std::sqrt(weight_[i]);
    side.give = give;
  }
  if (!ties_.empty()) {
    const auto room = [&](std::size_t i) { return side.give_at(i) * limits.scale - sign * y[i]; };
    Buffer<double> tightest_y(ties_.size() - 1);
    Buffer<double> tightest_give(ties_.size() - 1);
    for (std::size_t tie = 0; tie + 1 < ties_.size(); ++tie) {
      std::size_t tightest = ties_[tie];
      for (std::size_t i = tightest; i < ties_[tie + 1]; ++i) {
        if (room(i) < room(tightest)) tightest = i;
      }
      tightest_y[tie] = y[tightest];
      tightest_give[tie] = side.give_at(tightest);
    }
    side.y = owned_.emplace_back(std::move(tightest_y));
    side.give = owned_.emplace_back(std::move(tightest_give));
  }
  limits.sides.push_back(side);
}

void Readings::add_rates() {
  limits.rate = weight_;
  if (!weighted_ && ties_.empty()) return;
  Buffer<double>& rate = owned_.emplace_back();
  for (std::size_t i = 0; i < x_.size(); ++i) {
    if (i == 0 || x_[i] > x_[i - 1]) rate.push_back(0.0);
    rate.back() += std::sqrt(weight_[i]);
  }
  limits.rate = rate;
}

void Readings::merge_ties() {
  Buffer<double> means(ties_.size() - 1);
  for (std::size_t tie = 0; tie < means.size(); ++tie) {
    double total = 0;
    double mean = y_[ties_[tie]];
    for (std::size_t i = ties_[tie]; i < ties_[tie + 1]; ++i) {
      const double offset = y_[i] - mean;
      gaussian.tied_squares += offset * offset * weight_[i] * (total / (total + weight_[i]));
      total += weight_[i];
      mean += offset * (weight_[i] / total);
    }
    x_[tie] = x_[ties_[tie]];
    weight_[tie] = total;
    means[tie] = mean;
  }
  x_.resize(means.size());
  weight_.resize(means.size());
  y_ = owned_.emplace_back(std::move(means));
}

}  // namespace locbayes::tilings
