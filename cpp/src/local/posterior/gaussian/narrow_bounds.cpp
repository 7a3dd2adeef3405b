// Take any polynomial P of the fit's degree, and the residuals r = (y - P) / σ. At any point, a
// window's fit is within β sd of P, where β² is the part of Σ w r² that the fit explains. With β₀
// that of the core, q² = Σ w r² over the rim, and η the rim's leverage under the core's fit,
//
//     β² ≤ β₀² + q²     and     β² ≤ (β₀ + q √η)² / (1 + η) if q > β₀ √η.
//
// P is one trend for all bins, lifted in each to meet the curve. Single precision is ample.
#include "local/posterior/gaussian/narrow_bounds.hpp"

#include <algorithm>

#include "local/posterior/gaussian/normal_equations.hpp"
#include "support/dispatch.hpp"

namespace locbayes {
namespace {

constexpr Index kBlock = 16;
constexpr Index kStride = NarrowBounds::kMostBins + 5 * kBlock;
constexpr Index kChunk = 256;
// Rows to a bin, beyond which the bounds would settle little.
constexpr Index kMostCrowded = 4;
// Beyond this many σ from the trend, sums of squares lose the noise's digits.
constexpr float kFurthest = 64;

// A core that is worse conditioned is not solved.
constexpr float kLeastPivot = 2e-3F, kLeastWeight = 1e-20F;
// This covers the rounding error of single precision.
constexpr float kShareOfSds = 0.98F;

// Where the table's rows start. The bins have their moments and then Σ w r², and so have the cores.
template <int kSize>
struct Rows {
  static constexpr Index kSquares = Moments<kSize>::kCount * kStride;
  static constexpr Index kCores = kSquares + kStride;
  // The range of the curve's height above the trend.
  static constexpr Index kLowest = 2 * kCores;
  static constexpr Index kHighest = kLowest + kStride;
  static constexpr Index kEnd = kHighest + kStride;
};

// The polynomial through the curve at its middle and ends, of at most the fit's degree.
struct Trend {
  Trend(Values x, Values values, int size, double noise_sd) : per_sd(1 / noise_sd) {
    const std::size_t middle = x.size() / 2;
    centre = x[middle];
    level = values[middle];
    const double before = (level - values.front()) / (centre - x.front());
    const double after = (values.back() - level) / (x.back() - centre);
    per_span = 1 / (x.back() - x.front());
    bend = size > 2 ? after - before : 0;
    slope = size > 1 ? before + (after - before) * per_span * (centre - x.front()) : 0;
  }

  LOCBAYES_INLINE float residual(double x, double y) const {
    const double trend = (x - centre) * (slope + bend * per_span * (x - centre));
    return static_cast<float>((y - level - trend) * per_sd);
  }

