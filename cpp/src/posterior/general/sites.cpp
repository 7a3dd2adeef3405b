#include "posterior/general/sites.hpp"

#include <algorithm>
#include <cmath>

#include "posterior/general/support.hpp"
#include "support/quantile.hpp"
#include "support/require.hpp"

namespace locbayes {
namespace {

using LogLinear = Sites::LogLinear;

// From ℓ′ = w (y - f) / V(f).
LogLinear log_linear_of(const Variance& v, double temper) {
  if (v.linear == 0) return {-temper / v.square, 0, 0, 0, 0, temper / v.square, 0};
  const double rate = temper / v.linear;
  if (v.square == 0) return {0, rate, 0, 0, 0, 0, -rate};
  const double r = v.square / v.linear;
  return {0, rate, -rate / r, -rate, r, 0, 0};
}

// The terms of one row. Each is taken from its value at f = y, which keeps the digits of large
// counts.
struct RowTerms {
  double y, alpha, beta, kappa, lambda, r, per_y, per_rest;

  LOCBAYES_INLINE RowTerms(const LogLinear& form, double reading, double weight)
      : y(reading),
        alpha(weight * (form.alpha + form.alpha_y * y)),
        beta(form.r * y > -1 ? weight * (form.beta + form.beta_y * y) : 0.0),
        kappa(weight * form.kappa_y * y),
        lambda(weight * form.lambda),
        r(form.r),
        per_y(y > 0 ? 1 / y : 1.0),
        per_rest(r * y > -1 ? 1 / (1 + r * y) : 1.0) {}
};

constexpr int kMostUnits = (1U << std::tuple_size_v<Sites::Factors>)-1;
constexpr double kTiny = 1e-70;
constexpr double kWidestRatio = 1e-40;

// The averages are series in x = (sd / f)², which is capped where they would diverge.
template <bool kWithRest>
LOCBAYES_INLINE void expand_rows(const LogLinear form, const Readings& readings,
                                 const double* values, const double* sd, Expansion& out) {
  const double* y = readings.y.data();
  const double* weight = readings.weight.data();
  double *slope = out.slope.data(), *curvature = out.curvature.data(), *third = out.third.data();
  double *fourth = out.fourth.data(), *firm = out.firm.data();
  const int count = readings.count();
  double value = 0;
  double magnitude = 0;
#pragma omp simd reduction(+ : value, magnitude)
  for (int i = 0; i < count; ++i) {
    const RowTerms row(form, y[i], weight[i]);
    const double f = simd::max(values[i], kTiny);
    const double rest = simd::max(1 + row.r * f, kTiny);
    const double u = 1 / f;
    const double v = kWithRest ? row.r / rest : 0;
    const double x = simd::min(sd[i] * sd[i] * u * u, 1.0 / 12);
    const double z = simd::min(sd[i] * sd[i] * v * v, 1.0 / 12);
    const double a = row.alpha * u, b = row.beta * v, k = row.kappa * u * u;
    const double x3 = 1 + x * (3 + 15 * x);
    slope[i] = a * (1 + x * (1 + 3 * x)) + b * (1 + z * (1 + 3 * z)) + k * x3 + row.lambda;
    const double bend =
        u * (a * x3 + 2 * k * (1 + x * (6 + 45 * x))) + v * b * (1 + z * (3 + 15 * z));
    curvature[i] = bend;
    third[i] = 2 * u * u * (a * (1 + 6 * x) + 3 * k * (1 + 10 * x)) + 2 * v * v * b * (1 + 6 * z);
    fourth[i] = -6 * (u * u * u * (a + 4 * k) + v * v * v * b);
    firm[i] = simd::max(bend, -a * u);
    const double log_rest = kWithRest ? simd::log(rest * row.per_rest) : 0;
    value += row.alpha * simd::log(f * row.per_y) + row.beta * log_rest -
             row.kappa * (u - row.per_y) + row.lambda * (f - row.y);
    magnitude += std::abs(row.alpha) + std::abs(row.beta);
  }
  out.value = value;
  out.rounding = 1e-15 * magnitude;
}

LOCBAYES_VECTORISED void expand_log_linear(const LogLinear form, const Readings& readings,
                                           const double* values, const double* sd, Expansion& out) {
  if (form.r == 0) return expand_rows<false>(form, readings, values, sd, out);
  expand_rows<true>(form, readings, values, sd, out);
}

// The whole number of units in a power, or -1 if it has none or single precision is too coarse.
LOCBAYES_INLINE int count_units(double power, double unit) {
  const double multiple = power / unit;
  const auto times = static_cast<int>(simd::clamp<double>(multiple + 0.5, 0, kMostUnits));
  return power == 0 || (std::abs(multiple - times) < 1e-9 && std::abs(power) < 8e3) ? times : -1;
}

// The bases of a row's two powers, each 1 at its usual f.
struct Powers {
  double power[2];
  Sites::Factor base[2];

