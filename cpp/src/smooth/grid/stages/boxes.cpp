#include "smooth/grid/stages/boxes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "locbayes/denoise.hpp"
#include "smooth/grid/stages/rough_math.hpp"
#include "smooth/grid/stages/summaries.hpp"

namespace locbayes::grid {
namespace {

// Cells at a time, so that the short loops of one box shape meet in the first cache
constexpr Offset kStretch = 512;
// A tile keeps some 130 planes of so many cells, and those of several threads share the last cache.
constexpr Offset kPictureTile = 15'000;
constexpr Offset kVolumeTile = 36'000;
// Keeps products of probabilities clear of subnormal numbers, which are slow.
constexpr float kLeastMass = 1e-18F;

// All boxes of one shape, each at the place of its first cell
struct Boxes {
  TilePlane weight, misfit;
  TilePlane value, variance;
  TilePlane evidence;            // log₂ of the sum over all partitions
  TilePlane stop;                // its probability
  std::vector<TilePlane> split;  // along each side: its probability, then the mass that takes it
  // Of the boxes that stopped at or above this one: their mass, and the sums of f - value, of its
  // square and of their doublings
  TilePlane mass, first, second, doublings;
};

template <Merged (*kMerge)(const Merged&, const Merged&, const BoxModel&)>
LOCBAYES_INLINE void merge_run(const Boxes& half, Offset apart, Boxes& box, Offset begin,
                               Offset end, const BoxModel model, float penalty) {
  const float* weight = half.weight.get();
  const float* value = half.value.get();
  const float* misfit = half.misfit.get();
  const std::array<float*, 5> out{box.weight.get(), box.value.get(), box.misfit.get(),
                                  box.variance.get(), box.stop.get()};
  const float scale = kBitsPerNat / model.temperature;
#pragma omp simd
  for (Offset i = begin; i < end; ++i) {
    const Offset j = i + apart;
    const Merged both = kMerge(Merged{weight[i], value[i], misfit[i], 0, 0},
                               Merged{weight[j], value[j], misfit[j], 0, 0}, model);
    out[0][i] = both.weight;
    out[1][i] = both.value;
    out[2][i] = both.misfit;
    out[3][i] = both.weight > kEmpty ? both.variance : kUnknown;
    out[4][i] = (both.log_likelihood - penalty) * scale;
  }
}

// A way to halve a box
struct Halving {
  Boxes* other;  // the halves, or on the way down the whole
  Offset apart;
  std::size_t side;
};

LOCBAYES_INLINE void merge_halves(const Halving& cut, Boxes& box, Offset begin, Offset end,
                                  const BoxModel& model, float penalty) {
  const Boxes& half = *cut.other;
  switch (model.summary) {
    case BoxStatistic::kBand:
      return merge_run<merge_bands>(half, cut.apart, box, begin, end, model, penalty);
    case BoxStatistic::kFloor:
      return merge_run<merge_floors>(half, cut.apart, box, begin, end, model, penalty);
    case BoxStatistic::kCeiling:
      return merge_run<merge_ceilings>(half, cut.apart, box, begin, end, model, penalty);
    case BoxStatistic::kMean:
      if (model.variance.is_flat())
        return merge_run<merge_means<true>>(half, cut.apart, box, begin, end, model, penalty);
      return merge_run<merge_means<false>>(half, cut.apart, box, begin, end, model, penalty);
  }
}

// Turns the log weights of the ways to stop or split into probabilities.
template <std::size_t kCuts, std::size_t... kEach>
LOCBAYES_INLINE void weigh_box(const std::array<const float*, kCuts>& near,
                               const std::array<const float*, kCuts>& far,
                               const std::array<float*, kCuts>& split, float share, float* stop,
                               float* evidence, Offset i, std::index_sequence<kEach...> /*each*/) {
  const auto normalise = [&](auto... logs) LOCBAYES_INLINE_LAMBDA {
    float top = stop[i];
    ((top = simd::max(top, logs)), ...);
    ((logs = rough_exp2(logs - top)), ...);
    const float own = rough_exp2(stop[i] - top);
    const float total = (own + ... + logs);
    const float inverse = 1 / total;
    evidence[i] = top + rough_log2(total);
    stop[i] = own * inverse;
    ((split[kEach][i] = logs * inverse), ...);
  };
  normalise(near[kEach][i] + far[kEach][i] + share...);
}

// Z = stop + Σ over the sides of Z(one half) Z(the other half) / the number of sides
template <std::size_t kCuts>
LOCBAYES_INLINE void weigh_cuts(const std::vector<Halving>& cuts, Boxes& box, Offset begin,
                                Offset end) {
  if constexpr (kCuts < kMaxGridAxes) {
    if (cuts.size() > kCuts) return weigh_cuts<kCuts + 1>(cuts, box, begin, end);
  }
  const float share = -std::log2(static_cast<float>(kCuts));
  std::array<const float*, kCuts> near, far;
  std::array<float*, kCuts> split;
  for (std::size_t k = 0; k < kCuts; ++k) {
    near[k] = cuts[k].other->evidence.get();
    far[k] = near[k] + cuts[k].apart;
    split[k] = box.split[cuts[k].side].get();
  }
  float* stop = box.stop.get();
  float* evidence = box.evidence.get();
#pragma omp simd
  for (Offset i = begin; i < end; ++i)
    weigh_box(near, far, split, share, stop, evidence, i, std::make_index_sequence<kCuts>());
}

LOCBAYES_VECTORISED void sum_up(const std::vector<Halving>& cuts, Boxes& box, Offset count,
                                const BoxModel& model, float penalty) {
  for (Offset begin = 0; begin < count; begin += kStretch) {
    const Offset end = std::min(begin + kStretch, count);
    merge_halves(cuts[0], box, begin, end, model, penalty);
    weigh_cuts<1>(cuts, box, begin, end);
  }
}

LOCBAYES_VECTORISED void start_cells(Boxes& cell, Offset count, const BoxModel model) {
  const float scale = kBitsPerNat / model.temperature;
  const bool mean = model.summary == BoxStatistic::kMean;
  const bool band = model.summary == BoxStatistic::kBand;
  const bool ceiling = model.summary == BoxStatistic::kCeiling;
  const float* value = cell.value.get();
  const std::array<float*, 5> out{cell.weight.get(), cell.misfit.get(), cell.variance.get(),
                                  cell.evidence.get(), cell.stop.get()};
  const float evidence = ((band ? std::log(1 + model.slack) : 0) - model.penalty) * scale;
#pragma omp simd
  for (Offset i = 0; i < count; ++i) {
    const float weight = out[0][i];
    const bool seen = weight > kEmpty;
    const float root = std::sqrt(weight);
    const float half_event = 0.5F * model.variance.event / weight;
    const float variance = mean ? model.variance(value[i]) + model.variance.event * half_event
                                : (band ? 1.0F / 3 : (ceiling ? value[i] * value[i] : 1.0F));
    out[0][i] = mean || !seen ? weight : root;
    out[1][i] = band ? 1 / root : 0;
    out[2][i] = seen ? variance / weight : kUnknown;
    out[3][i] = evidence;
    out[4][i] = 1;
  }
}

// Adds the boxes that stop here, unless that is done, and what one whole hands down to its halves.
// Sums about the box's own value keep their digits whatever the contrast.
template <bool kOwn, bool kHanded, bool kLeans>
LOCBAYES_INLINE void gather(const Halving* whole, Boxes& box, const float* open, Offset begin,
                            Offset run, float doublings, float lean) {
  const float* stop = &box.stop[begin];
  const float* value = &box.value[begin];
  const float* variance = &box.variance[begin];
  const std::array<float*, 4> sum{&box.mass[begin], &box.first[begin], &box.second[begin],
                                  &box.doublings[begin]};
  const Boxes& from = kHanded ? *whole->other : box;
  const Offset apart = kHanded ? whole->apart : 0;
  const std::array<const float*, 5> in{&from.mass[begin], &from.first[begin], &from.second[begin],
                                       &from.doublings[begin], &from.value[begin]};
#pragma omp simd
  for (Offset i = 0; i < run; ++i) {
    const float own = variance[i] < kUnknown ? stop[i] * open[i] + kLeastMass : 0;
    float mass = kOwn ? own : sum[0][i];
    float first = kOwn ? (kLeans ? lean * own * std::sqrt(variance[i]) : 0) : sum[1][i];
    float second = kOwn ? (kLeans ? 2 : 1) * own * variance[i] : sum[2][i];
    float sizes = kOwn ? own * doublings : sum[3][i];
    if constexpr (kHanded) {
      const Offset j = i - apart;
      const float gap_i = in[4][i] - value[i];
      const float gap_j = in[4][j] - value[i];
      const float first_i = in[1][i] + in[0][i] * gap_i;
      const float first_j = in[1][j] + in[0][j] * gap_j;
      mass += in[0][i] + in[0][j];
      first += first_i + first_j;
      second += in[2][i] + in[2][j] + (in[1][i] + first_i) * gap_i + (in[1][j] + first_j) * gap_j;
      sizes += in[3][i] + in[3][j];
    }
    sum[0][i] = mass;
    sum[1][i] = first;
    sum[2][i] = second;
    sum[3][i] = sizes;
  }
}

// The mass that reaches a box stops there or splits. What stopped higher up is handed down along
// one path only, the first `handing` of the `wholes`. f lies `lean` sds above a box's value.
LOCBAYES_VECTORISED void spread_down(const std::vector<Halving>& wholes, std::size_t handing,
                                     Boxes& box, Offset first, Offset last, float doublings,
                                     float lean) {
  alignas(64) std::array<float, kStretch> open;
  for (Offset begin = first, run = 0; begin < last; begin += run) {
    run = std::min(kStretch - begin % kLine, last - begin);
    if (wholes.empty()) open.fill(1);
    for (const Halving& cut : wholes) {
      const float* split = &cut.other->split[cut.side][begin];
      const float* earlier = split - cut.apart;
      const bool fresh = &cut == wholes.data();
#pragma omp simd
      for (Offset i = 0; i < run; ++i) open[i] = (fresh ? 0 : open[i]) + split[i] + earlier[i];
    }
    for (const TilePlane& plane : box.split) {
      if (!plane) continue;
      float* split = &plane[begin];
#pragma omp simd
      for (Offset i = 0; i < run; ++i) split[i] = split[i] * open[i] + kLeastMass;
    }
    std::size_t done = 0;
    if (lean != 0) {
      gather<true, false, true>(nullptr, box, open.data(), begin, run, doublings, lean);
    } else if (handing == 0) {
      gather<true, false, false>(nullptr, box, open.data(), begin, run, doublings, 0);
    } else {
      gather<true, true, false>(&wholes[done++], box, open.data(), begin, run, doublings, 0);
    }
    for (; done < handing; ++done) {
      gather<false, true, false>(&wholes[done], box, open.data(), begin, run, 0, 0);
    }
  }
}

// The boxes of one lattice on one tile. Shapes are numbered with the first side slowest.
class BoxPyramid {
 public:
  BoxPyramid(const CacheTile& tile, const BoxLattice& lattice) : tile_(tile) {
    for (const BoxSide& side : lattice) {
      levels_.push_back(side.doublings + 1);
      steps_.push_back(std::abs(dot(side.direction, tile.steps())));
    }
    next_ = steps_of(levels_);
    shapes_.resize(cells_in(levels_));
  }

