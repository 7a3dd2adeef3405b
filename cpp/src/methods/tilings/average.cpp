#include "methods/tilings/average.hpp"

#include <algorithm>
#include <cmath>

#include "support/simd.hpp"

namespace locbayes::tilings {
namespace {

LOCBAYES_VECTORISED void add_moments(double probability, const double* mean, const double* variance,
                                     const double* reading, std::size_t count, double* first,
                                     double* second) {
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) {
    const double offset = mean[i] - reading[i];
    first[i] += probability * offset;
    second[i] += probability * (offset * offset + variance[i]);
  }
}

LOCBAYES_VECTORISED double sum(Values values) {
  double total = 0;
#pragma omp simd reduction(+ : total)
  for (std::size_t i = 0; i < values.size(); ++i) total += values[i];
  return total;
}

// The length of the runs in each cell.
std::vector<double> run_lengths(const Stretch& stretch) {
  constexpr double kPerCell = 3;
  constexpr double kPerTile = 24;
  std::vector<double> lengths(stretch.cells());
  for (std::size_t cell = 0; cell < lengths.size(); ++cell) {
    lengths[cell] = std::max(stretch.size(cell) / stretch.parts(cell, kPerCell, kPerTile), 1.0);
  }
  return lengths;
}

}  // namespace

void Averager::Shape::add(const Shape& other, double factor) {
  mass += factor * other.mass;
  log_width += factor * other.log_width;
  terms += factor * other.terms;
  log_weight_per_term += factor * other.log_weight_per_term;
}

Belief Averager::End::belief(double reading) const {
  if (!(shape.mass > 0)) return {reading, kInfinity};
  const double offset = first / shape.mass;
  return {reading + offset, std::max(second / shape.mass - offset * offset, 0.0),
          shape.log_width / shape.mass, shape.terms / shape.mass};
}

Averager::Averager(const Series& series, const Stretch& stretch) {
  double total = 0;
  const auto add_place = [&](std::size_t point, double place, double weight) {
    point_.push_back(point);
    place_.push_back(place);
    weight_.push_back(weight);
    reading_.push_back(series.y[std::min(point, series.size() - 1)]);
    total += weight;
  };
  // A spline through uneven probes rings. So runs halve toward finer cells, and toward the ends.
  const std::vector<double> own = run_lengths(stretch);
  std::vector<double> at_end(own.size(), 1);
  for (std::size_t cell = own.size() - 1; cell-- > 0;) {
    at_end[cell] = std::min(own[cell + 1], at_end[cell + 1] + stretch.size(cell + 1));
  }
  double length = 0;
  for (std::size_t cell = 0;; ++cell) {
    const std::size_t cut = stretch.cuts[cell];
    cells_.push_back({place_.size(), total, {}, {}});
    add_place(cut, position(series.x, cut), 0);
    if (cell == own.size()) break;
    const std::size_t end = stretch.cuts[cell + 1];
    for (std::size_t first = cut; first < end;) {
      const double left = end - first;
      const double wanted = std::min({own[cell], 1 + 2 * length, (at_end[cell] + left) / 2});
      length = std::floor(left / std::max(std::round(left / wanted), 1.0));
      const auto count = static_cast<std::size_t>(length);
      add_place(first + count / 2, series.x[first + count / 2],
                sum({&series.weight[first], count}));
      first += count;
    }
  }
  first_.resize(place_.size());
  second_.resize(place_.size());
  place_.resize(place_.size() + whole_vectors(1), place_.back());
  mean_.resize(place_.size());
  variance_.resize(place_.size());
}

void Averager::add_evaluated(std::size_t first, std::size_t last, double probability,
                             double terms) {
  const double* mean = mean_.data();
  const double* variance = variance_.data();
  const std::size_t start = cells_[first].start;
  const std::size_t count = cells_[last].start - start;
  add_moments(probability, mean, variance, &reading_[start], count, &first_[start],
              &second_[start]);
  // The weights of a light tile may be lost in the running sum.
  const double weight =
      std::max(cells_[last].weight_before - cells_[first].weight_before, weight_[start + 1]);
  const Shape shape{1, simd::log(place_[start + count] - place_[start]), terms,
                    simd::log(weight / terms)};
  const auto add_end = [&](End& end, std::size_t i) {
    const double offset = mean[i] - reading_[start + i];
    end.shape.add(shape, probability);
    end.first += probability * offset;
    end.second += probability * (offset * offset + variance[i]);
  };
  add_end(cells_[first].starting, 0);
  add_end(cells_[last].ending, count);
}

Average Averager::report(std::size_t first, std::size_t last,
                         const Information& information) const {
  Average average;
  Shape cover;
  for (std::size_t cell = 0; cell < last; ++cell) {
    const Cell& here = cells_[cell];
    cover.add(here.starting.shape, 1);
    cover.add(here.ending.shape, -1);
    if (cell < first) continue;
    average.joints.push_back({std::min(here.ending.shape.mass, here.starting.shape.mass),
                              here.ending.belief(reading_[here.start]),
                              here.starting.belief(reading_[here.start])});
    const double precision = information.constant +
                             information.slope * simd::exp(cover.log_weight_per_term / cover.mass);
    for (std::size_t i = here.start + 1; i < cells_[cell + 1].start; ++i) {
      const Belief f = End{cover, first_[i], second_[i]}.belief(reading_[i]);
      average.probes.push_back({point_[i], f.mean, f.variance * information.variance_left,
                                f.log_width, weight_[i] * precision});
    }
  }
  return average;
}

}  // namespace locbayes::tilings
