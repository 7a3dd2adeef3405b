#include "smooth/curve/edge/outliers.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "noise/residual_sd.hpp"
#include "noise/spikes.hpp"
#include "smooth/curve/tuning.hpp"
#include "support/join.hpp"

namespace locbayes::curve {
namespace {

constexpr std::size_t kBlock = 1024;
constexpr std::size_t kApart = 4;  // rows between two readings that count as isolated

struct Overshoot {
  std::size_t row;
  double pilot;
  bool clear;
};

// How far each reading lies beyond the edge, as a share of the distance that the pilot's error and
// the error of the scale could explain. Returns the most.
LOCBAYES_VECTORISED double excesses(const EdgeRows& rows, std::size_t first, Values pilot,
                                    const double* sd, double* out) {
  const double slack = tuning::kOutlierMargin + tuning::kOutlierScaleError *
                                                    (rows.side == 0 ? 2 : 1) /
                                                    std::sqrt(rows.y.size());
  const double* y = &rows.y[first];
  const double* weight = &rows.weights.values[first];
  const double inverse_scale = 1 / rows.scale;
  const int side = rows.side;
  double most = 0;
#pragma omp simd reduction(max : most)
  for (std::size_t i = 0; i < pilot.size(); ++i) {
    const double per_unit = inverse_scale * std::sqrt(weight[i]);
    const double pilot_sd = sd[i] * per_unit;
    out[i] = -depth_inside(side, (y[i] - pilot[i]) * per_unit) /
             (slack + pilot_sd * (tuning::kOutlierSds +
                                  tuning::kOutlierSdsSlope *
                                      simd::max(pilot_sd - tuning::kReliablePilotSd, 0.0)));
    most = simd::max(most, out[i]);
  }
  return most;
}

Buffer<Overshoot> find_excesses(const CurveProblem& problem, const EdgeRows& rows,
                                const CubicPath& pilot) {
  const auto find = [&](std::size_t first, std::size_t last, Buffer<Overshoot>& found) {
    std::array<double, kBlock> mean, sd, excess;
    for (; first < last; first += kBlock) {
      const std::size_t count = std::min(kBlock, last - first);
      pilot.evaluate({&problem.sample.x[first], count}, problem.distinct.x_scale, mean.data(),
                     sd.data(), nullptr);
      if (excesses(rows, first, {mean.data(), count}, sd.data(), excess.data()) <
          tuning::kLeastExcess)
        continue;
      for (std::size_t i = 0; i < count; ++i) {
        if (excess[i] >= tuning::kLeastExcess)
          found.push_back(Overshoot{first + i, mean[i], excess[i] >= 1});
      }
    }
  };
  return collect<Overshoot>(rows.y.size(), problem.threads, find);
}

}  // namespace

EdgeOutliers::EdgeOutliers(const CurveProblem& problem, const EdgeRows& rows)
    : problem_(problem), rows_(rows) {
  const Series series(problem.sample, rows.y, rows.weights.values);
  double sd = std::sqrt(rows.assumed_variance());
  if (rows.link == Link::kIdentity && !rows.scale_is_estimated && series.size() > 1) {
    sd = std::max(sd, residual_sd(problem.sample) * rows.weights.scale_factor);
  }
  for (const Spike& spike :
       find_spikes(series, {sd, tuning::kNeighbourOutlierSds, -rows.side}, problem.threads)) {
    move(series.row(spike.place), spike.level);
  }
  std::sort(found_.begin(), found_.end());
}

void EdgeOutliers::move(std::size_t row, double to) {
  if (found_.empty()) {
    y_.assign(rows_.y.begin(), rows_.y.end());
    weight_ = rows_.weights.values;
  }
  weight_[row] *= kWeightAside;
  found_.push_back(row);
  y_[row] = to;
}

bool EdgeOutliers::compare_with(const CubicPath& pilot) {
  const Buffer<Overshoot> excesses = find_excesses(problem_, rows_, pilot);
  std::vector<Span<const Overshoot>> clusters;
  double singles = 0;
  for (std::size_t first = 0, last = 1; first < excesses.size(); first = last++) {
    while (last < excesses.size() && excesses[last].row <= excesses[last - 1].row + kApart) ++last;
    clusters.emplace_back(&excesses[first], last - first);
    singles += last == first + 1 && excesses[first].clear ? 1 : 0;
  }
  const std::size_t longest = longest_chance_run(singles, rows_.y.size(), kApart);

  const std::vector<std::size_t> before = std::exchange(found_, {});
  // If they are many, they are detail, and the caller has asked for a scale that shows it.
  if (excesses.size() > 4 + rows_.y.size() / 10) clusters.clear();
  for (const auto& cluster : clusters) {
    for (const Overshoot& one : cluster) {
      // Where some readings are clear outliers, those just beyond the edge are suspect too.
      const bool isolated = cluster.size() <= longest && (one.clear || singles >= 2);
      if (isolated || std::binary_search(before.begin(), before.end(), one.row)) {
        move(one.row, one.pilot + rows_.side * rows_.scale_at(one.row));
      }
    }
  }
  return !std::includes(found_.begin(), found_.end(), before.begin(), before.end());
}

}  // namespace locbayes::curve
