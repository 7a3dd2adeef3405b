#include "smooth/curve/tiles/average.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "smooth/curve/tiles/moments.hpp"
#include "smooth/curve/tiles/tile_table.hpp"
#include "smooth/curve/tuning.hpp"
#include "support/simd.hpp"

namespace locbayes::curve {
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
std::vector<double> run_lengths(const CellRange& stretch) {
  constexpr double kPerCell = 3;
  std::vector<double> lengths(stretch.cells());
  for (std::size_t cell = 0; cell < lengths.size(); ++cell) {
    lengths[cell] = std::max(stretch.size(cell) / stretch.parts(cell, kPerCell), 1.0);
  }
  return lengths;
}

}  // namespace

void Averager::Cover::add(const Cover& other, double factor) {
  mass += factor * other.mass;
  log_width += factor * other.log_width;
  log_weight_per_term += factor * other.log_weight_per_term;
}

Averager::Averager(const DistinctRows& series, const CellRange& stretch) {
  double total = 0;
  const auto add_place = [&](std::size_t point, double place, double weight) {
    point_.push_back(point);
    place_.push_back(place);
    weight_.push_back(weight);
    reading_.push_back(series.y[std::min(point, series.size() - 1)]);
    total += weight;
  };
  // A spline through uneven knots rings. So runs halve toward finer cells, and toward the ends.
  const std::vector<double> own = run_lengths(stretch);
  std::vector<double> at_end(own.size(), 1);
  for (std::size_t cell = own.size() - 1; cell-- > 0;) {
    at_end[cell] = std::min(own[cell + 1], at_end[cell + 1] + stretch.size(cell + 1));
  }
  const std::size_t usual_places = 6 * own.size() + 32;
  cells_.reserve(own.size() + 1);
  point_.reserve(usual_places);
  for (auto* column : {&place_, &weight_, &reading_}) column->reserve(usual_places);
  ends_.reserve(16 * own.size());
  double length = 0;
  for (std::size_t cell = 0;; ++cell) {
    const std::size_t cut = stretch.cuts[cell];
    const double gap = cut > 0 && cut < series.size() ? series.x[cut] - series.x[cut - 1] : 0;
    cells_.push_back({place_.size(), total, gap, {}, kNone, kNone});
    add_place(cut, position(series.x, cut), 0);
    if (cell == own.size()) break;
    const std::size_t end = stretch.cuts[cell + 1];
    const double extent = stretch.widest_run(series.x, cell, own[cell]);
    for (std::size_t first = cut; first < end;) {
      const double left = end - first;
      const double graded = std::min(1 + 2 * length, (at_end[cell] + left) / 2);
      const double wanted = tuning::kGradesKnots ? std::min(own[cell], graded) : own[cell];
      length = std::floor(left / std::max(std::round(left / wanted), 1.0));
      const std::size_t count =
          end_of_run(series.x, first, first + static_cast<std::size_t>(length), extent) - first;
      add_place(first + count / 2, series.x[first + count / 2],
                series.weight.empty() ? count : sum({&series.weight[first], count}));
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
  const double* x = &place_[start];
  const double width = x[count] - x[0];
  const Cover cover{1, simd::log(width), simd::log(weight / terms)};
  cells_[first].change.add(cover, probability);
  cells_[last].change.add(cover, -probability);

  // Least squares is blind to a misfit of a millionth of the tile's own rise. At the highest
  // degree, nearly noiseless data leave more than that.
  const double rise = std::abs(mean[count] - mean[0]) + std::abs(mean[count / 2] - mean[0]);
  const double bias = (terms > kTerms - 1 ? 1e-6 : 1e-10) * rise * rise;
  const auto end = [&](std::size_t at, std::size_t inner) {
    const double slope = x[inner] != x[at] ? (mean[inner] - mean[at]) / (x[inner] - x[at]) : 0;
    return TileEnd{probability, mean[at], variance[at] + bias, slope, terms, width};
  };
  ends_.push_back({end(0, 1), std::exchange(cells_[first].starting, ends_.size())});
  ends_.push_back({end(count, count - 1), std::exchange(cells_[last].ending, ends_.size())});
}

void Averager::list_ends(std::size_t latest, std::vector<TileEnd>& ends) const {
  ends.clear();
  for (; latest != kNone; latest = ends_[latest].earlier) ends.push_back(ends_[latest].end);
}

Average Averager::report(std::size_t first, std::size_t last,
                         const Information& information) const {
  Average average;
  average.contrasts.reserve(last - first + 1);
  average.knots.reserve(cells_[last].start - cells_[first].start - (last - first));
  Cover cover;
  std::vector<TileEnd> ending, starting;
  ending.reserve(kReach);
  starting.reserve(kReach);
  for (std::size_t cell = 0; cell < last; ++cell) {
    const AveragedCell& here = cells_[cell];
    cover.add(here.change, 1);
    if (cell < first) continue;
    list_ends(here.ending, ending);
    list_ends(here.starting, starting);
    average.contrasts.push_back(
        contrast_tiles(ending, starting, here.gap, information.tail_inflation));
    const double share = 1 / cover.mass;
    const double precision =
        information.constant + information.slope * simd::exp(cover.log_weight_per_term * share);
    for (std::size_t i = here.start + 1; i < cells_[cell + 1].start; ++i) {
      const double offset = first_[i] * share;
      const double variance = std::max(second_[i] * share - offset * offset, 0.0);
      average.knots.push_back({point_[i], reading_[i] + offset,
                               variance * information.variance_left, cover.log_width * share,
                               weight_[i] * precision});
    }
  }
  return average;
}

}  // namespace locbayes::curve
