#include "structural/kalman.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "support/simd.hpp"

namespace locbayes::structural {
namespace {

// The arithmetic of states of `kFixed` entries, or of any multiple of 8 if that is 0.
template <std::size_t kFixed>
struct StateAlgebra {
  static constexpr std::size_t kLanes = kFixed == 0 ? 8 : kFixed;
  // A single entry that is written and then read in a vector would stall the processor.
  static constexpr std::array<double, 32> kUnitInMiddle{0, 0, 0, 0, 0, 0, 0, 0, 0,
                                                        0, 0, 0, 0, 0, 0, 0, 1};

  std::size_t given;

  LOCBAYES_INLINE std::size_t size() const { return kFixed == 0 ? given : kFixed; }

  LOCBAYES_INLINE double dot(const double* a, const double* b) const {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::size_t j = 0; j < size(); ++j) sum += a[j] * b[j];
    return sum;
  }

  // Two sums run side by side, since each waits on its last term.
  LOCBAYES_INLINE void multiply(const double* matrix, const double* vector, double* out) const {
    for (std::size_t first = 0; first < size(); first += kLanes) {
      std::array<double, kLanes> even{}, odd{};
      for (std::size_t i = 0; i < size(); i += 2) {
        const double* row = matrix + i * size() + first;
#pragma omp simd
        for (std::size_t j = 0; j < kLanes; ++j) {
          even[j] += vector[i] * row[j];
          odd[j] += vector[i + 1] * row[size() + j];
        }
      }
#pragma omp simd
      for (std::size_t j = 0; j < kLanes; ++j) out[first + j] = even[j] + odd[j];
    }
  }

  // matrix ← d dᵀ ∘ matrix + a bᵀ + c eᵀ + diag(scale q). The columns' factors stay in registers.
  LOCBAYES_INLINE void update(double* matrix, const double* d, const double* a, const double* b,
                              const double* c, const double* e, const double* q = nullptr,
                              double scale = 0) const {
    for (std::size_t first = 0; first < size(); first += kLanes) {
      std::array<double, kLanes> d_j, b_j, e_j;
#pragma omp simd
      for (std::size_t j = 0; j < kLanes; ++j) {
        d_j[j] = d[first + j];
        b_j[j] = b[first + j];
        e_j[j] = e[first + j];
      }
      for (std::size_t i = 0; i < size(); ++i) {
        double* row = matrix + i * size() + first;
        const double d_i = d[i], a_i = a[i], c_i = c[i];
        if (q != nullptr && i - first < kLanes) {
          const double q_i = scale * q[i];
          const double* unit = &kUnitInMiddle[kUnitInMiddle.size() / 2 - (i - first)];
#pragma omp simd
          for (std::size_t j = 0; j < kLanes; ++j)
            row[j] = d_i * d_j[j] * row[j] + c_i * e_j[j] + q_i * unit[j] + a_i * b_j[j];
        } else {
#pragma omp simd
          for (std::size_t j = 0; j < kLanes; ++j)
            row[j] = d_i * d_j[j] * row[j] + c_i * e_j[j] + a_i * b_j[j];
        }
      }
    }
  }
};

struct KalmanPass {
  const Model& model;
  Observations rows;
  const double* z;
  Transition& transition;
  double* vector;
  double* matrix;
  Functionals* wanted;
  /// Room for six vectors
  double* scratch;