  // The single cells, which hold the sums over all the boxes around them
  Boxes average(const Field& reading, const Field& weight, const BoxModel& model) {
    Boxes& cells = shapes_.front();
    allocate(cells);
    cells.value = tile_.load(reading, 0);
    cells.weight = tile_.load(weight, kNoWeight);
    start_cells(cells, tile_.size(), model);
    const auto count = static_cast<Offset>(shapes_.size());
    for (Offset shape = 1; shape < count; ++shape) rise(shape, model);
    for (Offset shape = count; shape-- > 0;) fall(shape, model);
    return std::move(cells);
  }

 private:
  void allocate(Boxes& box) const {
    for (TilePlane* plane :
         {&box.weight, &box.misfit, &box.evidence, &box.value, &box.variance, &box.stop}) {
      *plane = tile_.plane();
    }
  }

  // From a box's first cell to its last
  Offset span(const MultiIndex& level) const {
    Offset span = 0;
    for (std::size_t side = 0; side < level.size(); ++side) {
      span += (two_to(level[side]) - 1) * steps_[side];
    }
    return span;
  }

  static float doublings(const MultiIndex& level) {
    return static_cast<float>(std::accumulate(level.begin(), level.end(), Offset{0}));
  }

  void rise(Offset shape, const BoxModel& model) {
    const MultiIndex level = cell_at(shape, levels_);
    Boxes& box = shapes_[shape];
    allocate(box);
    box.split.resize(level.size());
    std::vector<Halving> cuts;
    for (std::size_t side = level.size(); side-- > 0;) {
      if (level[side] == 0) continue;
      box.split[side] = tile_.plane();
      cuts.push_back({&shapes_[shape - next_[side]], steps_[side] * two_to(level[side] - 1), side});
    }
    sum_up(cuts, box, tile_.size() - span(level), model,
           model.penalty + model.penalty_per_doubling * doublings(level));
    if (level.back() > 1 || (level.back() == 1 && level.size() == 1)) {
      shapes_[shape - 1].weight.reset();
      shapes_[shape - 1].misfit.reset();
    }
    if (shape >= next_[0]) {
      Boxes& done = shapes_[shape - next_[0]];
      for (TilePlane* plane : {&done.weight, &done.misfit, &done.evidence}) plane->reset();
    }
  }