  LOCBAYES_INLINE Powers(const RowTerms& terms, int row, double usual)
      : power{terms.alpha, terms.beta}, base{} {
    const double per_rest = 1 / simd::max(1 + terms.r * usual, kTiny);
    base[0] = {row, 0, 1 / simd::max(usual, kTiny)};
    base[1] = {row, per_rest, terms.r * per_rest};
  }
};

LOCBAYES_VECTORISED void add_rest(const LogLinear form, const Readings& readings, int first,
                                  int last, int count, const double* f, double* sums) {
  for (int i = first; i < last; ++i, f += count) {
    const RowTerms row(form, readings.y[i], readings.weight[i]);
    const Powers powers(row, i, readings.usual[i]);
    for (int side = 0; side < 2; ++side) {
      const double power = powers.power[side];
      if (count_units(power, form.unit) >= 0) continue;
      const Sites::Factor factor = powers.base[side];
#pragma omp simd
      for (int k = 0; k < count; ++k) {
        const double base = factor.start + factor.rate * f[k];
        const double term = power * simd::log(base);
        sums[k] += base > 0 ? term : -kInfinity;
      }
    }
    if (row.kappa == 0) continue;
    const double per_usual = powers.base[0].rate;
#pragma omp simd
    for (int k = 0; k < count; ++k) sums[k] -= row.kappa * (1 / simd::max(f[k], kTiny) - per_usual);
  }
}

LOCBAYES_VECTORISED void add_rows(double factor, int rows, int count, const double* values,
                                  double* sums) {
  for (int i = 0; i < rows; ++i, values += count) {
#pragma omp simd
    for (int k = 0; k < count; ++k) sums[k] += factor * values[k];
  }
}

// `values` holds each node's values in turn. A row that meets -∞ counts as very rough.
LOCBAYES_VECTORISED void expand_values(const SmoothingRule& rule, const Readings& readings,
                                       const double* f, const double* sd, const double* values,
                                       double temper, double size, Expansion& out) {
  const double* y = readings.y.data();
  const double* weight = readings.weight.data();
  double *slope = out.slope.data(), *curvature = out.curvature.data(), *third = out.third.data();
  double *fourth = out.fourth.data(), *firm = out.firm.data();
  double* lowest = firm;
  const std::size_t count = readings.count();
  for (double* sums : {slope, curvature, third, fourth, lowest}) std::fill_n(sums, count, 0.0);
  for (std::size_t k = 1; k < rule.nodes.size(); ++k) {
    const std::array<double, 4> part = rule.weights[k];
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) {
      const double rise = simd::clamp(values[k * count + i] - values[i], -1e9, 1e9);
      slope[i] += part[0] * rise;
      curvature[i] -= part[1] * rise;
      third[i] += part[2] * rise;
      fourth[i] += part[3] * rise;
      lowest[i] = simd::min(lowest[i], rise);
    }
  }
  double value = 0;
#pragma omp simd reduction(+ : value)
  for (std::size_t i = 0; i < count; ++i) {
    const double middle = simd::max(values[i], -1e50);
    const double finite = simd::step(lowest[i] + 1e9) * simd::step(middle + 1e50);
    const double u = 1 / sd[i];
    const double factor = finite * temper * u;
    const double first = slope[i] *= factor;
    const double bend = curvature[i] *= factor * u;
    third[i] *= factor * u * u;
    fourth[i] = u * u * u * (factor * fourth[i] + 10 * (1 - finite) * u);
    // The weight of iterated least squares.
    const double distance = simd::max(std::abs(y[i] - f[i]), size / std::sqrt(weight[i]));
    firm[i] = simd::max(bend, (std::abs(first) + 1e-3 * temper / distance) / distance);
    value += temper * middle;
  }
  out.value = value;
  out.rounding = 1e-14 * std::abs(value);
}

}  // namespace

double Readings::quantile(double probability) const {
  std::vector<double> values(y.begin(), y.end());
  return select_quantile(values, probability);
}

Sites::Sites(const Sample& sample, const std::vector<Index>& rows, const Law& law, double m)
    : law_(law),
      form_(law.likelihood()),
      temper_(1 / m),
      size_(law.size()),
      y_(rows.size()),
      weight_(sample.weight.size()) {
  if (!curved()) offset_ = std::clamp(0.0, sample.lowest_y, sample.highest_y);
  double lowest = law.lowest_reading();
  // A rare reading far below all others may be raised, which keeps the powers of 1/f in range.
  if (lowest > 0 && lowest < kWidestRatio * sample.highest_y) {
    lowest = kWidestRatio * sample.highest_y;
    const auto slight = std::count_if(sample.y.begin(), sample.y.end(),
                                      [&](double y) { return y > 0 && y < lowest; });
    require(4 * slight < sample.size(),
            "y spans more than 40 orders of magnitude, too many for this ",
            "method under this law: remove the wild readings, or fit the logarithm of y");
  }
  for (std::size_t i = 0; i < rows.size(); ++i)
    y_[i] = std::max(sample.y[rows[i]], lowest) - offset_;
  for (std::size_t i = 0; i < weight_.size(); ++i) weight_[i] = sample.weight[rows[i]];
  if (form_ == Likelihood::kFamily) log_linear_ = log_linear_of(law.variance(), temper_);
  if (form_ == Likelihood::kCeiling) log_linear_.alpha = -temper_;
  const bool counts = log_linear_.alpha == 0;
  log_linear_.unit = counts ? temper_ : log_linear_.alpha;
  if (form_ == Likelihood::kGeneral) rule_ = smoothing_rule(law, y_);
  set_limits();
}

