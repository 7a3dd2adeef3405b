#include "posterior/general/summed_table.hpp"

#include <algorithm>
#include <bitset>

namespace locbayes {
namespace {

LOCBAYES_VECTORISED void add_multiple(std::size_t count, double factor, const double* values,
                                      double* sums) {
#pragma omp simd
  for (std::size_t k = 0; k < count; ++k) sums[k] += factor * values[k];
}

}  // namespace

bool SummedTable::fill(const Problem& problem, const Frames& frames, const Box& hull,
                       const Box& core, Span<const Index> fringe, Index centres) {
  constexpr std::size_t kMostValues = 1 << 20;
  const Levels& levels = problem.levels;
  const int size = problem.size();
  const std::size_t width = 1 + size + QuadraticForm::entry(size, 0);
  std::size_t values = width;
  axes_.clear();
  for (int a = 0; a < problem.cells.dimensions(); ++a) {
    const auto [first, last] = levels.within(hull, a);
    const auto [core_first, core_last] = levels.within(core, a);
    Axis& axis = axes_.emplace_back(Axis{first, core_first, core_last, 0, values});
    values *= axis.bins = axis.bin(last - 1) + 1;
    if (values > std::min(kMostValues, 64 * width * centres)) return false;
  }

  table_.assign(values, 0);
  sum_.resize(width);
  constexpr std::size_t kChunk = 256;
  for (std::size_t start = 0; start < fringe.size(); start += kChunk) {
    const Span<const Index> chunk = fringe.subspan(start, std::min(kChunk, fringe.size() - start));
    problem.sites.quadratic(chunk, slope_, curvature_);
    design_.clear(size);
    design_.add(problem.monomials, problem.cells, frames, chunk);
    for (int i = 0; i < design_.count(); ++i) {
      double* sums = table_.data();
      for (int a = 0; a < static_cast<int>(axes_.size()); ++a) {
        sums += axes_[a].stride * axes_[a].bin(levels.rank(chunk[i], a));
      }
      *sums++ += 1;
      for (int p = 0; p < size; ++p) *sums++ += slope_[i] * design_(i, p);
      for (int p = 0; p < size; ++p) {
        const double weighted = curvature_[i] * design_(i, p);
        for (int q = 0; q <= p; ++q) *sums++ += weighted * design_(i, q);
      }
    }
  }
  for (const Axis& axis : axes_) {
    for (std::size_t start = 0; start < values; start += axis.stride * axis.bins) {
      for (std::size_t bin = 1; bin < axis.bins; ++bin) {
        double* slab = &table_[start + bin * axis.stride];
        add_multiple(axis.stride, 1, slab - axis.stride, slab);
      }
    }
  }
  return true;
}

void SummedTable::add(const Problem& problem, const Box& window, Digest& digest) {
  corners_.assign(1, 0);
  for (int a = 0; a < static_cast<int>(axes_.size()); ++a) {
    const auto [first, last] = problem.levels.within(window, a);
    for (std::size_t k = 0, count = corners_.size(); k < count; ++k) {
      corners_.push_back(corners_[k] + axes_[a].stride * (axes_[a].bin(first) - 1));
      corners_[k] += axes_[a].stride * axes_[a].bin(last - 1);
    }
  }
  std::fill(sum_.begin(), sum_.end(), 0.0);
  for (std::size_t k = 0; k < corners_.size(); ++k) {
    const double sign = std::bitset<64>(k).count() % 2 == 0 ? 1 : -1;
    add_multiple(sum_.size(), sign, &table_[corners_[k]], sum_.data());
  }
  const std::size_t size = problem.size();
  digest.count += static_cast<Index>(sum_[0]);
  add_multiple(size, 1, &sum_[1], digest.sums.slope.data());
  add_multiple(digest.sums.curvature.size(), 1, &sum_[1 + size], digest.sums.curvature.data());
}

}  // namespace locbayes
