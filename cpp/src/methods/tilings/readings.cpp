#include "methods/tilings/readings.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/parallel.hpp"

namespace locbayes::tilings {
namespace {

// -ln U is exponential. Its long tail would pass for spikes in a Gaussian fit, so that fit sees
// readings that reach no further than this below their neighbours. The cut noise has about this
// mean and variance.
constexpr double kDeepest = 2;
constexpr std::size_t kNeighbours = 3;
constexpr double kCutMean = 0.88;
constexpr double kCutVariance = 0.55;

LOCBAYES_VECTORISED void logarithms(const double* y, std::size_t count, double lowest,
                                    double* out) {
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) out[i] = simd::log(simd::max(y[i], lowest));
}

LOCBAYES_VECTORISED void cut_tail(Values y, std::size_t first, std::size_t last, double* out) {
  for (std::size_t i = first; i < last; ++i) out[i] = y[i] + kCutMean;
  for (std::size_t step = 1; step <= kNeighbours && step < y.size(); ++step) {
    const auto raise = [&](std::size_t i, std::size_t neighbour) {
      out[i] = simd::max(out[i], y[neighbour] + (kCutMean - kDeepest));
    };
    for (std::size_t i = simd::max(first, step); i < last; ++i) raise(i, i - step);
    const std::size_t end = simd::min(last, y.size() - step);
    for (std::size_t i = first; i < end; ++i) raise(i, i + step);
  }
}

}  // namespace

Readings::Readings(const Sample& sample, const Law& law, int threads)
    : x_scale(sample.span() > 0 ? std::ldexp(1.0, -std::ilogb(sample.span())) : 1),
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

  size_scale = std::sqrt(weight_scale);
  const double size = law.rough_size() * size_scale;
  const bool given = !law.size_is_estimated();
  gaussian = {size * size, given, 0, std::pow(sample.y_rounding(), 2), rows};
  switch (law.likelihood()) {
    case Likelihood::kQuadratic:
      break;
    case Likelihood::kBand:
      size_per_sd = std::sqrt(3.0);
      gaussian.variance /= 3;
      limits = Limits{{}, 0, size, given};
      add_side(sample, 1, y_, true);
      add_side(sample, -1, y_, true);
      break;
    case Likelihood::kCeiling:
      gaussian.variance = kCutVariance;
      gaussian.given = true;
      limits = Limits{{}, 1, 1, true};
      take_logarithms(sample, law.lowest_reading(), threads);
      break;
  }
  if (!sample.site.empty()) merge_ties(sample);
}

// With g = ln f, the likelihood 1/f on f ≥ y is exp(-g) on g ≥ ln y.
void Readings::take_logarithms(const Sample& sample, double lowest, int threads) {
  logarithmic = true;
  const Span<double> exact = owned_.emplace_back(y_.size());
  const Span<double> cut = owned_.emplace_back(y_.size());
  in_chunks(y_.size(), threads, [&](std::size_t first, std::size_t last) {
    logarithms(&y_[first], last - first, lowest, &exact[first]);
  });
  in_chunks(y_.size(), threads,
            [&](std::size_t first, std::size_t last) { cut_tail(exact, first, last, cut.data()); });
  add_side(sample, 1, exact, false);
  y_ = cut;
}

// Of the rows that share an x, only the one with the tightest limit counts.
void Readings::add_side(const Sample& sample, double sign, Values y, bool gives) {
  Side side{sign, y, {}, gives ? 1.0 : 0.0};
  if (gives && !sample.weight.empty()) {
    Buffer<double>& give = owned_.emplace_back(y.size());
    for (std::size_t i = 0; i < y.size(); ++i) give[i] = 1 / std::sqrt(weight_[i]);
    side.give = give;
  }
  if (!sample.site.empty()) {
    const auto room = [&](Index i) { return side.give_at(i) * limits->scale - sign * y[i]; };
    Buffer<double> tightest_y;
    Buffer<double> tightest_give;
    for (Index first = 0, last = 0; first < sample.size(); first = last) {
      last = sample.end_of_tie(first);
      Index tightest = first;
      for (Index i = first; i < last; ++i) tightest = room(i) < room(tightest) ? i : tightest;
      tightest_y.push_back(y[tightest]);
      tightest_give.push_back(side.give_at(tightest));
    }
    side.y = owned_.emplace_back(std::move(tightest_y));
    side.give = owned_.emplace_back(std::move(tightest_give));
  }
  limits->sides.push_back(side);
}

void Readings::merge_ties(const Sample& sample) {
  Buffer<double> means;
  for (Index first = 0, last = 0; first < sample.size(); first = last) {
    last = sample.end_of_tie(first);
    double total = 0;
    double mean = y_[first];
    for (Index i = first; i < last; ++i) {
      const double offset = y_[i] - mean;
      gaussian.tied_squares += offset * offset * weight_[i] * (total / (total + weight_[i]));
      total += weight_[i];
      mean += offset * (weight_[i] / total);
    }
    x_[means.size()] = x_[first];
    weight_[means.size()] = total;
    means.push_back(mean);
  }
  x_.resize(means.size());
  weight_.resize(means.size());
  y_ = owned_.emplace_back(std::move(means));
}

}  // namespace locbayes::tilings