void Sites::set_limits() {
  if (form_ == Likelihood::kGeneral) return find_support(law_, y_, weight_, floor_, ceiling_);
  const Range range = law_.range();
  if (form_ == Likelihood::kFamily) {
    floor_.assign(y_.size(), range.low);
    if (range.high < kInfinity) ceiling_.assign(y_.size(), range.high);
  } else if (form_ == Likelihood::kBand) {
    floor_ = ceiling_ = y_;
    for (Index i = 0; i < static_cast<Index>(y_.size()); ++i) {
      floor_[i] -= size_ / std::sqrt(weight(i));
      ceiling_[i] += size_ / std::sqrt(weight(i));
    }
  } else if (law_.side() != 0) {
    (law_.side() < 0 ? floor_ : ceiling_) = y_;
  }
}

bool Sites::quadratic(Span<const Index> places, Buffer<double>& slope,
                      Buffer<double>& curvature) const {
  if (form_ == Likelihood::kBand) return false;
  slope.resize(places.size());
  curvature.resize(places.size());
  const double rate = temper_ / size_ * (form_ == Likelihood::kEdge ? law_.side() : 1 / size_);
  for (std::size_t i = 0; i < places.size(); ++i) {
    const bool edge = form_ == Likelihood::kEdge;
    curvature[i] = edge ? 0 : rate * weight(places[i]);
    slope[i] = edge ? rate * std::sqrt(weight(places[i])) : curvature[i] * y_[places[i]];
  }
  return true;
}

void Sites::read(Span<const Index> places, Readings& readings) const {
  readings.y.resize(places.size());
  readings.weight.resize(places.size());
  for (std::size_t i = 0; i < places.size(); ++i) {
    readings.y[i] = y_[places[i]];
    readings.weight[i] = weight(places[i]);
  }
}

void Sites::expand(const Readings& readings, const double* f, const double* sd, LawBatch& batch,
                   Expansion& expansion) const {
  const std::size_t count = readings.y.size();
  for (Buffer<double>* column : {&expansion.slope, &expansion.curvature, &expansion.third,
                                 &expansion.fourth, &expansion.firm}) {
    column->resize(count);
  }
  if (form_ != Likelihood::kGeneral) {
    return expand_log_linear(log_linear_, readings, f, sd, expansion);
  }
  for (Buffer<double>* column : {&batch.y, &batch.weight, &batch.f})
    column->resize(rule_.nodes.size() * count);
  std::size_t start = 0;
  for (const double node : rule_.nodes) {
    std::copy_n(readings.y.data(), count, batch.y.data() + start);
    std::copy_n(readings.weight.data(), count, batch.weight.data() + start);
    for (std::size_t i = 0; i < count; ++i) batch.f[start + i] = f[i] + node * sd[i];
    start += count;
  }
  evaluate(batch);
  expand_values(rule_, readings, f, sd, batch.value.data(), temper_, size_, expansion);
}

bool Sites::factorise(const Readings& readings, Factors& factors, Buffer<double>& slope) const {
  for (std::vector<Factor>& product : factors) product.clear();
  slope.assign(readings.count(), 0);
  if (form_ == Likelihood::kGeneral) return false;
  bool complete = true;
  for (int i = 0; i < readings.count(); ++i) {
    const RowTerms row(log_linear_, readings.y[i], readings.weight[i]);
    const Powers powers(row, i, readings.usual[i]);
    slope[i] = row.lambda;
    complete &= row.kappa == 0;
    for (int side = 0; side < 2; ++side) {
      const int times = count_units(powers.power[side], log_linear_.unit);
      complete &= times >= 0;
      for (int digit = 0, left = times; left > 0; ++digit, left /= 2) {
        if (left % 2 == 1) factors[digit].push_back(powers.base[side]);
      }
    }
  }
  return complete;
}

void Sites::add_values(const Readings& readings, int first, int last, LawBatch& batch,
                       double* sums) const {
  const int count = static_cast<int>(batch.f.size()) / (last - first);
  if (form_ != Likelihood::kGeneral) {
    return add_rest(log_linear_, readings, first, last, count, batch.f.data(), sums);
  }
  batch.y.resize(batch.f.size());
  batch.weight.resize(batch.f.size());
  for (std::ptrdiff_t i = first; i < last; ++i) {
    std::fill_n(&batch.y[(i - first) * count], count, readings.y[i]);
    if (!weight_.empty())
      std::fill_n(&batch.weight[(i - first) * count], count, readings.weight[i]);
  }
  evaluate(batch);
  add_rows(temper_, last - first, count, batch.value.data(), sums);
}

void Sites::evaluate(LawBatch& batch) const {
  batch.value.resize(batch.f.size());
  if (batch.f.empty()) return;
  law_.log_likelihood({batch.y, weight_.empty() ? Values() : Values(batch.weight), batch.f},
                      batch.value);
}

}  // namespace locbayes