  LOCBAYES_INLINE void step_to(std::size_t row) const {
    transition.set((rows[row].x - rows[row - 1].x) / model.step);
  }
};

// v = y - zᵀa and F = zᵀM + H, where M = P z. Then a ← T (a + M v / F), and
// P ← T (P - M Mᵀ / F) Tᵀ + Q. With T = D + e wᵀ, where e picks the level,
// T P Tᵀ = D P D + e cᵀ + c eᵀ, where c = D P w + e wᵀP w / 2.
template <class Algebra>
LOCBAYES_INLINE void filter_rows(Algebra algebra, const KalmanPass& pass, Innovations& out) {
  const std::size_t size = algebra.size();
  double* a = pass.vector;
  double* p = pass.matrix;
  double* m = pass.scratch;
  double* moved = m + size;
  double* pull = moved + size;
  double* c = pull + size;
  double* level = c + size;
  double* slope = level + size;
  level[kLevel] = slope[kSlope] = 1;
  const Transition& t = pass.transition;
  const double* d = t.diagonal.data();
  Functionals* wanted = pass.wanted;

  for (std::size_t i = 0, q = 0;; ++i) {
    const Observation& row = pass.rows[i];
    const double* z = pass.z + i * size;
    algebra.multiply(p, z, m);
    const double error = out.error[i] = row.y - algebra.dot(z, a);
    const double precision = out.precision[i] =
        1 / (simd::max(algebra.dot(z, m), 0.0) + pass.model.white_variance(row) + row.outlier);
    if (wanted != nullptr) {
      for (std::size_t j = 0; j < size; ++j) out.gain[i * size + j] = m[j] * precision;
      for (; q < wanted->row.size() && wanted->row[q] == i; ++q) {
        const double* loadings = &wanted->loadings[q * size];
        algebra.multiply(p, loadings, &wanted->covariance[q * size]);
        wanted->mean[q] = algebra.dot(loadings, a);
        wanted->variance[q] = algebra.dot(loadings, &wanted->covariance[q * size]);
      }
    }
    if (i + 1 == pass.rows.size()) return;

    pass.step_to(i + 1);
    const Observation& next = pass.rows[i + 1];
    const auto onward = [&](const double* state) LOCBAYES_INLINE_LAMBDA {
      return t.level_by_slope * state[kSlope] + t.level_by_long_run * state[kLongRunSlope];
    };
    const double covariance = next.volatility * t.covariance;
    const double by_slope = t.level_by_slope;
    const double by_long_run = t.level_by_long_run;
    const double a_onward = onward(a);
    const double m_onward = onward(m);
    const double own = (t.level_by_slope * onward(p + kSlope * size) +
                        t.level_by_long_run * onward(p + kLongRunSlope * size) + next.jump) /
                       2;
#pragma omp simd
    for (std::size_t j = 0; j < size; ++j) {
      moved[j] = d[j] * m[j] + level[j] * m_onward;
      pull[j] = -precision * moved[j];
      a[j] = d[j] * a[j] + level[j] * a_onward - pull[j] * error;
      c[j] = d[j] * (by_slope * p[kSlope * size + j] + by_long_run * p[kLongRunSlope * size + j]) +
             level[j] * own + slope[j] * covariance;
    }
    algebra.update(p, d, pull, moved, c, level, t.variance.data(), next.volatility);
#pragma omp simd
    for (std::size_t j = 0; j < size; ++j) p[j] += c[j];
  }
}

// u = v / F - Kᵀr and D = 1 / F + KᵀN K. Then r ← r + z u, and N ← N + z bᵀ + b zᵀ, where
// b = z D / 2 - N K. Over a step, r ← Tᵀr and N ← TᵀN T.
template <class Algebra>
LOCBAYES_INLINE void smooth_rows(Algebra algebra, const KalmanPass& pass, const Innovations& in,
                                 Span<RowScores> scores) {
  const std::size_t size = algebra.size();
  double* r = pass.vector;
  double* n = pass.matrix;
  double* b = pass.scratch;
  double* w = b + size;
  double* ones = w + size;
  std::fill_n(ones, size, 1.0);
  const Transition& t = pass.transition;
  const double* d = t.diagonal.data();
  Functionals& wanted = *pass.wanted;

  for (std::size_t i = pass.rows.size() - 1, q = wanted.row.size();; --i) {
    const double* z = pass.z + i * size;
    const double* gain = &in.gain[i * size];
    algebra.multiply(n, gain, b);
    const double u = in.error[i] * in.precision[i] - algebra.dot(gain, r);
    const double curvature = in.precision[i] + algebra.dot(gain, b);
#pragma omp simd
    for (std::size_t j = 0; j < size; ++j) {
      r[j] += z[j] * u;
      b[j] = z[j] * curvature / 2 - b[j];
    }
    algebra.update(n, ones, z, b, b, z);
    scores[i] = {u, curvature, r[kLevel], n[kLevel]};
    for (; q > 0 && wanted.row[q - 1] == i; --q) {
      const double* covariance = &wanted.covariance[(q - 1) * size];
      algebra.multiply(n, covariance, b);
      wanted.mean[q - 1] += algebra.dot(covariance, r);
      wanted.variance[q - 1] -= algebra.dot(covariance, b);
    }
    if (i == 0) return;

    pass.step_to(i);
    w[kSlope] = t.level_by_slope;
    w[kLongRunSlope] = t.level_by_long_run;
    const double r_level = r[kLevel];
    const double n_level = n[kLevel];
#pragma omp simd
    for (std::size_t j = 0; j < size; ++j) {
      r[j] = d[j] * r[j] + w[j] * r_level;
      b[j] = d[j] * n[j] + w[j] * n_level / 2;
    }
    algebra.update(n, d, w, b, b, w);
  }
}

template <class Job>
LOCBAYES_INLINE void with_algebra(std::size_t size, Job job) {
  if (size == 4) return job(StateAlgebra<4>{size});
  if (size == 8) return job(StateAlgebra<8>{size});
  if (size == 16) return job(StateAlgebra<16>{size});
  job(StateAlgebra<0>{size});
}

LOCBAYES_VECTORISED void run_filter(std::size_t size, const KalmanPass& pass, Innovations& out) {
  with_algebra(size, [&](auto algebra) LOCBAYES_INLINE_LAMBDA { filter_rows(algebra, pass, out); });
}

LOCBAYES_VECTORISED void run_smoother(std::size_t size, const KalmanPass& pass,
                                      const Innovations& in, Span<RowScores> scores) {
  with_algebra(
      size, [&](auto algebra) LOCBAYES_INLINE_LAMBDA { smooth_rows(algebra, pass, in, scores); });
}

// Σ (ln(1 / F) - v² / F) / 2
LOCBAYES_VECTORISED double sum_log_densities(Values error, Values precision) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < error.size(); ++i) {
    sum += simd::log(precision[i] > 0 ? precision[i] : 1) - error[i] * error[i] * precision[i];
  }
  return sum / 2;
}

}  // namespace

