#include "smooth/scattered/patch.hpp"

#include <algorithm>
#include <numeric>

#include "support/simd.hpp"

namespace locbayes::scattered {
namespace {

LOCBAYES_VECTORISED Extent extent_of(const double* x, std::size_t count) {
  double low = x[0];
  double high = x[0];
#pragma omp simd reduction(min : low) reduction(max : high)
  for (std::size_t i = 0; i < count; ++i) {
    low = simd::min(low, x[i]);
    high = simd::max(high, x[i]);
  }
  return {(low + high) / 2, (high - low) / 2};
}

LOCBAYES_VECTORISED void fit_into(Extent extent, std::size_t count, double* x) {
  const double scale = extent.half > 1e-14 ? 1 / extent.half : 0;
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) x[i] = (x[i] - extent.middle) * scale;
}

}  // namespace

Monomials::Monomials(const std::vector<double>& relevance) : axes_(relevance.size()) {
  std::iota(axes_.begin(), axes_.end(), 0);
  std::stable_sort(axes_.begin(), axes_.end(),
                   [&](int a, int b) { return relevance[a] > relevance[b]; });
  for (const int axis : axes_) relevance_.push_back(relevance[axis]);
  const auto matters = [](double freedom) { return freedom > 0.5; };
  const int linear =
      std::clamp<int>(std::count_if(relevance.begin(), relevance.end(), matters), 2, 11);
  const int curved = linear <= 4 ? linear : 3;

  int count = ends_[0] = 1;
  count = ends_[1] = count + linear;
  for (int a = 1; a <= curved; ++a) {
    for (int b = a; b <= curved; ++b) factors_[count++] = {a, b};
  }
  ends_[2] = count;
  if (linear == 2) {
    for (const auto& pair : {std::array{1, 3}, {1, 4}, {1, 5}, {2, 5}}) factors_[count++] = pair;
  }
  ends_[3] = count;
}

void Monomials::expand(Rows rows, int terms, std::size_t length) const {
  std::fill_n(rows[0], length, 1.0);
  for (int k = ends_[1]; k < terms; ++k) {
    multiply(rows[factors_[k][0]], rows[factors_[k][1]], length, rows[k]);
  }
}

void Patch::resize(std::size_t count) {
  count_ = count;
  rows_.reshape(row_count(), count);
}

double* Patch::take(const double* values, Span<const Index> points, int row) {
  pick(values, points, rows_[row]);
  return rows_[row];
}

void Patch::gather(const Evidence& evidence, Span<const Index> points, Extents& frame) {
  resize(points.size());
  frame.resize(monomials_.slots());
  for (int slot = 0; slot < monomials_.slots(); ++slot) {
    double* x = take(evidence.locations.at[monomials_.axis(slot)], points, row_of(slot));
    frame[slot] = extent_of(x, count_);
    fit_into(frame[slot], count_, x);
  }
  const int terms = monomials_.size();
  monomials_.expand(rows_, terms, length());
  double* own = take(evidence.y, points, terms + kOwn);
  double* over = take(evidence.process, points, terms + kOverGaussianProcess);
  take(evidence.precision, points, terms + 2);
  const double level = level_ = evidence.process[points[count_ / 2]];
  for (std::size_t i = 0; i < count_; ++i) {
    over[i] = own[i] - over[i];
    own[i] -= level;
  }
  // Leverage changes slowly, so a few points tell its sum.
  const std::size_t step = 1 + count_ / 64;
  double sum = 0;
  double seen = 0;
  for (std::size_t i = 0; i < count_; i += step, seen += 1) sum += evidence.leverage[points[i]];
  spent_ = sum * count_ / seen;
}

void Patch::locate(const PointSet& locations, Span<const Index> points, const Extents& frame,
                   int terms, int slot) {
  resize(points.size());
  const auto place = [&](int s) {
    fit_into(frame[s], count_, take(locations.at[monomials_.axis(s)], points, row_of(s)));
  };
  const int placed = std::min(terms - 1, monomials_.linear());
  for (int s = 0; s < placed; ++s) place(s);
  if (slot >= placed) place(slot);
  monomials_.expand(rows_, terms, length());
}

void Patch::thin(const Patch& other, std::size_t step) {
  resize((other.count_ + step - 1) / step);
  level_ = other.level_;
  spent_ = other.spent_ / step;
  for (int row = 0; row < row_count(); ++row) {
    std::fill_n(rows_[row] + length() - kLanes, kLanes, 0.0);
    for (std::size_t i = 0; i < count_; ++i) rows_[row][i] = other.rows_[row][i * step];
  }
}

ConstRows Patch::terms_of(const Cut& cut) const {
  const ConstRows all = rows_;
  return cut.slot < 0 ? all : ConstRows{all.data, all.stride * row_of(cut.slot)};
}

}  // namespace locbayes::scattered
