#include "local/posterior/edge/scanner.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace locbayes {
namespace {

constexpr Index kBlock = 16;
constexpr Index kBlocksAtOnce = 128;

std::pair<Index, Index> whole_blocks(Index first, Index last) {
  const Index begin = (first + kBlock - 1) / kBlock;
  return {begin, std::max(begin, last / kBlock)};
}

// Writes the slack of some rows of the sample.
LOCBAYES_VECTORISED void find_slacks(const Sample& sample, const LimitRule rule,
                                     const ReferencePolynomial& reference, Index first, Index count,
                                     double* slacks) {
  const Frame frame = reference.frame;
  const Coefficients polynomial = reference.polynomial;
  const double* x = &sample.x[first];
  const double* y = &sample.y[first];
  double scale[kBlock];
  std::fill_n(scale, kBlock, 1.0);
  for (Index i = 0; i < count && !sample.weight.empty(); ++i) {
    scale[i] = 1 / std::sqrt(sample.weight[first + i]);
  }
#pragma omp simd
  for (Index i = 0; i < count; ++i) {
    const double height = evaluate(polynomial, kMaxCoefficients, frame(x[i])) - rule.reading(y[i]);
    slacks[i] = simd::min(height + rule.below * scale[i], rule.above * scale[i] - height);
  }
}

// Writes a lower bound on the slack of the rows in each of some blocks.
LOCBAYES_VECTORISED void bound_slacks(const ReferencePolynomial& reference, const double* middle,
                                      const double* half, const double* low, const double* high,
                                      Index count, double* bounds) {
  const Frame frame = reference.frame;
  const Coefficients polynomial = reference.polynomial;
  Coefficients derivative{};
  double concavity = 0;
  for (int p = 1; p < kMaxCoefficients; ++p) {
    derivative[p - 1] = p * polynomial[p];
    concavity += p * (p - 1) / 2.0 * std::abs(polynomial[p]);
  }
#pragma omp simd
  for (Index k = 0; k < count; ++k) {
    const double u = frame(middle[k]), reach = half[k] * (1 / frame.scale);
    const double f = evaluate(polynomial, kMaxCoefficients, u);
    const double slope = std::abs(evaluate(derivative, kMaxCoefficients - 1, u));
    bounds[k] = simd::min(f - low[k], high[k] - f) - reach * (slope + reach * concavity);
  }
}

}  // namespace

Scanner::Scanner(const Sample& sample, const LimitRule& rule, int size)
    : sample_(sample), rule_(rule), size_(size) {
  const Index blocks = sample.size() / kBlock;
  for (Buffer<double>* column : {&middle_, &half_, &low_, &high_}) column->resize(blocks);
  for (Index k = 0; k < blocks; ++k) {
    const Index first = k * kBlock;
    half_[k] = (sample.x[first + kBlock - 1] - sample.x[first]) / 2;
    middle_[k] = sample.x[first] + half_[k];
    half_[k] += std::abs(middle_[k]) * 0x1p-52;
    low_[k] = -kInfinity;
    high_[k] = kInfinity;
    for (Index i = first; i < first + kBlock; ++i) {
      const RowLimits row = rule(sample, i);
      low_[k] = simd::max(low_[k], row.low);
      high_[k] = simd::min(high_[k], row.high);
    }
  }
}

template <class Visit>
void Scanner::for_each_row(const ReferencePolynomial& reference, Index first, Index last,
                           const Visit& visit) const {
  if (first >= last) return;
  double slacks[kBlock];
  find_slacks(sample_, rule_, reference, first, last - first, slacks);
  for (Index row = first; row < last; ++row) visit(row, slacks[row - first]);
}

void Scanner::bound_blocks(const ReferencePolynomial& reference, Index first, Index count,
                           double* bounds) const {
  bound_slacks(reference, &middle_[first], &half_[first], &low_[first], &high_[first], count,
               bounds);
}

void Scanner::near(const ReferencePolynomial& reference, double margin, Index first, Index last,
                   Buffer<RowLimits>& kept) const {
  const double furthest = reference.slack + margin;
  const auto keep = [&](Index row, double slack) {
    if (slack <= furthest) kept.push_back(rule_(sample_, row));
  };
  const auto [begin, end] = whole_blocks(first, last);
  kept.clear();
  for_each_row(reference, first, std::min(last, begin * kBlock), keep);
  for (Index k = begin; k < end; k += kBlocksAtOnce) {
    const Index count = std::min(kBlocksAtOnce, end - k);
    double bounds[kBlocksAtOnce];
    bound_blocks(reference, k, count, bounds);
    for (Index j = 0; j < count; ++j) {
      if (bounds[j] <= furthest)
        for_each_row(reference, (k + j) * kBlock, (k + j + 1) * kBlock, keep);
    }
  }
  for_each_row(reference, end * kBlock, last, keep);
}

// Each run tries its most promising block first, and the others only if that holds no such row.
void Scanner::some_below(const ReferencePolynomial& reference, double limit, Index first,
                         Index last, Buffer<RowLimits>& kept) const {
  const auto keep_tightest = [&](Index from, Index to) {
    double least = limit;
    Index found = -1;
    for_each_row(reference, from, to, [&](Index row, double slack) {
      found = slack < least ? row : found;
      least = simd::min(slack, least);
    });
    if (found >= 0) kept.push_back(rule_(sample_, found));
    return found >= 0;
  };
  constexpr Index kRuns = 10;
  const auto [begin, end] = whole_blocks(first, last);
  const Index run = std::min((end - begin) / kRuns + 1, kBlocksAtOnce);
  kept.clear();
  keep_tightest(first, std::min(last, begin * kBlock));
  for (Index k = begin; k < end; k += run) {
    const Index count = std::min(run, end - k);
    double bounds[kBlocksAtOnce];
    bound_blocks(reference, k, count, bounds);
    const auto serves = [&](Index j) {
      return bounds[j] < limit && keep_tightest((k + j) * kBlock, (k + j + 1) * kBlock);
    };
    Index best = 0;
    double least = bounds[0];
    for (Index j = 1; j < count; ++j) {
      best = bounds[j] < least ? j : best;
      least = simd::min(bounds[j], least);
    }
    if (!(least < limit) || serves(best)) continue;
    for (Index j = 0; j < count && (j == best || !serves(j));) ++j;
  }
  keep_tightest(end * kBlock, last);
}

}  // namespace locbayes
