#include "fit/smoother_choice.hpp"

#include <algorithm>
#include <cmath>

#include "data/table_coding.hpp"
#include "noise/residual_sd.hpp"
#include "smooth/kriging/kriging_smoother.hpp"
#include "smooth/scattered/surface_smoother.hpp"
#include "smooth/table/table_smoother.hpp"
#include "support/quantile.hpp"

namespace locbayes {
namespace {

constexpr double kLead = 1.5;  // standard errors

// At each row of `tests`
std::vector<double> errors(Smoother& smoother, const Sample& seen, const Sample& tests,
                           int threads) {
  const double variance = std::pow(residual_sd(seen), 2);
  const Buffer<double> y = smoother.winsorised({smoother.rows(), variance});
  smoother.smooth({{y, smoother.rows().weight}, variance, false}, Effort::kFull);
  const std::size_t count = tests.y.size();
  std::vector<double> f(count), sd(count), widths(tests.points.size());
  Buffer<std::uint8_t> violated(count);
  smoother.finish(Link::kIdentity, 1)->estimate(tests.points, {f, sd, widths, violated}, threads);
  for (std::size_t i = 0; i < count; ++i) f[i] = std::abs(seen.y_unit * f[i] - tests.y[i]);
  return f;
}

// A third of some points are hidden from the tiles and from their rival. Returns the rival's lead
// in standard errors, after the share `allowance` of its errors is forgiven.
template <class MakeRival>
double lead_over_tiles(const Sample& sample, MakeRival make_rival, double allowance, int threads) {
  constexpr Index kMostRows = 3000;
  Sample seen, tests;
  for (Index i = 0, points = 0, last = -1; i < sample.size(); i += 1 + sample.size() / kMostRows) {
    const bool is_new = last < 0 || sample.x[i] != sample.x[last];
    points += is_new ? 1 : 0;
    last = i;
    Sample& part = points % 3 == 2 ? tests : seen;
    if (&part == &tests && !is_new) continue;
    part.points.insert(part.points.end(), sample.point(i), sample.point(i) + sample.dimensions);
    part.y.push_back(sample.y[i]);
    part.weight.push_back(sample.weight_at(i));
  }
  seen = make_sample(seen.points, sample.dimensions, seen.y, seen.weight, threads);
  seen.table = std::make_shared<const TableCoding>(seen.points, sample.dimensions);
  for (std::size_t at = 0; at < tests.points.size(); ++at)
    tests.points[at] = seen.table->columns[at % sample.dimensions].encode(tests.points[at]);
  scattered::SurfaceSmoother tiles(seen, {}, threads);
  const std::vector<double> own = errors(tiles, seen, tests, threads);
  const std::vector<double> rival =
      errors(*make_rival(seen, Tilings{}, threads), seen, tests, threads);

  double sum = 0;
  double squares = 1e-300;
  for (std::size_t i = 0; i < own.size(); ++i) {
    const double lead = (own[i] - (1 - allowance) * rival[i]) * std::sqrt(tests.weight[i]);
    sum += lead;
    squares += lead * lead;
  }
  return sum / std::sqrt(squares);
}

// The median difference between rows so far apart on the path
double usual_difference(Values y, std::size_t lag) {
  std::vector<double> sizes;
  for (std::size_t i = lag; i < y.size(); i += 1 + y.size() / 1024)
    sizes.push_back(std::abs(y[i] - y[i - lag]));
  return select_median(sizes);
}

bool has_column_of_two_values(const Sample& sample) {
  for (int k = 0; k < sample.dimensions; ++k) {
    Index i = 0;
    while (i < sample.size() &&
           (sample.point(i)[k] == sample.lowest(k) || sample.point(i)[k] == sample.highest(k)))
      ++i;
    if (i == sample.size() && sample.lowest(k) < sample.highest(k)) return true;
  }
  return false;
}

}  // namespace

void choose_table(Sample& sample, int threads) {
  constexpr int kFewestColumns = 4;
  constexpr Index kFewestRows = 200;
  if (sample.table || sample.dimensions == 1 || sample.size() < kFewestRows) return;
  const bool has_groups = has_column_of_two_values(sample);
  if (!has_groups && sample.dimensions < kFewestColumns) return;
  if (lead_over_tiles(sample, table::make_table_smoother, has_groups ? 0.015 : 0, threads) >
      (has_groups ? 0 : kLead))
    sample.table = std::make_shared<const TableCoding>(sample.points, sample.dimensions);
}

bool needs_kriging(const Sample& sample, int threads) {
  constexpr Index kFewestPoints = 20;
  constexpr Index kLag = 16;
  const Index points = sample.distinct(0, sample.size());
  if (sample.dimensions > kriging::kMostAxes || points < kFewestPoints) return false;
  // A column of few values is a code or a design, and no coordinate of a field.
  for (int k = 0; k < sample.dimensions; ++k) {
    if (scattered::Axis(sample, k).levels() < std::min(25, points / 2)) return false;
  }
  const bool are_stations = 3 * points < sample.size();
  // Most data stop here: where noise hides the detail, near and far neighbours differ alike.
  if (!are_stations && (points < 5 * kLag ||
                        usual_difference(sample.y, kLag) <= 1.3 * usual_difference(sample.y, 1)))
    return false;
  return lead_over_tiles(sample, kriging::make_kriging_smoother, 0, threads) >
         (are_stations ? -kLead : 1);
}

}  // namespace locbayes