  double centre, level, slope, bend, per_span, per_sd;
};

// Tells whether all are near enough to the trend.
LOCBAYES_VECTORISED bool place(Values x, const double* y, const Bins bins, const Trend trend,
                               Index* bin, float* u, float* height) {
  Index far = 0;
#pragma omp simd reduction(+ : far)
  for (std::size_t i = 0; i < x.size(); ++i) {
    bin[i] = bins.of(x[i]);
    u[i] = static_cast<float>(bins.place(x[i]) - bin[i]) - 0.5F;
    height[i] = trend.residual(x[i], y[i]);
    far += std::abs(height[i]) < kFurthest ? 0 : 1;
  }
  return far == 0;
}

// A row's terms lie side by side while they are added to its bin's, so that this takes one step.
// `sums` is scratch for that.
template <int kSize>
LOCBAYES_VECTORISED_TEMPLATE void sum_rows(Binned& rows, const float* weight, Index bins,
                                           float* __restrict sums, float* __restrict table) {
  constexpr int kCount = Moments<kSize>::kCount;
  constexpr int kWidth = Moments<kSize>::kPadded;
  const auto size = static_cast<Index>(rows.bin.size());
  const Index* bin = rows.bin.data();
  Index* last = rows.last.data();
  float* __restrict squares = table + Rows<kSize>::kSquares;
  alignas(64) float terms[kChunk * kWidth];
  std::fill_n(sums, bins * kWidth, 0.0F);
  std::fill_n(squares, bins, 0.0F);
  for (Index first = 0; first < size; first += kChunk) {
    const Index count = simd::min(kChunk, size - first);
    const float* u = &rows.u[first];
    const float* r = &rows.height[first];
    const float* w = weight + first;
    for (Index i = 0; i < count; ++i) {
      const auto row = Moments<kSize, float>::of_point(u[i], r[i], w[i]);
      LOCBAYES_UNROLL
      for (int k = 0; k < kWidth; ++k) terms[i * kWidth + k] = k < kCount ? row.sums[k] : 0;
    }
    for (Index i = 0; i < count; ++i) {
      const Index own = bin[first + i];
      last[own] = first + i;
      squares[own] += w[i] * r[i] * r[i];
#pragma omp simd
      for (int k = 0; k < kWidth; ++k) sums[own * kWidth + k] += terms[i * kWidth + k];
    }
  }
  for (Index j = 0; j < bins; ++j) {
    LOCBAYES_UNROLL
    for (int k = 0; k < kCount; ++k) table[k * kStride + j] = sums[j * kWidth + k];
  }
}

void span_heights(Binned& centres, float* lowest, float* highest) {
  for (Index i = 0; i < static_cast<Index>(centres.bin.size()); ++i) {
    const Index bin = centres.bin[i];
    lowest[bin] = simd::min(lowest[bin], centres.height[i]);
    highest[bin] = simd::max(highest[bin], centres.height[i]);
    centres.last[bin] = i;
  }
}

template <int kSize>
LOCBAYES_INLINE bool is_sound(const NormalEquations<kSize, float>& equations) {
  return equations.least_pivot() > kLeastPivot * equations.pivot[0] + kLeastWeight;
}

// The sums of a bin or a core.
template <int kSize>
struct Sums {
  Moments<kSize, float> moments;
  float squares;

