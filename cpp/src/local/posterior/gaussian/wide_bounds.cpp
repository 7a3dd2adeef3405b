// Let p be the fit to a window's core, and write the powers φ(u) in the basis that makes the core's
// normal matrix I. The rim's rows, with residuals e = y - p, then move the fit at the centre u₀ by
//
//     φ₀ᵀ (I + Δ)⁻¹ g,     where g = Σ w e φ and Δ = Σ w φ φᵀ,
//
// and leave it the variance σ² φ₀ᵀ (I + Δ)⁻¹ φ₀. Within a bin φ hardly changes, so g is about φ(±1)
// times a partial sum of w e. Abel's summation bounds the rest.
#include "local/posterior/gaussian/wide_bounds.hpp"

#include <algorithm>
#include <array>

#include "local/posterior/gaussian/normal_equations.hpp"
#include "support/dispatch.hpp"
#include "support/parallel.hpp"

namespace locbayes {
namespace {

// Not a power of two, so that the rows do not compete for one set of the cache.
constexpr Index kCoreStride = Enclosures::kMost + 8;

template <int kSize>
struct Bin {
  static constexpr int kMean = Moments<kSize>::kOfX;
  static constexpr int kLeastSum = Moments<kSize>::kCount;
  static constexpr int kMostSum = kLeastSum + 1;

  // Its moments with v from `level`, and u from a point `distance` bins before its middle.
  LOCBAYES_INLINE static Moments<kSize> seen_from(const double* column, Index stride,
                                                  double distance, double level) {
    Moments<kSize> moments = Moments<kSize>::load(column, stride);
    const double mean = moments.sums[kMean];
    moments.sums[kMean] = 0;
    moments.raise(mean - level);
    moments.shift(distance);
    return moments;
  }
};

// Fills the columns of the bins [bin, end), and their first rows.
template <int kSize>
LOCBAYES_VECTORISED_TEMPLATE void sum_bins(const Sample& sample, const Bins bins, Index bin,
                                           Index end, Index* first_row, double* table,
                                           Index stride) {
  const double* x = sample.x.data();
  const double* y = sample.y.data();
  const double* weights = sample.weight.empty() ? nullptr : sample.weight.data();
  const Index rows = sample.size();
  Index row = bins.count_before(bin, sample.x);
  for (; bin < end; ++bin) {
    const Index first = first_row[bin] = row;
    const double level = y[simd::min(first, rows - 1)];
    Moments<kSize> moments{};
    for (; row < rows && bins.place(x[row]) < bin + 1; ++row) {
      const double u = bins.place(x[row]) - (bin + 0.5);
      moments.add(Moments<kSize>::of_point(u, y[row] - level, weights ? weights[row] : 1));
    }
    const double rise = row > first ? moments.sums[Bin<kSize>::kMean] / moments.sums[0] : 0;
    const double mean = level + rise;
    moments.raise(-rise);
    moments.sums[Bin<kSize>::kMean] = mean;
    moments.store(table + bin, stride);
    double sum = 0, least = 0, most = 0;
    for (Index i = first; i < row; ++i) {
      sum += (weights ? weights[i] : 1) * (y[i] - mean);
      least = simd::min(sum, least);
      most = simd::max(sum, most);
    }
    table[std::ptrdiff_t{Bin<kSize>::kLeastSum} * stride + bin] = least;
    table[std::ptrdiff_t{Bin<kSize>::kMostSum} * stride + bin] = most;
  }
}

// The columns of the bins that a batch of windows needs.
struct Batch {
  Index count, half, stride;
  const double* rim[2];
  const double* leaving;
  double level, noise_sd;

