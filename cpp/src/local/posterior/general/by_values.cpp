// The curved part of a law that is known by its values.
#include <algorithm>
#include <cmath>
#include <utility>

#include "local/posterior/general/curved_part.hpp"
#include "local/posterior/general/smoothing_rule.hpp"
#include "support/parallel.hpp"

namespace locbayes {
namespace {

// The most that ℓ is taken to change between neighbouring values of f.
constexpr double kCliff = 1e9;

LOCBAYES_VECTORISED void add_rows(double factor, int rows, int count, const double* values,
                                  double* sums) {
  for (int i = 0; i < rows; ++i, values += count) {
#pragma omp simd
    for (int k = 0; k < count; ++k) sums[k] += factor * values[k];
  }
}

// The averages come from the score at the four nodes of Gauss and Hermite, by parts.
LOCBAYES_VECTORISED void expand_student(double power, double rate, const Readings& readings,
                                        const double* f, const double* sd, Expansion& out) {
  constexpr double kNear = 0.7419637843027259, kNearMass = 0.4541241452319315;
  constexpr double kFar = 2.334414218338977, kFarMass = 0.04587585476806851;
  const double* y = readings.y.data();
  const double* weight = readings.weight.data();
  double *slope = out.slope.data(), *curvature = out.curvature.data(), *third = out.third.data();
  double *fourth = out.fourth.data(), *positive = out.positive.data();
  const int count = readings.count();
  double value = 0;
#pragma omp simd reduction(+ : value)
  for (int i = 0; i < count; ++i) {
    const double precision = rate * rate * weight[i], miss = f[i] - y[i];
    const auto score = [&](double node) LOCBAYES_INLINE_LAMBDA {
      const double d = miss + node * sd[i];
      return 2 * power * precision * d / (1 + precision * d * d);
    };
    const double a = score(kNear), b = score(-kNear), c = score(kFar), d = score(-kFar);
    const double even_near = kNearMass * (a + b), even_far = kFarMass * (c + d);
    const double odd_near = kNearMass * kNear * (a - b), odd_far = kFarMass * kFar * (c - d);
    const double u = 1 / sd[i];
    const double concavity = -u * (odd_near + odd_far);
    slope[i] = even_near + even_far;
    curvature[i] = concavity;
    third[i] = u * u * ((kNear * kNear - 1) * even_near + (kFar * kFar - 1) * even_far);
    fourth[i] = u * u * u * ((kNear * kNear - 3) * odd_near + (kFar * kFar - 3) * odd_far);
    // The weight of iterated least squares.
    const double spread = simd::min(1 + precision * miss * miss, 1e300);
    positive[i] =
        simd::max(concavity, -2 * power * precision / (spread + precision * sd[i] * sd[i]));
    value += simd::log(spread);
  }
  out.value = power * value;
  out.rounding = 1e-14 * std::abs(out.value);
}

LOCBAYES_VECTORISED void spread_nodes(Values nodes, std::size_t count, const double* y,
                                      const double* f, const double* scale, LawBatch& batch) {
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    double *node_y = &batch.y[k * count], *node_f = &batch.f[k * count];
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) {
      node_y[i] = y[i];
      node_f[i] = f[i] + nodes[k] * scale[i];
    }
  }
}

