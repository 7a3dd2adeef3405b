// The curved part of the laws whose log-likelihood is linear in y.
#include <cmath>

#include "local/posterior/general/curved_part.hpp"

namespace locbayes {
namespace {

// ℓ / w = α ln f + β ln (1 + r f) - κ / f + λ f, where α, β and κ are linear in y. That covers
// the ceiling and every family whose variance is V₁ f + V₂ f².
struct LogLinear {
  double alpha = 0, alpha_y = 0, beta = 0, beta_y = 0, r = 0, kappa_y = 0, lambda = 0;
  // α and β are often small multiples of this.
  double unit = 0;
};

// From ℓ′ = w (y - f) / V(f).
LogLinear log_linear_of(const Law& law, double temper) {
  const Variance v = law.variance();
  LogLinear form;
  if (law.likelihood() == Likelihood::kCeiling) {
    form.unit = form.alpha = -temper;
  } else if (v.linear == 0) {
    form.kappa_y = temper / v.square;
    form.unit = form.alpha = -form.kappa_y;
  } else {
    form.unit = temper;
    form.alpha_y = temper / v.linear;
    form.r = v.square / v.linear;
    if (form.r == 0) {
      form.lambda = -form.alpha_y;
    } else {
      form.beta = -form.alpha_y / form.r;
      form.beta_y = -form.alpha_y;
    }
  }
  return form;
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

constexpr int kMostUnits = (1U << Factorised::kDigits) - 1;
// The least f, and 1 + r f, that is evaluated. Its fourth power is in range.
constexpr double kTiny = 1e-70;

// The averages are series in x = (sd / f)², which is capped where they would diverge.
template <bool kWithRest>
LOCBAYES_INLINE void expand_rows(const LogLinear form, const Readings& readings,
                                 const double* values, const double* sd, Expansion& out) {
  const double* y = readings.y.data();
  const double* weight = readings.weight.data();
  double *slope = out.slope.data(), *curvature = out.curvature.data(), *third = out.third.data();
  double *fourth = out.fourth.data(), *positive = out.positive.data();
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
    const double concavity =
        u * (a * x3 + 2 * k * (1 + x * (6 + 45 * x))) + v * b * (1 + z * (3 + 15 * z));
    curvature[i] = concavity;
    third[i] = 2 * u * u * (a * (1 + 6 * x) + 3 * k * (1 + 10 * x)) + 2 * v * v * b * (1 + 6 * z);
    fourth[i] = -6 * (u * u * u * (a + 4 * k) + v * v * v * b);
    // Where a row is convex, the part of Fisher's information that falls as 1 / f² takes its place.
    positive[i] = simd::max(concavity, simd::max(-a * u, -(row.alpha + row.beta) * v * v));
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

// Taylor's series. Its slope is usually off by the next term's, half way out.
LOCBAYES_VECTORISED void write_log_linear(const LogLinear form, const Readings& readings,
                                          const double* values, const double* reach,
                                          RowSeries& rows, double* error) {
  const double* y = readings.y.data();
  const double* weight = readings.weight.data();
  double *first = rows.derivatives[0].data(), *second = rows.derivatives[1].data();
  double *third = rows.derivatives[2].data(), *fourth = rows.derivatives[3].data();
  const auto remainder = [](double share) LOCBAYES_INLINE_LAMBDA {
    return share * share * share * share / 16 / simd::max(1 - share, 1e-9);
  };
  const int count = readings.count();
#pragma omp simd
  for (int i = 0; i < count; ++i) {
    const RowTerms row(form, y[i], weight[i]);
    const double u = 1 / simd::max(values[i], kTiny);
    const double v = row.r / simd::max(1 + row.r * values[i], kTiny);
    const double a = row.alpha * u, b = row.beta * v, k = row.kappa * u * u;
    first[i] = a + b + k + row.lambda;
    second[i] = -(u * (a + 2 * k) + v * b);
    third[i] = 2 * (u * u * (a + 3 * k) + v * v * b);
    fourth[i] = -6 * (u * u * u * (a + 4 * k) + v * v * v * b);
    error[i] = (std::abs(a) + 5 * k) * remainder(reach[i] * u) +
               std::abs(b) * remainder(reach[i] * std::abs(v));
  }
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
  Factorised::Factor base[2];

  LOCBAYES_INLINE Powers(const RowTerms& terms, int row, double usual)
      : power{terms.alpha, terms.beta}, base{} {
    const double per_rest = 1 / simd::max(1 + terms.r * usual, kTiny);
    base[0] = {row, 0, 1 / simd::max(usual, kTiny)};
    base[1] = {row, per_rest, terms.r * per_rest};
  }
};

LOCBAYES_VECTORISED void add_other_terms(const LogLinear form, const Readings& readings, int first,
                                         int last, int count, const double* f, double* sums) {
  for (int i = first; i < last; ++i, f += count) {
    const RowTerms row(form, readings.y[i], readings.weight[i]);
    const Powers powers(row, i, readings.usual[i]);
    for (int side = 0; side < 2; ++side) {
      const double power = powers.power[side];
      if (count_units(power, form.unit) >= 0) continue;
      const Factorised::Factor factor = powers.base[side];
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

class LogLinearPart : public CurvedPart {
 public:
  explicit LogLinearPart(const LogLinear& form) : form_(form) {}

  void expand(const Readings& readings, const double* f, const double* sd, LawBatch& /*batch*/,
              Expansion& expansion) const override {
    expand_log_linear(form_, readings, f, sd, expansion);
  }

  void expand_widely(const Readings& readings, const double* f, const double* reach,
                     LawBatch& /*batch*/, RowSeries& rows, double* error) const override {
    write_log_linear(form_, readings, f, reach, rows, error);
  }

  void factorise(const Readings& readings, Factorised& result) const override {
    result.power = form_.unit;
    for (int i = 0; i < readings.count(); ++i) {
      const RowTerms row(form_, readings.y[i], readings.weight[i]);
      const Powers powers(row, i, readings.usual[i]);
      result.slope[i] = row.lambda;
      result.has_rest |= row.kappa != 0;
      for (int side = 0; side < 2; ++side) {
        const int times = count_units(powers.power[side], form_.unit);
        result.has_rest |= times < 0;
        for (int digit = 0, left = times; left > 0; ++digit, left /= 2) {
          if (left % 2 == 1) result.products[digit].push_back(powers.base[side]);
        }
      }
    }
  }

  void add_rest(const Readings& readings, int first, int last, LawBatch& batch,
                double* sums) const override {
    const int count = static_cast<int>(batch.f.size()) / (last - first);
    add_other_terms(form_, readings, first, last, count, batch.f.data(), sums);
  }

 private:
  LogLinear form_;
};

}  // namespace

std::unique_ptr<CurvedPart> log_linear_part(const Law& law, double temper) {
  return std::make_unique<LogLinearPart>(log_linear_of(law, temper));
}

}  // namespace locbayes
