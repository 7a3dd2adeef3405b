#include "shrink/count_rows.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "shrink/columns.hpp"
#include "support/parallel.hpp"
#include "support/scan.hpp"
#include "support/simd.hpp"

namespace locbayes::shrinkage {
namespace {

// The kinds of row that a cell must not mix. A count of 0 is unlike any other, a point keeps the
// count of whichever outcome is rarer, and the prior's spread may change with the centre.
constexpr unsigned kNone = 1, kMostlyEvents = 2, kNextBand = 4;

WeightedPoint as_counts(const SummaryPoint& point, bool binomial) {
  const bool mostly_events = (point.kind & kMostlyEvents) != 0, none = (point.kind & kNone) != 0;
  // Where rows were blurred together, the point is worth less.
  const double kept = 1 - point.blur * point.blur / point.variance, centre = point.carried[1];
  const double rarer = std::max(kept * (point.carried[0] + 0.5) - 0.5, 0.0);
  const double side = mostly_events ? -1 : 1;
  const double other = (rarer + 0.5) * std::exp(-side * (point.x + centre));
  const double exposure = binomial ? rarer + std::max(other - 0.5, 1e-9) : other;
  // A count of 0 only bounds the rate, so the grids must reach below it and below the centre.
  const double seen = std::max(rarer, 0.5),
               rest = binomial ? std::max(exposure - rarer, 0.5) : exposure;
  const double level = std::log(seen / rest) - side * centre;
  const double x = side * (none ? std::min(level, 0.0) - 1 : level);
  return {
      {x, point.variance, 0, mostly_events ? exposure - rarer : rarer, exposure, std::exp(centre)},
      point.count,
      point.blur};
}

}  // namespace

void set_spread(Measurement& row, ErrorLaw law, SpreadAlongTrend spread, double centre,
                double target) {
  if (centre == target) return;
  const auto slope = [&](double odds) {
    return law == ErrorLaw::kBinomial ? 1 / (odds + 2 + 1 / odds) : odds;
  };
  const double ratio = std::clamp(slope(simd::exp(target)) / slope(row.base), 1e-3, 1e3);
  row.widening = simd::exp(2 * spread.power * simd::log(ratio));
  row.added_variance = std::pow(spread.slope_sd * (centre - target), 2);
}

Measurement CountRows::row(std::size_t i) const {
  Measurement own;
  if (is_informative(events[i], at(exposure, i)))
    own.events = events[i], own.exposure = at(exposure, i);
  own.base = simd::exp(std::max(at(centre, i), -700.0));
  if (prior) set_spread(own, law, prior->spread, at(centre, i), prior->on_link.target.value_or(0));
  if (!centre_sd.empty()) own.added_variance += std::pow(at(centre_sd, i), 2);
  return own;
}

Measurements CountRows::slice(std::size_t first, std::size_t count) const {
  Measurements part(law);
  for (std::size_t i = first; i < first + count; ++i) part.push_back(row(i));
  return part;
}

double CountRows::own_level(std::size_t i) const {
  const double k = events[i], n = at(exposure, i);
  return simd::log((k + 0.5) / (law == ErrorLaw::kBinomial ? n - k + 0.5 : n));
}

WeightedPoints summarise(const CountRows& rows) {
  constexpr double kMostBands = 6, kNarrowestBand = 0.25;
  const bool binomial = rows.law == ErrorLaw::kBinomial;
  const Range centres = range_of(rows.centre);
  const double band =
      rows.prior ? std::max((centres.high - centres.low) / kMostBands, kNarrowestBand) : kInfinity;
  const std::size_t size = rows.events.size();
  std::vector<double> x(size), se(size), rarer(size), centre(size);
  std::vector<std::uint8_t> kind(size);
  for (std::size_t i = 0; i < size; ++i) {
    if (i % 4096 == 0) checkpoint();
    const double k = rows.events[i], failures = binomial ? at(rows.exposure, i) - k : kInfinity;
    centre[i] = at(rows.centre, i);
    x[i] = rows.own_level(i) - centre[i];
    se[i] = std::sqrt(1 / (k + 0.5) + 1 / (failures + 0.5));
    rarer[i] = std::min(k, failures);
    kind[i] = (rarer[i] == 0 ? kNone : 0) + (k > failures ? kMostlyEvents : 0) +
              kNextBand * static_cast<unsigned>((centre[i] - centres.low) / band);
  }
  std::vector<WeightedPoint> points;
  for (const SummaryPoint& point : summary_points(x, se, {{rarer, centre}, kind}, false))
    points.push_back(as_counts(point, binomial));
  return make_sample(rows.law, std::move(points));
}

// The powers of ln(exposure), which is held within its fitted range and mapped to [-1, 1]
void exposure_terms(const CountPrior& prior, double exposure, double* terms) {
  if (prior.exposure_degree == 0) return;
  const double low = prior.least_log_exposure, high = prior.most_log_exposure;
  const double place = 2 * (std::clamp(simd::log(exposure), low, high) - low) / (high - low) - 1;
  for (int power = 0; power < prior.exposure_degree; ++power)
    terms[power] = place * (power == 0 ? 1 : terms[power - 1]);
}

}  // namespace locbayes::shrinkage