  LOCBAYES_INLINE explicit Sums(const float* column)
      : moments(Moments<kSize, float>::load(column, kStride)),
        squares(column[Rows<kSize>::kSquares]) {}
  LOCBAYES_INLINE void add(Sums other, float distance) {
    other.moments.shift(distance);
    moments.add(other.moments);
    squares += other.squares;
  }
  // Σ w (r - lift)²
  LOCBAYES_INLINE float squares_about(float lift) const {
    const float sum = moments.sums[Moments<kSize>::kOfX];
    return simd::max(squares + lift * (lift * moments.sums[0] - 2 * sum), 0.0F);
  }
};

// Whether the bounds settle the windows whose rim starts at `column`. The narrowest also speak for
// all windows inside them, of which none explains more than there is.
template <int kSize, bool kNarrowest>
LOCBAYES_INLINE bool settles(Sums<kSize> core, const float* column, Index half, float sds) {
  const float lowest = column[Rows<kSize>::kLowest + half];
  const float highest = column[Rows<kSize>::kHighest + half];
  const float lift = lowest / 2 + highest / 2;
  const Sums<kSize> left(column), right(column + half + half);
  const float rim_squares = left.squares_about(lift) + right.squares_about(lift);
  const float weight = left.moments.sums[0] + core.moments.sums[0] + right.moments.sums[0];
  float most = core.squares_about(lift) + rim_squares;
  if constexpr (!kNarrowest) {
    const float per_half = 1 / static_cast<float>(half);
    core.moments.raise(-lift);
    core.moments.stretch(per_half);
    const NormalEquations<kSize, float> equations(core.moments, 0);
    float first[kSize], last[kSize];
    equations.forward_powers(-1 - per_half / 2, first);
    equations.forward_powers(1 + per_half / 2, last);
    const float leverage = left.moments.sums[0] * equations.product(first, first) +
                           right.moments.sums[0] * equations.product(last, last);
    const float explained = equations.product(equations.projection, equations.projection);
    const float pull = leverage * rim_squares;
    const float held = (explained + 2 * std::sqrt(explained * pull) + pull) / (1 + leverage);
    const float bound = rim_squares > leverage * explained ? held : explained + rim_squares;
    most = is_sound(equations) ? bound : most;
  }
  // The curve strays from P by half its range, and a fit's sd is at least σ / √weight.
  const float allowed = sds - (highest - lowest) / 2 * std::sqrt(weight);
  return (most <= allowed * std::abs(allowed)) | (lowest > highest);
}

// Column i of the cores holds the bins strictly between i and i + 2 half, with u from the middle
// one. Two narrower cores and the bin between them make each. Marks those that are not settled.
template <int kSize, bool kNarrowest>
LOCBAYES_VECTORISED_TEMPLATE void mark_doubts(Index count, Index half, const float* __restrict bins,
                                              float* __restrict cores, float sds,
                                              Index* __restrict marks) {
  for (Index start = 0; start < count; start += kBlock) {
    alignas(64) float made[Moments<kSize>::kCount + 1][kBlock];
    const float* own = bins + start;
    const float* narrower = cores + start;
    for (Index i = 0; i < kBlock; ++i) {
      Sums<kSize> core(own + i + half);
      if constexpr (!kNarrowest) {
        core.add(Sums<kSize>(narrower + i), -0.5F * static_cast<float>(half));
        core.add(Sums<kSize>(narrower + i + half), 0.5F * static_cast<float>(half));
      }
      core.moments.store(&made[0][i], kBlock);
      made[Moments<kSize>::kCount][i] = core.squares;
      marks[start + i] = settles<kSize, kNarrowest>(core, own + i, half, sds) ? 0 : 1;
    }
    LOCBAYES_UNROLL
    for (int k = 0; k <= Moments<kSize>::kCount; ++k) {
#pragma omp simd
      for (Index i = 0; i < kBlock; ++i) cores[k * kStride + start + i] = made[k][i];
    }
  }
}

// Lists the places of the marks, which are few.
LOCBAYES_VECTORISED Index list_marks(Index count, const Index* marks, Index* places) {
  Index listed = 0;
  for (Index start = 0; start < count; start += kBlock) {
    Index any = 0;
#pragma omp simd reduction(+ : any)
    for (Index i = 0; i < kBlock; ++i) any += marks[start + i];
    if (any == 0) continue;
    for (Index i = start; i < start + kBlock; ++i) {
      places[listed] = i;
      listed += marks[i];
    }
  }
  return listed;
}

// The windows of some centres: each is its core and the rows of the rim that it reaches.
struct Windows {
  const float* cores;
  Index half;
  const Binned& rows;
  const float* weight;
  const Binned& centres;
  float blur;

