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

void SummaryStatistics::clear(int size) {
  count = 0;
  series.clear(size);
  for (std::vector<Index>* places : {&curved, &floors, &ceilings}) places->clear();
}

void SummaryStatistics::add_entry(const SeriesBasis& basis, int order, const double* entry) {
  count += static_cast<Index>(entry[0]);
  basis.extend(series, order);
  add_values(basis.start(order + 1) - 1, entry + 1, series.moments.data() + 1);
}

void cumulate(std::size_t width, std::size_t count, double* entries) {
  for (std::size_t k = 1; k < count; ++k, entries += width) {
    add_values(width, entries, entries + width);
  }
}

void PosteriorTerms::add(Span<const Index> places, SummaryStatistics& to) {
  const RowLikelihoods& likelihood = problem_.likelihood;
  to.count += static_cast<Index>(places.size());
  if (likelihood.has_floors()) append(places, to.floors);
  if (likelihood.has_ceilings()) append(places, to.ceilings);
  if (likelihood.curved()) return append(places, to.curved);
  likelihood.write_series(places, rows_);
  moments.add(rows_, to.frames, to.series);
}

void PosteriorTerms::lay_out_curved() {
  curved.clear(problem_.size());
  curved.add(problem_.monomials, problem_.cells, statistics.frames, statistics.curved);
  problem_.likelihood.read(statistics.curved, readings);
}

void PosteriorTerms::lay_out(const Frames& window, double bound) {
  const auto& [model, cells, monomials, basis, likelihood, levels] = problem_;
  lay_out_curved();
  constraints.clear(model.size);
  limits.clear();
  constraints.add(monomials, cells, statistics.frames, statistics.floors);
  append_limits(
      statistics.floors, [&](Index place) { return problem_.likelihood.floor(place); }, limits);
  if (bound < kInfinity) add_box_constraint(0, 1, window, bound);
  first_ceiling = constraints.count();
  constraints.add(monomials, cells, statistics.frames, statistics.ceilings, -1);
  append_limits(
      statistics.ceilings, [&](Index place) { return -problem_.likelihood.ceiling(place); },
      limits);
  if (bound < kInfinity) add_box_constraint(0, -1, window, bound);
  first_cross = constraints.count();
  for (int p = 1; p < model.size && bound < kInfinity; ++p) {
    for (const double sign : {1.0, -1.0}) add_box_constraint(p, sign, window, bound);
  }
}

void PosteriorTerms::add_box_constraint(int p, double sign, const Frames& window, double bound) {
  problem_.monomials.reader(p, statistics.frames, window, reader_);
  const double scale = p == 0 ? 1 : 1 / std::sqrt(dot(reader_, reader_));
  constraints.add(reader_, sign * scale);
  limits.push_back(-scale * bound - (p == 0 ? sign * problem_.likelihood.offset() : 0));
}

void PosteriorTerms::measure(const InverseRoot& root, Widths& widths) const {
  curved.deviations(root, widths.sd);
  if (statistics.series.order > 2) problem_.basis.variance_of(root, widths.variance);
}

// Only a law that is known by its values needs a width to start with.
void PosteriorTerms::spread_evenly(Widths& widths) const {
  const double share = std::sqrt(problem_.model.m * problem_.size() / statistics.count);
  const bool by_values = problem_.likelihood.form() == Likelihood::kGeneral;
  resize_column(widths.sd, curved.count());
  std::fill(widths.sd.begin(), widths.sd.end(),
            by_values ? share * problem_.likelihood.scale() : 0);
  widths.variance.clear();
}

void PosteriorTerms::expand(const Vector& t, Widths& widths, Expansion& result) {
  const RowLikelihoods& likelihood = problem_.likelihood;
  curved.times(t.data(), f);
  if (likelihood.form() == Likelihood::kGeneral)
    likelihood.confine(statistics.curved, f.data(), widths.sd.data());
  result.clear(curved.count());
  if (curved.count() > 0)
    likelihood.curved_part().expand(readings, f.data(), widths.sd.data(), batch, result);
  series = statistics.series;
  problem_.basis.move(series, t);
  problem_.basis.average(series, widths.variance);
  result.value += series.moments[0];
}

void PosteriorTerms::write_quadratic(TaylorSeries& result) const {
  result = series;
  result.order = std::min(result.order, 2);
  result.moments.resize(problem_.basis.start(result.order + 1));
}

int PosteriorTerms::count_far(double scales) const {
  const double limit = std::pow(scales * problem_.likelihood.scale(), 2);
  int far = 0;
  for (int i = 0; i < curved.count(); ++i) {
    far += readings.weight[i] * (readings.y[i] - f[i]) * (readings.y[i] - f[i]) > limit ? 1 : 0;
  }
  return far;
}

double PosteriorTerms::slacks(const Vector& t, Buffer<double>& slack) const {
  constraints.times(t.data(), slack);
  return subtract(constraints.count(), limits.data(), slack.data());
}

Range PosteriorTerms::constants() const {
  Range range;
  for (int i = 0; i < first_ceiling; ++i) range.low = simd::max(range.low, limits[i]);
  for (int i = first_ceiling; i < first_cross; ++i) range.high = simd::min(range.high, -limits[i]);
  return range;
}

}  // namespace locbayes
