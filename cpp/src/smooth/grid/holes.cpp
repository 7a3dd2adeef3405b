#include "smooth/grid/holes.hpp"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "smooth/grid/stages/boxes.hpp"
#include "smooth/grid/tuning.hpp"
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

// Calls `visit(step)` with the step from a cell to each next one that has `room` cells in line.
template <class Visit>
void for_ways(const SeriesView& series, const MultiIndex& cell, Offset room, const Visit& visit) {
  for (std::size_t axis = 0; axis < cell.size(); ++axis) {
    if (cell[axis] >= room) visit(-series.place.steps[axis]);
    if (cell[axis] + room < series.shape[axis]) visit(series.place.steps[axis]);
  }
}

// Half the mean squared difference of known neighbours, plus their own variance, in squared units
double semivariance(const SeriesView& series) {
  constexpr Offset kEnough = 1 << 18;
  const Offset every = cells_in(series.shape) / kEnough + 1;
  double sum = 0;
  double pairs = 0;
  Offset next = 0;
  whole(series.shape).for_rows([&](MultiIndex cell) {
    for (cell.back() = next; cell.back() < series.shape.back(); cell.back() += every) {
      const Offset index = series.place(cell);
      for_ways(series, cell, 1, [&](Offset step) {
        const double gap = (series.estimate[index + step] - series.estimate[index]) / series.unit;
        if (std::isnan(gap)) return;
        sum += gap * gap / 2 + unpack(series.variance[index]);
        pairs += 1;
      });
    }
    next = cell.back() - series.shape.back();
  });
  return pairs > 0 ? sum / pairs : 0;
}

std::uint16_t pack_known(double variance) {
  return pack(static_cast<float>(std::min<double>(variance, kUnknown)));
}

// The first cells of a hole carry on the slope at its rim, as a membrane with some stiffness would.
void extend_rims(const SeriesView& series, Range range) {
  const Gaps gaps(series);
  const double spread = tuning::kHoleVariance * semivariance(series);
  const double* f = series.estimate;
  std::vector<std::pair<Offset, double>> rim;
  gaps.for_each([&](const MultiIndex& cell, Offset index) {
    double mean = 0;
    double variance = 0;
    double count = 0;
    for_ways(series, cell, 2, [&](Offset step) {
      const double slope = f[index + step] - f[index + 2 * step];
      if (std::isnan(slope)) return;
      mean += (f[index + step] + tuning::kRimSlope * slope - mean) / ++count;
      variance = std::max<double>(variance, unpack(series.variance[index + step]));
    });
    if (count == 0) return;
    rim.emplace_back(index, std::clamp(mean, range.low, range.high));
    series.variance[index] = pack_known(variance + spread);
  });
  for (const auto& [index, value] : rim) series.estimate[index] = value;
}

// Gauss–Seidel, over-relaxed
void relax(const SeriesView& series, const Gaps& gaps, int sweeps) {
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    gaps.for_each([&](const MultiIndex& cell, Offset index) {
      const double own = series.estimate[index];
      double pull = 0;
      double count = 0;
      for_ways(series, cell, 1, [&](Offset step) {
        pull += series.estimate[index + step] - own;
        count += 1;
      });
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
  const double own = semivariance(series);
  const Coarse coarse(series, factor);
  std::vector<bool> was_known(coarse.estimate.size());
  for (std::size_t i = 0; i < was_known.size(); ++i) was_known[i] = !std::isnan(coarse.estimate[i]);
  const double spread = tuning::kHoleVariance * std::max(own, semivariance(coarse.view));
  fill(coarse.view, fallback, std::min(2 * sweeps, 100));
  gaps.for_each([&](const MultiIndex& cell, Offset index) {
    Offset above = 0;
    for (std::size_t axis = 0; axis < cell.size(); ++axis) {
      above += cell[axis] / factor * coarse.view.place.steps[axis];
    }
    series.estimate[index] = coarse.estimate[above];
    series.variance[index] =
        pack_known(unpack(coarse.variance[above]) + (was_known[above] ? spread : 0));
  });
  relax(series, gaps, sweeps);
}

}  // namespace

void fill_holes(const SeriesView& series, double fallback, Range range) {
  extend_rims(series, range);
  fill(series, fallback, 16);
}

}  // namespace locbayes::grid