  // Sums are taken from the middle of the batch. This is bin j's distance from there.
  LOCBAYES_INLINE double distance(Index j) const { return j - count / 2.0; }
};

// Slides the first core along the batch. Returns the greatest weight that one had.
template <int kSize>
LOCBAYES_VECTORISED_TEMPLATE double slide_core(const Batch batch, Moments<kSize> core,
                                               double* __restrict cores) {
  LOCBAYES_INDEPENDENT
  for (Index j = 0; j < batch.count; ++j) {
    const double distance = batch.distance(j);
    Moments<kSize> step =
        Bin<kSize>::seen_from(batch.rim[1] + j, batch.stride, distance + batch.half, batch.level);
    step.add(Bin<kSize>::seen_from(batch.leaving + j, batch.stride, distance + 1 - batch.half,
                                   batch.level),
             -1);
    step.store(cores + j, kCoreStride);
  }
  double heaviest = 0;
  for (Index j = 0; j < batch.count; ++j) {
    const Moments<kSize> step = Moments<kSize>::load(cores + j, kCoreStride);
    core.store(cores + j, kCoreStride);
    heaviest = simd::max(core.sums[0], heaviest);
    core.add(step);
  }
  return heaviest;
}

// Here u is ±1 at the middles of the rim's bins, and a bin reaches ε from its middle.
template <int kSize>
LOCBAYES_VECTORISED_TEMPLATE void bound_fits(const Batch batch, const double* __restrict cores,
                                             double heaviest, Enclosures& __restrict out) {
  // These cover the rounding error of the sliding sums, and of the fits that are to be bounded.
  constexpr double kLeastPivot = 1e-4, kShareOfSd = 3e-3, kShareOfFit = 1e-6;
  const double epsilon = 0.5 / batch.half;
  LOCBAYES_INDEPENDENT
  for (Index j = 0; j < batch.count; ++j) {
    Moments<kSize> core = Moments<kSize>::load(cores + j, kCoreStride);
    core.shift(-batch.distance(j));
    core.stretch(2 * epsilon);
    const NormalEquations<kSize> equations(core, 0);

    // p = Σ t u^k, and t_k has the sd σ lengths[k].
    double t[kSize + 1] = {}, lengths[kSize], centre[kSize];
    equations.forward_powers(0, centre);
    LOCBAYES_UNROLL
    for (int k = 0; k < kSize; ++k) {
      double reader[kSize] = {};
      reader[k] = 1;
      equations.forward(reader, reader);
      lengths[k] = std::sqrt(equations.product(reader, reader));
      t[k] = equations.product(reader, equations.projection);
    }
    const double norm = lengths[0];

    // How far φ can move within the middle bin and within one of the rim, and p likewise.
    double sway = 0, rim_sway = 0, bend = 0, rim_rise = 0;
    double power = 1, rim_power = epsilon / (1 + epsilon);
    LOCBAYES_UNROLL
    for (int k = 0; k < kSize; ++k) {
      sway += k > 0 ? lengths[k] * power : 0;
      bend += std::abs(t[k]) * (k > 1 ? power + kShareOfFit : kShareOfFit);
      rim_sway += lengths[k] * k * rim_power;
      rim_rise += std::abs(t[k]) * k * rim_power;
      power *= epsilon;
      rim_power *= 1 + epsilon;
    }

    // To first order the rim moves the fit by `shift`, give or take `error`. `pull` bounds |g|, and
    // `damping` what Δ and u₀ add for each unit of it. `lost` bounds φ₀ᵀ Δ φ₀.
    double shift = 0, error = bend, pull = 0, damping = sway, lost = 0;
    LOCBAYES_UNROLL
    for (int side = 0; side < 2; ++side) {
      const double* bin = batch.rim[side] + j;
      const auto read = [&](int row) { return bin[std::ptrdiff_t{row} * batch.stride]; };
      double rim[kSize];
      equations.forward_powers(side == 0 ? -1 : 1, rim);
      const double kernel = equations.product(centre, rim);
      const double length = std::sqrt(equations.product(rim, rim)) + rim_sway;
      const double weight = read(0);
      const double total = weight * (read(Bin<kSize>::kMean) - batch.level -
                                     equations.product(rim, equations.projection));
      // The range of the partial sums of w e. On the left they run from the bin's far end.
      const double least = side == 0 ? -read(Bin<kSize>::kMostSum) : read(Bin<kSize>::kLeastSum);
      const double most = side == 0 ? -read(Bin<kSize>::kLeastSum) : read(Bin<kSize>::kMostSum);
      const double middle = (least + most + total) / 2;
      const double reach = (most - least + std::abs(total)) / 2 + weight * rim_rise;
      const double largest = std::abs(middle) + reach;
      const double steepest = std::abs(kernel) + norm * rim_sway + sway * length;
      shift += kernel * middle;
      error += std::abs(kernel) * reach + 3 * norm * rim_sway * largest;
      pull += largest * (length + 2 * rim_sway);
      damping += weight * steepest * length;
      lost += weight * steepest * steepest;
    }
    error += damping * pull + kShareOfSd * batch.noise_sd * norm;

    const bool trusted = equations.least_pivot() > kLeastPivot * heaviest;
    const double value = batch.level + (t[0] + shift);
    const double shortest = simd::max(norm - sway, 0.0);
    const double least_norm = std::sqrt(simd::max(shortest * shortest - lost, 0.0));
    out.value[0][j] = trusted ? value - t[1] * epsilon : 0.0;
    out.value[1][j] = trusted ? value + t[1] * epsilon : 0.0;
    out.error[j] = trusted ? error : kInfinity;
    out.least_sd[j] = trusted ? batch.noise_sd * least_norm : 0.0;
    out.most_sd[j] = trusted ? batch.noise_sd * (norm + sway) : kInfinity;
  }
}

}  // namespace

WideBounds::WideBounds(const Sample& sample, int size, const Bins& bins, int threads)
    : sample_(sample),
      size_(size),
      bins_(bins),
      count_(bins.of(sample.x.back()) + 1),
      stride_(count_ + 2 * kPadding),
      first_row_(count_ + 1),
      table_(std::size_t{1} * stride_ * (3 * size + 1)) {
  for (double* row = table_.data(); row < table_.data() + table_.size(); row += stride_) {
    std::fill_n(row, kPadding, 0.0);
    std::fill_n(row + kPadding + count_, kPadding, 0.0);
  }
  first_row_[count_] = sample.size();
  constexpr Index kTask = 2048;
  parallel_for((count_ + kTask - 1) / kTask, threads, [&](std::size_t task) {
    const auto first = static_cast<Index>(task) * kTask;
    with_constant<1, kMostBinned>(size, [&](auto known) {
      sum_bins<known()>(sample, bins, first, std::min(count_, first + kTask), first_row_.data(),
                        &table_[kPadding], stride_);
    });
  });
}

const double* WideBounds::column(Index bin) const {
  return &table_[kPadding + std::clamp(bin, -kPadding, count_)];
}

void WideBounds::enclose(const BulkPosterior& bulk, Index half, Index first, Index count,
                         Enclosures& out) const {
  const auto first_row = [&](Index bin) { return first_row_[std::clamp(bin, 0, count_)]; };
  const Batch batch{(count + 7) / 8 * 8,
                    half,
                    stride_,
                    {column(first - half), column(first + half)},
                    column(first + 1 - half),
                    sample_.y[std::min(first_row(first), sample_.size() - 1)],
                    bulk.noise_sd()};
  const Anchor anchor{{bins_.middle(first - batch.distance(0)), bins_.width()}, batch.level};
  with_constant<1, kMostBinned>(size_, [&](auto size) {
    Moments<size()> core;
    bulk.sum(first_row(first + 1 - half), first_row(first + half), anchor, core.sums);
    alignas(64) double cores[Moments<size()>::kCount * kCoreStride];
    bound_fits<size()>(batch, cores, slide_core(batch, core, cores), out);
  });
}

}  // namespace locbayes
