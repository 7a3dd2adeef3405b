#include "smooth/grid/stages/nonlocal.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <memory>

#include "smooth/grid/stages/patch_group.hpp"
#include "smooth/grid/stages/wiener.hpp"
#include "support/dispatch.hpp"
#include "support/parallel.hpp"

namespace locbayes::grid {
namespace {

// Similar patches are sought so far each way, so that a row of the search is two cache lines.
constexpr Offset kReach = kLine - 1;
constexpr Offset kSearchRows = 2 * kReach + 1;
constexpr Offset kSearchColumns = 2 * kLine;
// The rows of a patch are copied so many values at a time.
constexpr Offset kCopied = 8;
constexpr Offset kMargin = kReach + kCopied + 1;
// Groups that are founded two stripes apart share no cell.
constexpr Offset kStripe = 2 * kReach + kCopied;
// The guide counts as so many patches, so that a cell's estimate does not hinge on one group.
constexpr float kGuideSay = 1;

// A row of a patch in one layer
struct PatchRow {
  Offset offset;  // from the anchor
  Offset column;  // among the patch's values
  std::array<float, kCopied> inside;
};

// The layers one after another, each with a margin
struct Canvas {
  Canvas(const MultiIndex& shape, Offset layers)
      : rows(shape[0]),
        columns(shape[1]),
        // An odd number of cache lines, so that rows do not compete for the same cache sets
        step(((columns + 2 * kMargin) / kLine + 1) / 2 * 2 * kLine + kLine),
        size((rows + 2 * kMargin) * step),
        reading(layers * size, 0),
        guide(layers * size, 0),
        sum(layers * size, 0),
        variance(size, kOutside),
        anchors(size, 0) {}

  Offset at(Offset row) const { return (row + kMargin) * step + kMargin; }

  Offset rows, columns, step, size;
  Field reading, guide, sum;
  // Of the patch at each anchor: the variance of its noise, and how often it joined a group
  Field variance, anchors;
};

struct PatchSearch {
  // From an anchor to the cells of its patch, in the first layer and in all
  MultiIndex cells, values;
  std::vector<PatchRow> rows;
  // For each place in the search
  std::vector<float> penalties;
  const NonlocalModel& model;

  PatchSearch(const Canvas& canvas, const NonlocalModel& model) : model(model) {
    for (const auto [down, across] : model.cells) cells.push_back(down * canvas.step + across);
    for (std::size_t layer = 0; layer < model.correlations.size(); ++layer) {
      for (const Offset cell : cells) {
        const Offset offset = static_cast<Offset>(layer) * canvas.size + cell;
        if (values.empty() || offset != values.back() + 1)
          rows.push_back({offset, static_cast<Offset>(values.size()), {}});
        rows.back().inside[offset - rows.back().offset] = 1;
        values.push_back(offset);
      }
    }
    for (Offset down = -kReach; down <= kReach; ++down) {
      for (Offset across = -kReach; across <= kReach; ++across)
        penalties.push_back(model.distance_penalty * (down * down + across * across));
      penalties.push_back(kOutside);
    }
  }
};

using Members = std::array<Offset, kSearchRows * kSearchColumns + 1>;

// The anchors of the patches that are most like the founder's. Returns their number.
LOCBAYES_INLINE Offset find_members(const Canvas& canvas, const PatchSearch& search, Offset founder,
                                    Members& members) {
  constexpr Offset kPlaces = kSearchRows * kSearchColumns;
  alignas(64) std::array<float, kPlaces> distances;
  const float* guide = canvas.guide.data();
  const float precision = 1 / canvas.variance[founder];
  const Offset corner = founder - kReach * canvas.step - kReach;
  for (Offset row = 0; row < kSearchRows; ++row) {
    const Offset first = corner + row * canvas.step;
    alignas(64) std::array<float, kSearchColumns> squares{};
    for (const Offset value : search.values) {
      const float own = guide[founder + value];
      const float* other = guide + first + value;
      LOCBAYES_UNROLL
      for (Offset half = 0; half < kSearchColumns; half += kLine) {
#pragma omp simd
        for (Offset i = half; i < half + kLine; ++i)
          squares[i] += (other[i] - own) * (other[i] - own);
      }
    }
    const float* variance = &canvas.variance[first];
    const float* penalty = &search.penalties[row * kSearchColumns];
#pragma omp simd
    for (Offset i = 0; i < kSearchColumns; ++i) {
      const float distance = squares[i] * precision + penalty[i];
      distances[row * kSearchColumns + i] = variance[i] < kOutside ? distance : kOutside;
    }
  }
  // Bisects on the bits of the limit, from 2⁻¹⁶ to 2⁴⁸. Patches that tie are left out together.
  auto limit = simd::bit_cast<std::uint32_t>(0x1p-16F);
  for (std::uint32_t bit = 1U << 28U; bit >= 1U << 16U; bit /= 2) {
    const auto tried = simd::bit_cast<float>(limit + bit);
    int count = 0;
#pragma omp simd reduction(+ : count)
    for (Offset i = 0; i < kPlaces; ++i) count += distances[i] < tried ? 1 : 0;
    limit += count <= search.model.group_size ? bit : 0;
  }
  Offset count = 0;
  for (Offset row = 0; row < kSearchRows; ++row) {
    LOCBAYES_UNROLL
    for (Offset i = 0; i < kSearchColumns; ++i) {
      members[count] = corner + row * canvas.step + i;
      count += distances[row * kSearchColumns + i] < simd::bit_cast<float>(limit) ? 1 : 0;
    }
  }
  return std::min(count, search.model.group_size);
}

template <Offset kSize>
struct GroupFilter {
  PatchGroup<kSize> group;
  Members members;

