#include "smooth/grid/holes.hpp"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <limits>
#include <vector>

#include "smooth/grid/stages/boxes.hpp"
#include "support/parallel.hpp"

namespace locbayes::grid {
namespace {

// Which cells are unknown, at one bit each
class Gaps {
 public:
  explicit Gaps(const SeriesView& series)
      : series_(series), words_((cells_in(series.shape) + kBits - 1) / kBits) {
    std::size_t i = 0;
    whole(series.shape).for_rows([&](const MultiIndex& cell) {
      checkpoint();
      const double* values = series.estimate + series.place(cell);
      for (Offset k = 0; k < series.shape.back(); ++k, ++i) {
        if (std::isnan(values[k * series.place.steps.back()])) words_[i / kBits][i % kBits] = true;
      }
    });
  }

  bool empty() const {
    return std::all_of(words_.begin(), words_.end(), [](const auto& word) { return word.none(); });
  }

  // Calls `visit(cell, index)`.
  template <class Visit>
  void for_each(const Visit& visit) const {
    const Offset length = series_.shape.back();
    Offset i = 0;
    whole(series_.shape).for_rows([&](MultiIndex cell) {
      checkpoint();
      const Offset first = series_.place(cell);
      for (Offset k = 0; k < length; ++k) {
        const auto& word = words_[(i + k) / kBits];
        const Offset bit = (i + k) % kBits;
        cell.back() = k;
        if (word[bit]) {
          visit(cell, first + k * series_.place.steps.back());
        } else if (word.none()) {
          k += kBits - 1 - bit;
        }
      }
      i += length;
    });
  }

 private:
  static constexpr Offset kBits = 64;
  const SeriesView& series_;
  std::vector<std::bitset<kBits>> words_;
};

// A grid that is `factor` times coarser. Each cell has the mean of the known cells under it, and
// their spread adds to its variance.
struct Coarse {
  std::vector<double> estimate;
  std::vector<std::uint16_t> variance;
  SeriesView view;

  Coarse(const SeriesView& fine, Offset factor) {
    MultiIndex shape = fine.shape;
    for (Offset& extent : shape) extent = (extent + factor - 1) / factor;
    estimate.assign(cells_in(shape), std::numeric_limits<double>::quiet_NaN());
    variance.resize(estimate.size());
    view = {shape, {0, steps_of(shape)}, estimate.data(), variance.data(), fine.unit};
    const Offset step = fine.place.steps.back();
    whole(shape).for_rows([&](const MultiIndex& cell) {
      checkpoint();
      Region under{cell, MultiIndex(shape.size(), 1)};
      for (std::size_t axis = 0; axis + 1 < shape.size(); ++axis) {
        under.first[axis] *= factor;
        under.size[axis] = std::min(factor, fine.shape[axis] - under.first[axis]);
      }
      MultiIndex rows;
      under.for_rows([&](const MultiIndex& first) { rows.push_back(fine.place(first)); });
      const Offset first = view.place(cell);
      for (Offset k = 0; k < shape.back(); ++k) {
        const Offset end = std::min(factor * (k + 1), fine.shape.back());
        double count = 0;
        double mean = 0;
        double spread = 0;
        for (const Offset row : rows) {
          for (Offset along = factor * k; along < end; ++along) {
            const double value = fine.estimate[row + along * step];
            if (std::isnan(value)) continue;
            const double gap = count > 0 ? (value - mean) / fine.unit : 0;
            mean += (value - mean) / ++count;
            spread += gap * gap * (count - 1) / count + unpack(fine.variance[row + along * step]);
          }
        }
        if (count == 0) continue;
        estimate[first + k] = mean;
        variance[first + k] = pack(static_cast<float>(std::min<double>(spread / count, kUnknown)));
      }
    });
  }
};

// Gauss–Seidel, over-relaxed
void relax(const SeriesView& series, const Gaps& gaps, int sweeps) {
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    gaps.for_each([&](const MultiIndex& cell, Offset index) {
      const double own = series.estimate[index];
      double pull = 0;
      double count = 0;
      for (std::size_t axis = 0; axis < cell.size(); ++axis) {
        for (const Offset side : {-1, 1}) {
          if (cell[axis] + side < 0 || cell[axis] + side == series.shape[axis]) continue;
          pull += series.estimate[index + side * series.place.steps[axis]] - own;
          count += 1;
        }
      }
      series.estimate[index] = own + (sweep + 2 < sweeps ? 1.6 : 1) * pull / count;
    });
  }
}

// The coarser a grid, the more sweeps it can afford.
void fill(const SeriesView& series, double fallback, int sweeps) {
  const Gaps gaps(series);
  if (gaps.empty()) return;
  if (cells_in(series.shape) == 1) {
    series.estimate[series.place.origin] = fallback;
    series.variance[series.place.origin] = pack(1);
    return;
  }
  // A large picture skips the first coarser grid, which would take 2.5 bytes for each of its cells.
  const bool skips = series.shape.size() == 2 && cells_in(series.shape) > (1 << 22);
  const Offset factor = skips ? 4 : 2;
  const float growth = skips ? 1.3F * 1.3F : 1.3F;
  const Coarse coarse(series, factor);
  fill(coarse.view, fallback, std::min(2 * sweeps, 100));
  gaps.for_each([&](const MultiIndex& cell, Offset index) {
    Offset above = 0;
    for (std::size_t axis = 0; axis < cell.size(); ++axis) {
      above += cell[axis] / factor * coarse.view.place.steps[axis];
    }
    series.estimate[index] = coarse.estimate[above];
    series.variance[index] = pack(std::min(growth * unpack(coarse.variance[above]), kUnknown));
  });
  relax(series, gaps, sweeps);
}

}  // namespace

void fill_holes(const SeriesView& series, double fallback) { fill(series, fallback, 16); }

}  // namespace locbayes::grid
