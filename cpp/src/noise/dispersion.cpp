#include "noise/dispersion.hpp"

#include <algorithm>
#include <cmath>

#include "data/series.hpp"

namespace locbayes {
namespace {

bool is_binomial(const Variance& plain) { return plain.square < 0; }

// `square` has the reading's variance for its mean. Taking the plain variance at y, to first order,
// and not at f, steadies rare counts.
void add_excess(double square, double y, double f, double weight, const Variance& law,
                Excesses& rows) {
  const double per_weight = 1 / weight;
  const double plain = law(f) * per_weight;
  const double event = law.linear * per_weight;  // what one event adds to y
  const double shared = is_binomial(law) ? f * (1 - f) * (1 - event) : f * f;
  // Single trials, and an f at the end of its range, say nothing.
  if (!(plain > 0 && shared > 1e-9 * plain)) return;
  const double slope = (law.linear + 2 * law.square * f) * per_weight;
  rows.push_back(
      {square - plain - slope * (y - f), plain, shared, plain / (plain + event * event)});
}

// Least squares of the excess e on its plain part u and its shared part v, each over the variance
struct DispersionEquations {
  DispersionEquations(const Excesses& rows, const Dispersion& dispersion) {
    for (const Excess& row : rows) {
      const double precision = 1 / (dispersion.factor * row.plain + dispersion.shared * row.shared);
      const double e = row.value * precision;
      const double u = row.plain * precision;
      const double v = row.shared * precision;
      uu += row.fullness * u * u;
      uv += row.fullness * u * v;
      vv += row.fullness * v * v;
      ue += row.fullness * u * e;
      ve += row.fullness * v * e;
    }
  }

  // φ is told from c only where levels or weights differ. Otherwise c stands for both, since it
  // also gives the long tail that real counts have.
  double factor() const {
    const double information = uu - uv / vv * uv;
    if (!(information > 1e-6 * uu)) return 1;
    return 1 + std::max(std::min((ue - uv / vv * ve) / information, ue / uu), 0.0);
  }

  double shared(double factor) const { return std::max((ve - (factor - 1) * uv) / vv, 0.0); }

  double uu = 0, uv = 0, vv = 0, ue = 0, ve = 0;
};

}  // namespace

Variance Dispersion::applied_to(const Variance& plain) const {
  if (!is_binomial(plain)) return {0, factor * plain.linear, shared, shared};
  const double linear = (factor - shared) * plain.linear + shared;
  return {0, linear, -linear, -shared, shared};
}

// Given their total, three counts of one rate are multinomial. So the plain variance at their mean
// is that of the difference, however rare the events. Successes are hypergeometric, and their
// variance is larger by N / (N - 1).
Excesses excesses_from_neighbours(const Sample& sample, const Variance& plain) {
  const Series series(sample, sample.y, sample.weight);
  const Values x = series.x;
  const Values y = series.y;
  const std::size_t stride = stride_for(series.size());
  Excesses rows;
  rows.reserve(series.size() / stride);
  for (std::size_t i = 1; i + 1 < series.size(); i += stride) {
    const double a = x[i + 1] > x[i - 1] ? (x[i + 1] - x[i]) / (x[i + 1] - x[i - 1]) : 0.5;
    const double b = 1 - a;
    const double before = series.weight_at(i - 1);
    const double own = series.weight_at(i);
    const double after = series.weight_at(i + 1);
    const double total = before + own + after;
    const double f = (before * y[i - 1] + own * y[i] + after * y[i + 1]) / total;
    const double norm = 1 + a * a + b * b;
    const double difference = a * (y[i] - y[i - 1]) + b * (y[i] - y[i + 1]);
    const double square = difference * difference / norm * (1 + plain.square / total);
    add_excess(square, f, f, norm / (a * a / before + 1 / own + b * b / after), plain, rows);
  }
  return rows;
}

Excesses excesses_from_pilot(const Batch& batch, double spent, const Variance& plain) {
  Excesses rows;
  rows.reserve(batch.size());
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const double residual = batch.y[i] - batch.f[i];
    // A fit that has not seen the row adds its own variance.
    const double added = spent > 0 ? 0 : batch.f_sd[i] * batch.f_sd[i];
    add_excess(residual * residual / (1 - spent) - added, batch.y[i], batch.f[i],
               batch.weight_at(i), plain, rows);
  }
  return rows;
}

// Under the plain law, value / plain is about χ² - 1.
bool is_overdispersed(const Excesses& rows) {
  constexpr double kCriticalValue = 1.96;
  // Scatter shows in many rows, and a jump or a peak in few, so no row may count for much.
  constexpr double kWinsorisedAt = 5;
  // Neighbouring second differences overlap, with the correlations -2/3 and 1/6. The variance of
  // the sum of their squares grows by 1 + 2 (2/3)² + 2 (1/6)². A pilot is held to the same test.
  constexpr double kOverlap = 35.0 / 18;
  double score = 0;
  double variance = 0;
  for (const Excess& row : rows) {
    score += row.fullness * std::min(row.value / row.plain, kWinsorisedAt);
    variance += 2 * row.fullness * row.fullness;
  }
  return score > kCriticalValue * std::sqrt(kOverlap * variance);
}

Dispersion fit_dispersion(const Excesses& rows, const Variance& plain, bool fits_factor) {
  constexpr int kRounds = 12;
  // At c = 1 all of a row's trials are as one. A negative binomial size is at least 1/1000.
  const double most_shared = is_binomial(plain) ? 1 : 1e3;
  Dispersion found;
  for (int round = 0; round < kRounds; ++round) {
    const DispersionEquations sums(rows, found);
    if (!(sums.vv > 0)) break;
    found.factor = fits_factor ? sums.factor() : 1;
    found.shared = std::min(sums.shared(found.factor), most_shared);
  }
  return found;
}

}  // namespace locbayes