  explicit GroupFilter(const NonlocalModel& model) {
    const auto cells = static_cast<Offset>(model.cells.size());
    for (Offset i = 0; i < kSize; ++i) group.correlation[i * (kSize + 1)] = 1;
    Offset first = 0;
    for (const std::vector<float>& layer : model.correlations) {
      for (Offset i = 0; i < cells; ++i)
        std::copy_n(&layer[i * cells], cells, &group.correlation[(first + i) * kSize + first]);
      first += cells;
    }
  }

  LOCBAYES_VECTORISED void run(const PatchSearch& search, Offset founder, Canvas& canvas) {
    const Offset count = find_members(canvas, search, founder, members);
    if (count < 2) return;
    const auto filled = static_cast<Offset>(search.values.size());
    float variance = 0;
    for (Offset k = 0; k < count; ++k) {
      variance += canvas.variance[members[k]];
      float* reading = &group.readings[k * kSize];
      float* guide = &group.guides[k * kSize];
      for (const PatchRow& row : search.rows) {
        const Offset from = members[k] + row.offset;
        std::memcpy(reading + row.column, &canvas.reading[from], kCopied * sizeof(float));
        std::memcpy(guide + row.column, &canvas.guide[from], kCopied * sizeof(float));
      }
      for (Offset i = filled; i < kSize; ++i) reading[i] = guide[i] = 0;
    }
    group.shrink(count, variance / static_cast<float>(count), search.model.trust);
    for (Offset k = 0; k < count; ++k) {
      canvas.anchors[members[k]] += 1;
      for (const PatchRow& row : search.rows) {
        const float* estimate = &group.readings[k * kSize + row.column];
        const float* guide = &canvas.guide[members[k] + row.offset];
        float* sum = &canvas.sum[members[k] + row.offset];
#pragma omp simd
        for (Offset i = 0; i < kCopied; ++i) sum[i] += row.inside[i] * (estimate[i] - guide[i]);
      }
    }
  }
};

// out[i] = Σ in[i + direction cell]
LOCBAYES_VECTORISED void sum_over_patch(const float* in, const MultiIndex& cells, Offset direction,
                                        Offset count, float* out) {
  std::fill_n(out, count, 0.0F);
  for (const Offset cell : cells) {
#pragma omp simd
    for (Offset i = 0; i < count; ++i) out[i] += in[i + direction * cell];
  }
}

// Groups are founded where the residuals' finest detail peaks. Unlike a lattice, those places turn
// and move with the picture, so that blocks and chunks agree.
MultiIndex founders_in(const Canvas& canvas, const Field& wanted, Offset row,
                       const MultiIndex& around, const Field& detail) {
  MultiIndex founders;
  for (Offset column = 0; column < canvas.columns; ++column) {
    const Offset i = canvas.at(row) + column;
    const auto is_lower = [&](Offset way) { return detail[i + way] < detail[i]; };
    if (!std::all_of(around.begin(), around.end(), is_lower)) continue;
    const Offset cell = row * canvas.columns + column;
    const Offset below = cell + canvas.columns;
    if (wanted[cell] + wanted[cell + 1] + wanted[below] + wanted[below + 1] > 0)
      founders.push_back(i);
  }
  return founders;
}

template <class Job>
void for_canvas_rows(const Canvas& canvas, int threads, const Job& job) {
  parallel_for((canvas.rows + kStripe - 1) / kStripe, threads, [&](std::size_t stripe) {
    const Offset first = static_cast<Offset>(stripe) * kStripe;
    for (Offset row = first; row < std::min(first + kStripe, canvas.rows); ++row) job(row);
  });
}

// Returns the size of the residuals' finest detail at each anchor, and 0 where no patch stands.
Field paint(const std::vector<NonlocalLayer>& layers, const Field& noise_variance,
            const PatchSearch& search, int threads, Canvas& canvas) {
  Field variances(canvas.size, kOutside);
  for_canvas_rows(canvas, threads, [&](Offset row) {
    const auto copy = [&](const Field& from, float* to) {
      std::copy_n(&from[row * canvas.columns], canvas.columns, to + canvas.at(row));
    };
    copy(noise_variance, variances.data());
    for (std::size_t k = 0; k < layers.size(); ++k) {
      copy(*layers[k].reading, &canvas.reading[k * canvas.size]);
      copy(*layers[k].guide, &canvas.guide[k * canvas.size]);
    }
  });
  Field detail(canvas.size, 0);
  const auto residual = [&](Offset i) { return canvas.reading[i] - canvas.guide[i]; };
  for_canvas_rows(canvas, threads, [&](Offset row) {
    const Offset first = canvas.at(row);
    sum_over_patch(&variances[first], search.cells, 1, canvas.columns, &canvas.variance[first]);
    for (Offset i = first; i < first + canvas.columns; ++i) {
      const bool stands = canvas.variance[i] < kOutside;
      const Offset j = i + canvas.step;
      const float difference = residual(i) - residual(i + 1) - residual(j) + residual(j + 1);
      detail[i] = stands ? std::abs(difference) : 0;
      canvas.variance[i] = stands ? canvas.variance[i] / search.cells.size() : kOutside;
    }
  });
  return detail;
}

template <Offset kSize>
void filter_groups(const PatchSearch& search, const Field& wanted, const Field& detail, int threads,
                   Canvas& canvas) {
  MultiIndex around;
  for (const MultiIndex& way : ways_within(search.model.spacing, 2)) {
    if (dot(way, way) > 0) around.push_back(way[0] * canvas.step + way[1]);
  }
  const Offset stripes = (canvas.rows + kStripe - 1) / kStripe;
  for (const Offset parity : {0, 1}) {
    parallel_for((stripes + 1 - parity) / 2, threads, [&](std::size_t task) {
      const auto filter = std::make_unique<GroupFilter<kSize>>(search.model);
      const Offset first = (2 * static_cast<Offset>(task) + parity) * kStripe;
      for (Offset row = first; row < std::min(first + kStripe, canvas.rows); ++row) {
        checkpoint();
        for (const Offset founder : founders_in(canvas, wanted, row, around, detail))
          filter->run(search, founder, canvas);
      }
    });
  }
}

}  // namespace

std::vector<std::array<Offset, 2>> round_patch(Offset count) {
  std::vector<std::array<Offset, 2>> cells(kCopied * kCopied);
  for (Offset i = 0; i < kCopied * kCopied; ++i) cells[i] = {i / kCopied - 3, i % kCopied - 3};
  const auto square = [](const std::array<Offset, 2>& cell) {
    return cell[0] * (cell[0] - 1) + cell[1] * (cell[1] - 1);
  };
  std::stable_sort(cells.begin(), cells.end(),
                   [&](const auto& a, const auto& b) { return square(a) < square(b); });
  cells.resize(count);
  std::sort(cells.begin(), cells.end());
  return cells;
}

std::vector<Field> nonlocal_changes(const std::vector<NonlocalLayer>& layers,
                                    const Field& noise_variance, const Field& wanted,
                                    const NonlocalModel& model, Workspace& workspace) {
  const int threads = workspace.threads();
  Canvas canvas(workspace.shape(), static_cast<Offset>(layers.size()));
  const PatchSearch search(canvas, model);
  const Field detail = paint(layers, noise_variance, search, threads, canvas);
  const auto lines = static_cast<int>((search.values.size() + kLine - 1) / kLine);
  with_constant<2, kMostPatchValues / kLine>(lines, [&](auto constant) {
    filter_groups<decltype(constant)::value * kLine>(search, wanted, detail, threads, canvas);
  });
  std::vector<Field> changes(layers.size());
  for (Field& change : changes) change = workspace.field();
  for_canvas_rows(canvas, threads, [&](Offset row) {
    std::vector<float> counts(canvas.columns);
    sum_over_patch(&canvas.anchors[canvas.at(row)], search.cells, -1, canvas.columns,
                   counts.data());
    for (std::size_t k = 0; k < layers.size(); ++k) {
      const float* sum = &canvas.sum[k * canvas.size + canvas.at(row)];
      float* change = &changes[k][row * canvas.columns];
      for (Offset i = 0; i < canvas.columns; ++i) change[i] = sum[i] / (counts[i] + kGuideSay);
    }
  });
  return changes;
}

}  // namespace locbayes::grid