  void fall(Offset shape, const BoxModel& model) {
    const MultiIndex level = cell_at(shape, levels_);
    Boxes& box = shapes_[shape];
    for (TilePlane* plane : {&box.mass, &box.first, &box.second, &box.doublings})
      *plane = tile_.plane();
    std::vector<Halving> wholes;
    std::size_t handing = 0;
    bool on_path = true;
    for (std::size_t side = level.size(); side-- > 0;) {
      if (level[side] + 1 < levels_[side]) {
        wholes.push_back({&shapes_[shape + next_[side]], steps_[side] * two_to(level[side]), side});
        handing += on_path ? 1 : 0;
      }
      on_path = on_path && level[side] == 0;
    }
    const Offset widest = span(cell_at(cells_in(levels_) - 1, levels_));
    spread_down(wholes, handing, box, widest - span(level), tile_.size() - widest, doublings(level),
                model.summary == BoxStatistic::kFloor
                    ? -1
                    : (model.summary == BoxStatistic::kCeiling ? 1 : 0));
    // What is given back now is still in the cache when the next shape takes it.
    box.stop.reset();
    box.variance.reset();
    for (const Halving& whole : wholes) whole.other->split[whole.side].reset();
    for (std::size_t k = 0; k < handing; ++k) {
      Boxes& done = *wholes[k].other;
      for (TilePlane* plane : {&done.mass, &done.first, &done.second, &done.doublings})
        plane->reset();
    }
  }