StateMoments StateMoments::prior(const Model& model) {
  const std::vector<double> variances = model.prior_variances();
  StateMoments state(variances.size());
  for (std::size_t j = 0; j < variances.size(); ++j)
    state.matrix[j * (variances.size() + 1)] = variances[j];
  return state;
}

double Innovations::log_likelihood() const { return sum_log_densities(error, precision); }

void filter(const Model& model, Observations rows, Values z, StateMoments& state, Innovations& out,
            Functionals* wanted) {
  const std::size_t size = model.size();
  out.error.resize(rows.size());
  out.precision.resize(rows.size());
  if (wanted != nullptr) {
    out.gain.resize(rows.size() * size);
    wanted->mean.resize(wanted->row.size());
    wanted->variance.resize(wanted->row.size());
    wanted->covariance.resize(wanted->loadings.size());
  }
  Transition transition(model);
  Buffer<double> scratch(6 * size, 0);
  run_filter(size,
             {model, rows, z.data(), transition, state.vector.data(), state.matrix.data(), wanted,
              scratch.data()},
             out);
}

void smooth(const Model& model, Observations rows, Values z, const Innovations& innovations,
            StateMoments& state, Functionals& wanted, Span<RowScores> scores) {
  Transition transition(model);
  Buffer<double> scratch(5 * model.size(), 0);
  run_smoother(model.size(),
               {model, rows, z.data(), transition, state.vector.data(), state.matrix.data(),
                &wanted, scratch.data()},
               innovations, scores);
}

}  // namespace locbayes::structural