  // With u from the centre and r from the curve. One that rounding leaves in doubt has no weight.
  template <int kSize>
  LOCBAYES_INLINE Moments<kSize, float> around(Index centre) const {
    const float u = centres.u[centre];
    auto sums = Moments<kSize, float>::load(cores + centres.bin[centre] - half, kStride);
    bool blurred = false;
    for (const Index side : {-1, 1}) {
      rows.for_each_in(centres.bin[centre] + side * half, [&](Index i) LOCBAYES_INLINE_LAMBDA {
        const float beyond = static_cast<float>(side) * (rows.u[i] - u);
        blurred |= std::abs(beyond) < blur;
        sums.add(Moments<kSize, float>::of_point(static_cast<float>(side * half) + rows.u[i],
                                                 rows.height[i], weight[i] * (beyond < 0)));
      });
    }
    sums.raise(-centres.height[centre]);
    sums.shift(-u);
    return blurred ? Moments<kSize, float>{} : sums;
  }
};

// Keeps the centres that are not within `sds` of their own window's fit, and counts them.
template <int kSize>
LOCBAYES_VECTORISED_TEMPLATE Index keep_far(const Windows windows, float sds, Index count,
                                            Index* centres) {
  Index kept = 0;
  for (Index start = 0; start < count; start += kBlock) {
    const Index some = simd::min(kBlock, count - start);
    alignas(64) float columns[Moments<kSize>::kCount][kBlock] = {};
    for (Index i = 0; i < some; ++i) {
      windows.around<kSize>(centres[start + i]).store(&columns[0][i], kBlock);
    }
    alignas(64) Index far[kBlock];
    for (Index i = 0; i < kBlock; ++i) {
      auto sums = Moments<kSize, float>::load(&columns[0][i], kBlock);
      sums.stretch(1 / static_cast<float>(windows.half));
      const NormalEquations<kSize, float> equations(sums, 0);
      float reader[kSize];
      equations.forward_powers(0, reader);
      const float apart = equations.product(reader, equations.projection);
      const bool close = apart * apart <= sds * sds * equations.product(reader, reader);
      far[i] = (close & is_sound(equations)) ? 0 : 1;
    }
    for (Index i = 0; i < some; ++i) {
      centres[kept] = centres[start + i];
      kept += far[i];
    }
  }
  return kept;
}

Index whole_blocks(Index count) { return (count + kBlock - 1) / kBlock * kBlock; }

}  // namespace

bool NarrowBounds::compare(Values x, Values values, double bin_width, Values sds) {
  const Index reach = static_cast<Index>(1U << (sds.size() - 1));
  bins_ = Bins(sample_, x.front() - reach * bin_width, bin_width);
  if (!bins_.sharp() || bins_.place(x.back()) + reach >= kMostBins) return false;
  count_ = bins_.of(x.back()) + 1 + reach;
  const Index first = bins_.count_before(0, sample_.x);
  const Index rows = bins_.count_before(count_, sample_.x) - first;
  if (rows > kMostCrowded * count_) return false;

  const Trend trend(x, values, size_, noise_sd_);
  const auto bin = [&](Values at, const double* heights, Binned& binned) {
    binned.bin.resize(at.size());
    binned.u.resize(at.size());
    binned.height.resize(at.size());
    binned.last.assign(count_, -1);
    return place(at, heights, bins_, trend, binned.bin.data(), binned.u.data(),
                 binned.height.data());
  };
  if (!bin(x, values.data(), centres_) ||
      !bin(Values(sample_.x).subspan(first, rows), sample_.y.data() + first, rows_)) {
    return false;
  }
  if (sample_.weight.empty()) {
    weight_.resize(std::max<std::size_t>(rows, weight_.size()), 1);
  } else {
    weight_.assign(sample_.weight.begin() + first, sample_.weight.begin() + first + rows);
  }
  with_constant<1, kMostBinned>(size_, [&](auto size) { check_windows<size()>(sds); });
  return true;
}

template <int kSize>
void NarrowBounds::check_windows(Values sds) {
  using Row = Rows<kSize>;
  table_.resize(Row::kEnd + kStride * Moments<kSize>::kPadded);
  float* table = table_.data();
  const Index padded = whole_blocks(count_) + 3 * kBlock;
  std::fill_n(table + Row::kLowest, padded, kFurthest);
  std::fill_n(table + Row::kHighest, padded, -kFurthest);
  sum_rows<kSize>(rows_, weight_.data(), padded, table + Row::kEnd, table);
  span_heights(centres_, table + Row::kLowest, table + Row::kHighest);

  const float blur = static_cast<float>(bins_.blur()) + 1e-6F;
  float* cores = table + Row::kCores;
  doubts_.resize(sds.size());
  for (std::size_t k = 0; k < sds.size(); ++k) {
    const Index half = static_cast<Index>(1U << k);
    // The first pass also fills the columns that the last block of a later one reads.
    const Index count = whole_blocks(count_ - 2 * half) + (k == 0 ? kBlock : 0);
    const float allowed = kShareOfSds * static_cast<float>(sds[k]);
    alignas(64) Index marks[kStride], places[kStride];
    (k == 0 ? mark_doubts<kSize, true> : mark_doubts<kSize, false>)(count, half, table, cores,
                                                                    allowed, marks);
    const Index marked = list_marks(count, marks, places);
    std::vector<Index>& doubts = doubts_[k];
    doubts.clear();
    for (const Index* i = places + marked; i-- != places;) {
      centres_.for_each_in(*i + half, [&](Index centre) { doubts.push_back(centre); });
    }
    std::reverse(doubts.begin(), doubts.end());
    // Many doubts are quicker to settle by fits in bulk.
    if (k == 0 || marked > count / 4) continue;
    const Windows windows{cores, half, rows_, weight_.data(), centres_, blur};
    doubts.resize(
        keep_far<kSize>(windows, allowed, static_cast<Index>(doubts.size()), doubts.data()));
  }
}

}  // namespace locbayes