  const CacheTile& tile_;
  MultiIndex levels_, steps_, next_;
  std::vector<Boxes> shapes_;
};

// Turns the sums into the mean, the variance and the mean doublings, in their own planes.
LOCBAYES_VECTORISED void finish(Boxes& sum, float least_mass, Offset begin, Offset end) {
  const float* value = sum.value.get();
  const std::array<float*, 4> out{sum.mass.get(), sum.first.get(), sum.second.get(),
                                  sum.doublings.get()};
#pragma omp simd
  for (Offset i = begin; i < end; ++i) {
    const float inverse = 1 / (out[0][i] + 1e-30F);
    const float shift = out[1][i] * inverse;
    const float second = out[2][i] * inverse;
    out[1][i] = value[i] + shift;
    out[2][i] =
        out[0][i] > least_mass ? simd::max(second - shift * shift, 1e-6F * second) : kUnknown;
    out[3][i] *= inverse;
  }
}

}  // namespace

BoxAverage average_boxes(const Field& reading, const Field& weight, const BoxModel& model,
                         const BoxLattice& lattice, Workspace& workspace) {
  MultiIndex reach(lattice.size(), 0);
  float largest = 1;
  for (const BoxSide& side : lattice) {
    const Offset cells = two_to(side.doublings);
    largest *= cells;
    for (std::size_t axis = 0; axis < reach.size(); ++axis) {
      reach[axis] += std::abs(side.direction[axis]) * (cells - 1);
    }
  }
  BoxAverage average{workspace.field(), workspace.field(), workspace.field()};
  workspace.for_tiles(reach, reach.size() == 2 ? kPictureTile : kVolumeTile,
                      [&](const CacheTile& tile) {
                        Boxes cells = BoxPyramid(tile, lattice).average(reading, weight, model);
                        finish(cells, 1e-3F * largest, tile.begin(), tile.end());
                        tile.store(cells.first, average.mean);
                        tile.store(cells.second, average.variance);
                        tile.store(cells.doublings, average.doublings);
                      });
  return average;
}

}  // namespace locbayes::grid