// `values` holds each node's values in turn, for the rows from `start` on. A row that meets -∞
// counts as very rough.
LOCBAYES_VECTORISED void expand_values(const SmoothingRule& rule, const Readings& readings,
                                       const double* f, const double* sd, Values values,
                                       std::size_t start, double temper, double scale,
                                       Expansion& out) {
  const double* y = readings.y.data() + start;
  const double* weight = readings.weight.data() + start;
  double *slope = &out.slope[start], *curvature = &out.curvature[start], *third = &out.third[start];
  double *fourth = &out.fourth[start], *positive = &out.positive[start];
  double* lowest = positive;
  const std::size_t count = values.size() / rule.nodes.size();
  for (double* sums : {slope, curvature, third, fourth, lowest}) std::fill_n(sums, count, 0.0);
  for (std::size_t k = 1; k < rule.nodes.size(); ++k) {
    const std::array<double, 4> part = rule.weights[k];
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) {
      const double rise = simd::clamp(values[k * count + i] - values[i], -kCliff, kCliff);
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
    const double finite = simd::step(lowest[i] + kCliff) * simd::step(middle + 1e50);
    const double u = 1 / sd[start + i];
    const double factor = finite * temper * u;
    const double first = slope[i] *= factor;
    const double concavity = curvature[i] *= factor * u;
    third[i] *= factor * u * u;
    fourth[i] = u * u * u * (factor * fourth[i] + 10 * (1 - finite) * u);
    // The weight of iterated least squares.
    const double inverse =
        simd::min(1 / std::abs(y[i] - f[start + i]), std::sqrt(weight[i]) / scale);
    positive[i] = simd::max(concavity, (std::abs(first) + 1e-3 * temper * inverse) * inverse);
    value += temper * middle;
  }
  out.value += value;
  out.rounding += 1e-14 * std::abs(value);
}

// The zeros of Chebyshev's T₇.
constexpr double kZeros[] = {0.9749279121818236, 0.7818314824680298, 0.4338837391175581};
constexpr std::array<double, 7> kWideNodes{0,          kZeros[0], -kZeros[0], kZeros[1],
                                           -kZeros[1], kZeros[2], -kZeros[2]};

// Chebyshev's series Σ cₖ Tₖ through the values at those nodes, less its last two terms.
LOCBAYES_VECTORISED void write_from_values(Values values, const double* reach, std::size_t start,
                                           double temper, RowSeries& rows, double* error) {
  double *first = &rows.derivatives[0][start], *second = &rows.derivatives[1][start];
  double *third = &rows.derivatives[2][start], *fourth = &rows.derivatives[3][start];
  const std::size_t count = values.size() / kWideNodes.size();
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) {
    double c[7] = {};
#pragma GCC unroll 3
    for (std::size_t j = 0; j < 3; ++j) {
      const double up = simd::clamp(values[(2 * j + 1) * count + i] - values[i], -kCliff, kCliff);
      const double down = simd::clamp(values[(2 * j + 2) * count + i] - values[i], -kCliff, kCliff);
      double lower = 1, term = kZeros[j];
#pragma GCC unroll 6
      for (int k = 1; k <= 6; ++k) {
        c[k] += 2.0 / 7 * term * (k % 2 == 1 ? up - down : up + down);
        const double higher = 2 * kZeros[j] * term - lower;
        lower = term;
        term = higher;
      }
    }
    const double u = 1 / reach[start + i];
    const double factor = temper * u;
    first[i] = factor * (c[1] - 3 * c[3]);
    second[i] = factor * u * (4 * c[2] - 16 * c[4]);
    third[i] = factor * u * u * 24 * c[3];
    fourth[i] = factor * u * u * u * 192 * c[4];
    // Unlike the error of Taylor's series, this one does not fade toward the middle.
    error[start + i] = factor * 2.5 * (5 * std::abs(c[5]) + 6 * std::abs(c[6]));
  }
}

class PartByValues : public CurvedPart {
 public:
  PartByValues(const Law& law, double temper, bool unweighted, SmoothingRule rule)
      : law_(law),
        temper_(temper),
        scale_(law.scale()),
        unweighted_(unweighted),
        rule_(std::move(rule)) {}

  void expand(const Readings& readings, const double* f, const double* sd, LawBatch& batch,
              Expansion& expansion) const override {
    at_nodes(readings, f, sd, rule_.nodes, batch, [&](std::size_t start) {
      expand_values(rule_, readings, f, sd, batch.value, start, temper_, scale_, expansion);
    });
  }

