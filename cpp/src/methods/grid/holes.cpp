#include "methods/grid/holes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "methods/grid/boxes.hpp"
#include "support/parallel.hpp"

namespace locbayes::grid {
namespace {

// The unknown cells of one row that follow each other
struct Gap {
  Offset row;
  Offset begin, end;
};

std::vector<Gap> gaps_in(const SeriesView& series) {
  std::vector<Gap> gaps;
  Offset row = 0;
  whole(series.shape).for_rows([&](const Shape& cell) {
    checkpoint();
    const double* values = series.estimate + series.place(cell);
    for (Offset k = 0; k < series.shape.back(); ++k) {
      if (!std::isnan(values[k * series.place.steps.back()])) continue;
      if (gaps.empty() || gaps.back().row != row || gaps.back().end != k)
        gaps.push_back({row, k, k});
      ++gaps.back().end;
    }
    ++row;
  });
  return gaps;
}

// Calls `visit(cell, index)`.
template <class Visit>
void for_gaps(const SeriesView& series, const std::vector<Gap>& gaps, const Visit& visit) {
  for (const Gap& gap : gaps) {
    checkpoint();
    Shape cell = cell_at(gap.row * series.shape.back() + gap.begin, series.shape);
    for (Offset index = series.place(cell); cell.back() < gap.end; ++cell.back()) {
      visit(cell, index);
      index += series.place.steps.back();
    }
  }
}

// A grid of half the size. Each cell has the mean of the known cells under it, and their spread
// adds to its variance.
struct Coarse {
  std::vector<double> estimate;
  std::vector<std::uint16_t> variance;
  SeriesView view;

  explicit Coarse(const SeriesView& fine) {
    Shape shape = fine.shape;
    for (Offset& extent : shape) extent = (extent + 1) / 2;
    estimate.assign(cells_in(shape), std::numeric_limits<double>::quiet_NaN());
    variance.resize(estimate.size());
    view = {shape, {0, steps_of(shape)}, estimate.data(), variance.data(), fine.unit};
    const Offset step = fine.place.steps.back();
    whole(shape).for_rows([&](const Shape& cell) {
      checkpoint();
      Region under{cell, Shape(shape.size(), 1)};
      for (std::size_t axis = 0; axis + 1 < shape.size(); ++axis) {
        under.first[axis] *= 2;
        under.size[axis] = std::min<Offset>(2, fine.shape[axis] - under.first[axis]);
      }
      Shape rows;
      under.for_rows([&](const Shape& first) { rows.push_back(fine.place(first)); });
      const Offset first = view.place(cell);
      for (Offset k = 0; k < shape.back(); ++k) {
        double count = 0;
        double mean = 0;
        double spread = 0;
        for (const Offset row : rows) {
          for (Offset along = 2 * k; along < std::min(2 * k + 2, fine.shape.back()); ++along) {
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
void relax(const SeriesView& series, const std::vector<Gap>& gaps, int sweeps) {
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for_gaps(series, gaps, [&](const Shape& cell, Offset index) {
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
  const std::vector<Gap> gaps = gaps_in(series);
  if (gaps.empty()) return;
  if (cells_in(series.shape) == 1) {
    series.estimate[series.place.origin] = fallback;
    series.variance[series.place.origin] = pack(1);
    return;
  }
  const Coarse coarse(series);
  fill(coarse.view, fallback, std::min(2 * sweeps, 100));
  for_gaps(series, gaps, [&](const Shape& cell, Offset index) {
    Offset above = 0;
    for (std::size_t axis = 0; axis < cell.size(); ++axis) {
      above += cell[axis] / 2 * coarse.view.place.steps[axis];
    }
    series.estimate[index] = coarse.estimate[above];
    series.variance[index] = pack(std::min(1.3F * unpack(coarse.variance[above]), kUnknown));
  });
  relax(series, gaps, sweeps);
}

}  // namespace

void fill_holes(const SeriesView& series, double fallback) { fill(series, fallback, 16); }

}  // namespace locbayes::grid
