#include "structural/model.hpp"

#include <algorithm>
#include <cmath>

#include "structural/tuning.hpp"
#include "support/simd.hpp"

namespace locbayes::structural {
namespace {

// Taylor's series at a quarter of each angle, which lies within ±π. It is then doubled twice.
LOCBAYES_VECTORISED void cos_and_sin(Span<double> angle_then_cos, Span<double> sin) {
  for (std::size_t i = 0; i < sin.size(); ++i) {
    const double t = angle_then_cos[i] / 4;
    double c = 1;
    double s = 1;
#pragma GCC unroll 8
    for (int k = 16; k > 0; k -= 2) {
      c = 1 - c * t * t * (1.0 / (k * (k - 1)));
      s = 1 - s * t * t * (1.0 / (k * (k + 1)));
    }
    const double half_sin = 2 * t * s * c;
    const double half_cos = 2 * c * c - 1;
    sin[i] = 2 * half_sin * half_cos;
    angle_then_cos[i] = 2 * half_cos * half_cos - 1;
  }
}

LOCBAYES_VECTORISED void rotate(Values by_cos, Values by_sin, Span<double> cos, Span<double> sin) {
  for (std::size_t i = 0; i < cos.size(); ++i) {
    const double turned = cos[i] * by_cos[i] - sin[i] * by_sin[i];
    sin[i] = sin[i] * by_cos[i] + cos[i] * by_sin[i];
    cos[i] = turned;
  }
}

// A derivative of (cos, sin) kθ is the pair a quarter turn on, times k θ'.
void write_harmonics(const Model& model, const Cycle& cycle, Values x, int derivative,
                     double* out) {
  const std::size_t size = model.size();
  Buffer<double> first_cos(x.size()), first_sin(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) first_cos[i] = phase(cycle.period, model.origin, x[i]);
  cos_and_sin(first_cos, first_sin);
  Buffer<double> cos(x.size(), derivative % 2 == 0 ? 1 - derivative % 4 : 0);
  Buffer<double> sin(x.size(), derivative % 2 == 1 ? 2 - derivative % 4 : 0);
  int order = 0;
  for (const Harmonic& harmonic : cycle.harmonics) {
    for (; order < harmonic.order; ++order) rotate(first_cos, first_sin, cos, sin);
    const double factor = std::pow(2 * kPi * order / cycle.period.length, derivative);
    for (std::size_t i = 0; i < x.size(); ++i) {
      out[i * size] = factor * cos[i];
      out[i * size + 1] = harmonic.has_sine ? factor * sin[i] : 0;
    }
    out += 2;
  }
}

}  // namespace

double Cycle::drift_of(const Harmonic& harmonic) const {
  return drift * std::pow(harmonic.order, -tuning::kDriftFall);
}

double Cycle::prior_variance(const Harmonic& harmonic, double steps) const {
  return harmonic.variance + drift_of(harmonic) / (2 * renewal + 4 / steps);
}

std::size_t Model::size() const {
  std::size_t size = kFirstHarmonic;
  for (const Cycle& cycle : cycles) size += 2 * cycle.harmonics.size();
  return size == kFirstHarmonic ? size : (size + 7) / 8 * 8;
}

std::vector<double> Model::prior_variances() const {
  std::vector<double> variances{first_level, slope / (2 * damping), long_run_slope, shared};
  for (const Cycle& cycle : cycles) {
    for (const Harmonic& harmonic : cycle.harmonics)
      variances.insert(variances.end(), 2, cycle.prior_variance(harmonic, steps));
  }
  variances.resize(size());
  return variances;
}

Transition::Transition(const Model& model)
    : diagonal(model.size(), 1), variance(model.size()), model_(model) {
  for (const Cycle& cycle : model.cycles) {
    for (const Harmonic& harmonic : cycle.harmonics) {
      drift_.push_back(cycle.drift_of(harmonic) + 2 * cycle.renewal * harmonic.variance);
    }
  }
}

// Under dz = -λ z dt + dW, z keeps exp(-λt) of itself and gains the variance (1 - exp(-2λt)) / 2λ.
// Its integral gains (λt - u - u² / 2) / λ³, where u = 1 - exp(-λt).
void Transition::compute(double steps) {
  steps_ = steps;
  steps = std::min(steps, 1e30);  // lest its cube overflow
  const double rate = model_.damping;
  const double time = rate * steps;
  const double lost = -std::expm1(-time);
  diagonal[kSlope] = 1 - lost;
  level_by_slope = lost / rate;
  level_by_long_run = steps;
  const double integral = time < 1e-3 ? steps * steps * steps * (1.0 / 3 - time / 4)
                                      : (time - lost - lost * lost / 2) / (rate * rate * rate);
  variance[kLevel] = model_.walk * steps + model_.slope * integral;
  variance[kSlope] = model_.slope * level_by_slope * (1 - lost / 2);
  covariance = model_.slope * level_by_slope * level_by_slope / 2;

  diagonal[kShared] = std::exp(-(model_.shared_rate + model_.least_shared_rate) * steps);
  variance[kShared] = model_.shared * (1 - diagonal[kShared] * diagonal[kShared]);

  std::size_t k = 0;
  for (const Cycle& cycle : model_.cycles) {
    const double forgotten = -std::expm1(-cycle.renewal * steps);
    const double gain = forgotten > 0 ? forgotten * (1 - forgotten / 2) / cycle.renewal : steps;
    for (const std::size_t last = k + 2 * cycle.harmonics.size(); k < last; ++k) {
      diagonal[kFirstHarmonic + k] = 1 - forgotten;
      variance[kFirstHarmonic + k] = drift_[k / 2] * gain;
    }
  }
}

Buffer<double> loadings(const Model& model, Values x, const Terms& terms) {
  const std::size_t size = model.size();
  Buffer<double> out(x.size() * size, 0);
  const double slope = terms.trend && terms.order == 1 ? 1 / model.step : 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    double* row = &out[i * size];
    row[kLevel] = terms.trend && terms.order == 0 ? 1 : 0;
    row[kSlope] = row[kLongRunSlope] = slope;
    row[kShared] = terms.shared ? 1 : 0;
  }
  std::size_t first = kFirstHarmonic;
  for (std::size_t k = 0; k < model.cycles.size() && !x.empty(); ++k) {
    if ((terms.cycles >> k & 1U) != 0)
      write_harmonics(model, model.cycles[k], x, terms.order, out.data() + first);
    first += 2 * model.cycles[k].harmonics.size();
  }
  return out;
}

Buffer<double> loadings(const Model& model, Observations rows, const Terms& terms) {
  Buffer<double> x(rows.size());
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = rows[i].x;
  return loadings(model, x, terms);
}

double clock_time(const Clock& clock, double x) {
  if (clock.x.empty()) return x;
  const std::size_t after = std::upper_bound(clock.x.begin(), clock.x.end(), x) - clock.x.begin();
  const std::size_t knot = after > 0 ? after - 1 : 0;
  const double pace =
      after == 0 || after == clock.x.size()
          ? 1
          : (clock.time[after] - clock.time[knot]) / (clock.x[after] - clock.x[knot]);
  return clock.time[knot] + pace * (x - clock.x[knot]);
}

double phase(const Period& period, double origin, double x) {
  const double time = clock_time(period.clock, x) - clock_time(period.clock, origin);
  const double turns = simd::clamp(time / period.length, -0x1p60, 0x1p60);
  return 2 * kPi * (turns - std::rint(turns));
}

}  // namespace locbayes::structural