  void expand_widely(const Readings& readings, const double* f, const double* reach,
                     LawBatch& batch, RowSeries& rows, double* error) const final {
    at_nodes(readings, f, reach, kWideNodes, batch, [&](std::size_t start) {
      write_from_values(batch.value, reach, start, temper_, rows, error);
    });
  }

  void factorise(const Readings& /*readings*/, Factorised& result) const override {
    result.has_rest = true;
  }

  void add_rest(const Readings& readings, int first, int last, LawBatch& batch,
                double* sums) const final {
    const int count = static_cast<int>(batch.f.size()) / (last - first);
    batch.y.resize(batch.f.size());
    batch.weight.resize(batch.f.size());
    for (std::ptrdiff_t i = first; i < last; ++i) {
      std::fill_n(&batch.y[(i - first) * count], count, readings.y[i]);
      if (!unweighted_) std::fill_n(&batch.weight[(i - first) * count], count, readings.weight[i]);
    }
    evaluate(batch);
    add_rows(temper_, last - first, count, batch.value.data(), sums);
  }

 private:
  // Calls visit(start) with the values at f + node scale in `batch`, for one run of rows at a time.
  template <class Visit>
  void at_nodes(const Readings& readings, const double* f, const double* scale, Values nodes,
                LawBatch& batch, const Visit& visit) const {
    constexpr int kRun = 512;
    for (int start = 0; start < readings.count(); start += kRun) {
      if (start > 0) checkpoint();
      const std::size_t count = std::min(kRun, readings.count() - start);
      for (Buffer<double>* column : {&batch.y, &batch.weight, &batch.f}) {
        column->resize(nodes.size() * count);
      }
      spread_nodes(nodes, count, &readings.y[start], f + start, scale + start, batch);
      for (std::size_t k = 0; k < nodes.size() && !unweighted_; ++k) {
        std::copy_n(&readings.weight[start], count, &batch.weight[k * count]);
      }
      evaluate(batch);
      visit(start);
    }
  }

  void evaluate(LawBatch& batch) const {
    batch.value.resize(batch.f.size());
    law_.log_likelihood({batch.y, unweighted_ ? Values() : Values(batch.weight), batch.f},
                        batch.value);
  }

  const Law& law_;
  double temper_, scale_;
  bool unweighted_;
  SmoothingRule rule_;
};

// ℓ = power ln (1 + rate² w (y - f)²), whose score and factors need no logarithm.
class StudentPart : public PartByValues {
 public:
  StudentPart(const Law& law, double temper, bool unweighted, double df)
      : PartByValues(law, temper, unweighted, {}),
        power_(-temper * (df + 1) / 2),
        rate_(1 / (law.scale() * std::sqrt(df))) {}

  void expand(const Readings& readings, const double* f, const double* sd, LawBatch& /*batch*/,
              Expansion& expansion) const override {
    expand_student(power_, rate_, readings, f, sd, expansion);
  }

  // Each factor is 1 at its usual f, so that a far reading cannot overflow.
  void factorise(const Readings& readings, Factorised& result) const override {
    result.power = power_;
    result.squared = true;
    for (int i = 0; i < readings.count(); ++i) {
      const double rate = rate_ * std::sqrt(readings.weight[i]);
      const double scale = 1 / std::hypot(1.0, rate * (readings.usual[i] - readings.y[i]));
      result.products[0].push_back({i, -scale * rate * readings.y[i], scale * rate, scale * scale});
    }
  }

 private:
  double power_, rate_;
};

}  // namespace

std::unique_ptr<CurvedPart> part_by_values(const Law& law, double temper, Values y,
                                           bool unweighted) {
  // A higher power would show the rounding of factors in single precision.
  constexpr double kMostDegrees = 1e3;
  if (const std::optional<double> df = law.degrees_of_freedom(); df && *df < kMostDegrees) {
    return std::make_unique<StudentPart>(law, temper, unweighted, *df);
  }
  return std::make_unique<PartByValues>(law, temper, unweighted, smoothing_rule(law, y));
}

}  // namespace locbayes
