#include "local/posterior/general/series.hpp"

#include <algorithm>

#include "support/parallel.hpp"
#include "support/simd.hpp"

namespace locbayes {
namespace {

// The most moments in the last term of a series of the highest order, and in any earlier term.
constexpr int kMostInLast = 512;
constexpr int kMostInEarlier = 256;

LOCBAYES_VECTORISED void add_columns(const double* block, int rows, int width,
                                     const std::size_t* offsets, double* entries) {
  for (int i = 0; i < rows; ++i) {
    double* sums = entries + offsets[i];
    sums[0] += 1;
#pragma omp simd
    for (int k = 1; k < width; ++k) sums[k] += block[k * std::ptrdiff_t{Design::kBlock} + i];
  }
}

}  // namespace

void RowSeries::assign(Span<const Index> rows, int highest) {
  order = highest;
  places.assign(rows.begin(), rows.end());
  for (int k = 0; k < order; ++k) resize_column(derivatives[k], count());
}

SeriesBasis::SeriesBasis(int dimensions, int degree, bool highest)
    : order_(highest && count_monomials(dimensions, kHighestOrder * degree) <= kMostInLast
                 ? kHighestOrder
                 : 2),
      factors_(dimensions, order_ / 2 * degree),
      columns_(static_cast<int>(count_monomials(dimensions, (order_ - 1) * degree))) {
  for (int term = 0; term <= order_; ++term) {
    starts_[term + 1] =
        starts_[term] + static_cast<int>(count_monomials(dimensions, term * degree));
  }
  products_ = MonomialBasis(dimensions, order_ * degree).products(factors_.size(), columns_);
  pairs_.resize(count(order_));
  // The lowest factors win, so that the second order needs no more than the first.
  for (int left = factors_.size() - 1; left >= 0; --left) {
    for (int right = 0; right <= left; ++right) pairs_[products(left)[right]] = {left, right};
  }
}

void SeriesBasis::extend(TaylorSeries& series, int order) const {
  if (order > series.order) series.moments.resize(start((series.order = order) + 1), 0);
}

void SeriesBasis::contract(const double* moments, const Vector& polynomial, double factor,
                           int count, double* sums) const {
  for (int p = 0; p < static_cast<int>(polynomial.size()); ++p) {
    const int* product = products(p);
    const double weight = factor * polynomial[p];
    for (int k = 0; k < count; ++k) sums[k] += weight * moments[product[k]];
  }
}

// Taylor's formula: the term k adds its moments times dʲ / j! to the term k - j.
void SeriesBasis::move(TaylorSeries& series, const Vector& reference) const {
  Vector& step = series.reference;
  for (std::size_t p = 0; p < step.size(); ++p) step[p] = reference[p] - step[p];
  double* moments = series.moments.data();
  double carried[2][kMostInEarlier];
  for (int term = 1; term <= series.order; ++term) {
    const double* from = moments + start(term);
    for (int j = 1; j <= term; ++j) {
      const int length = count(term - j);
      double* to = carried[j % 2];
      std::fill_n(to, length, 0.0);
      contract(from, step, 1.0 / j, length, to);
      for (int k = 0; k < length; ++k) moments[start(term - j) + k] += to[k];
      from = to;
    }
  }
  series.reference = reference;
}

void SeriesBasis::average(TaylorSeries& series, const Vector& variance) const {
  double* moments = series.moments.data();
  for (int term = 1; term + 2 <= series.order; ++term) {
    contract(moments + start(term + 2), variance, 0.5, count(term), moments + start(term));
  }
}

// The sum of the squares of the law's axes.
void SeriesBasis::variance_of(const InverseRoot& root, Vector& variance) const {
  variance.assign(count(2), 0);
  for (int p = 0, size = count(1); p < size; ++p) {
    for (int q = 0; q <= p; ++q) {
      double covariance = 0;
      for (int k = p; k < size; ++k) covariance += root.row(k)[p] * root.row(k)[q];
      variance[products(p)[q]] += p == q ? covariance : 2 * covariance;
    }
  }
}

void SeriesBasis::quadratic_part(const TaylorSeries& series, QuadraticForm& form) const {
  const int size = count(1);
  form.clear(size);
  if (series.order >= 1) std::copy_n(&series.moments[start(1)], size, form.slope.data());
  double* curvature = form.curvature.data();
  for (int p = 0; p < size && series.order >= 2; ++p) {
    for (int q = 0; q <= p; ++q) *curvature++ = -series.moments[start(2) + products(p)[q]];
  }
}

double SeriesBasis::cubic_part(const TaylorSeries& series, const Vector& direction) const {
  if (series.order < 3) return 0;
  double sums[2 * kMostInEarlier];
  std::fill_n(sums, start(3), 0.0);
  for (int term = 2; term >= 0; --term) {
    const double* from = (term == 2 ? series.moments.data() : sums) + start(term + 1);
    contract(from, direction, 1, count(term), sums + start(term));
  }
  return sums[0];
}

void RowMoments::lay_out(const RowSeries& rows, const Frames& frames, std::size_t first,
                         std::size_t most) {
  constexpr std::size_t kBetweenCheckpoints = 1 << 14;
  if (first > 0 && first % kBetweenCheckpoints < most) checkpoint();
  design_.clear(basis_.count(rows.order > 2 ? 2 : 1));
  design_.add(basis_.factors(), cells_, frames,
              {&rows.places[first], std::min(most, rows.count() - first)});
}

void RowMoments::add(const RowSeries& rows, const Frames& frames, TaylorSeries& series) {
  if (rows.order == 0 || rows.count() == 0) return;
  basis_.extend(series, rows.order);
  const std::size_t chunk = basis_.factors().size() <= 16 ? Design::kMostInProducts : 64;
  for (std::size_t first = 0; first < rows.count(); first += chunk) {
    lay_out(rows, frames, first, chunk);
    for (int term = 1; term <= rows.order; ++term) {
      design_.add_products(&rows.derivatives[term - 1][first], basis_.pairs(), basis_.count(term),
                           &series.moments[basis_.start(term)]);
    }
  }
}

void RowMoments::scatter(const RowSeries& rows, const Frames& frames,
                         Span<const std::size_t> offsets, double* entries) {
  constexpr std::size_t kBlock = Design::kBlock;
  const int width = basis_.start(rows.order + 1);
  products_.resize(kBlock * width);
  for (std::size_t first = 0; first < rows.count(); first += kBlock) {
    lay_out(rows, frames, first, kBlock);
    for (int term = 1; term <= rows.order; ++term) {
      design_.write_products(&rows.derivatives[term - 1][first], basis_.pairs(), basis_.count(term),
                             &products_[kBlock * basis_.start(term)]);
    }
    add_columns(products_.data(), design_.count(), width, &offsets[first], entries);
  }
}

}  // namespace locbayes
