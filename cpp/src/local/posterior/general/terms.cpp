#include "local/posterior/general/terms.hpp"

#include <algorithm>
#include <cmath>

namespace locbayes {
namespace {

LOCBAYES_VECTORISED void add_values(std::size_t count, const double* values, double* sums) {
#pragma omp simd
  for (std::size_t k = 0; k < count; ++k) sums[k] += values[k];
}

LOCBAYES_VECTORISED double subtract(int count, const double* limits, double* values) {
  double least = kInfinity;
#pragma omp simd reduction(min : least)
  for (int i = 0; i < count; ++i) {
    values[i] -= limits[i];
    least = simd::min(least, values[i]);
  }
  return least;
}

void append(Span<const Index> places, std::vector<Index>& to) {
  to.insert(to.end(), places.begin(), places.end());
}

template <class Limit>
void append_limits(Span<const Index> places, const Limit& limit, Buffer<double>& to) {
  resize_column(to, to.size() + places.size());
  std::transform(places.begin(), places.end(), to.data() + (to.size() - places.size()), limit);
}

}  // namespace

void Digest::clear(int size) {
  count = 0;
  series.clear(size);
  for (std::vector<Index>* places : {&curved, &floors, &ceilings}) places->clear();
}

void Digest::add_entry(const SeriesBasis& basis, int order, const double* entry) {
  count += static_cast<Index>(entry[0]);
  basis.extend(series, order);
  add_values(basis.start(order + 1) - 1, entry + 1, series.moments.data() + 1);
}

void cumulate(std::size_t width, std::size_t count, double* entries) {
  for (std::size_t k = 1; k < count; ++k, entries += width) {
    add_values(width, entries, entries + width);
  }
}

void Terms::add(Span<const Index> places, Digest& to) {
  const Sites& sites = problem_.sites;
  to.count += static_cast<Index>(places.size());
  if (sites.has_floors()) append(places, to.floors);
  if (sites.has_ceilings()) append(places, to.ceilings);
  if (sites.curved()) return append(places, to.curved);
  sites.write_series(places, rows_);
  moments.add(rows_, to.frames, to.series);
}

void Terms::lay_out_curved() {
  curved.clear(problem_.size());
  curved.add(problem_.monomials, problem_.cells, digest.frames, digest.curved);
  problem_.sites.read(digest.curved, readings);
}

void Terms::lay_out(const Frames& window, double bound) {
  const auto& [model, cells, monomials, basis, sites, levels] = problem_;
  lay_out_curved();
  walls.clear(model.size);
  limits.clear();
  walls.add(monomials, cells, digest.frames, digest.floors);
  append_limits(digest.floors, [&](Index place) { return problem_.sites.floor(place); }, limits);
  if (bound < kInfinity) add_box_wall(0, 1, window, bound);
  first_ceiling = walls.count();
  walls.add(monomials, cells, digest.frames, digest.ceilings, -1);
  append_limits(
      digest.ceilings, [&](Index place) { return -problem_.sites.ceiling(place); }, limits);
  if (bound < kInfinity) add_box_wall(0, -1, window, bound);
  first_upright = walls.count();
  for (int p = 1; p < model.size && bound < kInfinity; ++p) {
    for (const double sign : {1.0, -1.0}) add_box_wall(p, sign, window, bound);
  }
}

void Terms::add_box_wall(int p, double sign, const Frames& window, double bound) {
  problem_.monomials.reader(p, digest.frames, window, reader_);
  const double scale = p == 0 ? 1 : 1 / std::sqrt(dot(reader_, reader_));
  walls.add(reader_, sign * scale);
  limits.push_back(-scale * bound - (p == 0 ? sign * problem_.sites.offset() : 0));
}

void Terms::measure(const InverseRoot& root, Widths& widths) const {
  curved.deviations(root, widths.sd);
  if (digest.series.order > 2) problem_.basis.variance_of(root, widths.variance);
}

// Only a law that is known by its values needs a width to start with.
void Terms::spread_evenly(Widths& widths) const {
  const double share = std::sqrt(problem_.model.m * problem_.size() / digest.count);
  const bool by_values = problem_.sites.form() == Likelihood::kGeneral;
  resize_column(widths.sd, curved.count());
  std::fill(widths.sd.begin(), widths.sd.end(), by_values ? share * problem_.sites.size() : 0);
  widths.variance.clear();
}

void Terms::expand(const Vector& t, Widths& widths, Expansion& result) {
  const Sites& sites = problem_.sites;
  curved.times(t.data(), f);
  if (sites.form() == Likelihood::kGeneral)
    sites.confine(digest.curved, f.data(), widths.sd.data());
  result.clear(curved.count());
  if (curved.count() > 0)
    sites.curved_part().expand(readings, f.data(), widths.sd.data(), batch, result);
  series = digest.series;
  problem_.basis.move(series, t);
  problem_.basis.average(series, widths.variance);
  result.value += series.moments[0];
}

void Terms::write_quadratic(TaylorSeries& result) const {
  result = series;
  result.order = std::min(result.order, 2);
  result.moments.resize(problem_.basis.start(result.order + 1));
}

int Terms::count_far(double sizes) const {
  const double limit = std::pow(sizes * problem_.sites.size(), 2);
  int far = 0;
  for (int i = 0; i < curved.count(); ++i) {
    far += readings.weight[i] * (readings.y[i] - f[i]) * (readings.y[i] - f[i]) > limit ? 1 : 0;
  }
  return far;
}

double Terms::slacks(const Vector& t, Buffer<double>& slack) const {
  walls.times(t.data(), slack);
  return subtract(walls.count(), limits.data(), slack.data());
}

Range Terms::constants() const {
  Range range;
  for (int i = 0; i < first_ceiling; ++i) range.low = simd::max(range.low, limits[i]);
  for (int i = first_ceiling; i < first_upright; ++i)
    range.high = simd::min(range.high, -limits[i]);
  return range;
}

}  // namespace locbayes
