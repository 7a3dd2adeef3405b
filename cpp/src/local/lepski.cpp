// The thresholds of Lepski's rule.
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "local/local_curve.hpp"
#include "local/local_methods.hpp"
#include "local/posterior/general/monomials.hpp"
#include "local/posterior/general/support.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"

namespace locbayes {
namespace {

// The least eigenvalue of the mean of φφᵀ, for the powers φ of u in [-½, ½] across the data.
double least_moment_eigenvalue(const Sample& sample, int degree) {
  const MonomialBasis monomials(sample.dimensions, degree);
  const int size = monomials.size();
  Frames frames, point(sample.dimensions);
  for (int a = 0; a < sample.dimensions; ++a) {
    frames.push_back(Frame::spanning(sample.lowest(a), sample.highest(a)));
    frames[a].scale *= 2;
  }
  Eigen::MatrixXd moments = Eigen::MatrixXd::Zero(size, size);
  Vector basis;
  for (Index i = 0; i < sample.size(); ++i) {
    if (i % 1024 == 0) checkpoint();
    const double* x = sample.dimensions == 1 ? &sample.x[i] : sample.point(i);
    for (int a = 0; a < sample.dimensions; ++a) point[a].centre = x[a];
    monomials.reader(0, frames, point, basis);
    for (int q = 0; q < size; ++q) {
      for (int p = q; p < size; ++p) moments(p, q) += sample.weight_at(i) * basis[p] * basis[q];
    }
  }
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(moments, Eigen::EigenvaluesOnly);
  return std::max(solver.eigenvalues()[0] / sample.size(), 1e-16);
}

// ρ^γ = max(s₂^γ, 2^(e + 2γ + 1) (2γ + 2dq) / (c₃ γ min(1, α/D))), with e = max(1, γ).
// Under these laws α = 1 and s₂ = 0, and c₃ is that of a constant times λ/D.
double theoretical_rho(const LocalModel& model, const Sample& sample, const Law& law) {
  constexpr int kMoment = 2;
  const double gamma = law.gamma();
  // On |u| ≤ ½, |f| ≤ M Σ 2^-p over the powers, of total degree p.
  double reach = 1;
  for (int p = 1; p <= model.degree; ++p) {
    reach += std::ldexp(count_monomials(sample.dimensions - 1, p), -p);
  }
  const double highest = model.bounded() ? model.bound * reach : sample.highest_y;
  const double c3 =
      law.separation(model.m, highest) * least_moment_eigenvalue(sample, model.degree) / model.size;
  require(c3 > 0, "rho=\"theory\" needs m > 1 under this noise law, since at m = 1 the theory's ",
          "constant c3 does not exist: use m=2");
  const double numerator = std::exp2(std::max(1.0, gamma) + 2 * gamma + 1) *
                           (2 * gamma + 2 * sample.dimensions * kMoment);
  return std::pow(numerator * model.size / (c3 * gamma), 1 / gamma);
}

// The share of V(f) that grows as f², at the mean of y.
double proportional_share(const Sample& sample, const Variance& variance) {
  const double f = std::reduce(sample.y.begin(), sample.y.end()) / sample.size();
  return std::max(variance.square, 0.0) * f * f / std::max(variance(f), 1e-300);
}

// A law's table is for a line and, if γ = 2, for a normal posterior. bench/calibrate.py finds that
// skewed or heavy-tailed windows need more, and so do levels that share fewer of their points.
double calibrated_rho(const LocalModel& model, const Sample& sample, const Law& law) {
  const Likelihood form = law.likelihood();
  double skewed = 1;
  if (form == Likelihood::kFamily || form == Likelihood::kGeneral) {
    // So far as the noise grows in step with f, a few low readings also understate their sd.
    constexpr double kSkewed = 1.15, kProportional = 1.25;
    skewed = kSkewed + (kProportional - kSkewed) * proportional_share(sample, law.variance());
  }
  return law.calibrated_rho(model.degree, model.m) * skewed *
         std::pow(std::min(sample.dimensions, 3), 0.3);
}

}  // namespace

std::unique_ptr<FittedFunction> fit_lepski(const Lepski& method, const Sample& sample,
                                           const Law& law, int threads) {
  const LocalModel model = local_model(method.degree, method.m, method.bound, sample, law);
  Lepski resolved = method;
  if (!method.h_max && method.sides.empty()) {
    for (int a = 0; a < sample.dimensions; ++a) {
      const double span = sample.highest(a) - sample.lowest(a);
      resolved.sides.push_back(span > 0 ? span : 1);
    }
  }
  BandwidthPlan plan =
      plan_window(model, method.h_max.value_or(0), resolved.sides, "h_max", sample);
  if (sample.dimensions == 1) {
    resolved.h_max = plan.h_max;
    resolved.sides.clear();
  }

  Threshold threshold{0, find_gamma(law, sample), false};
  if (const double* given = std::get_if<double>(&method.rho)) {
    require(*given >= 0, "rho must be \"calibrated\", \"theory\" or 0 or more, got ", *given);
    threshold.rho = *given / sample.y_unit;
  } else if (std::get<Rho>(method.rho) == Rho::kTheory) {
    threshold.gamma = law.gamma();  // the one for which its c₃ holds
    threshold.rho = theoretical_rho(model, sample, law);
    resolved.rho = threshold.rho * sample.y_unit;
  } else {
    threshold.rho = calibrated_rho(model, sample, law);
    threshold.relative = true;
    // No window that holds the point itself is this vague.
    const double lightest =
        sample.weight.empty() ? 1 : *std::min_element(sample.weight.begin(), sample.weight.end());
    threshold.largest_sd = 1.001 * law.largest_scale() * std::sqrt(model.m / lightest);
  }
  plan.threshold = threshold;
  return local_fit(resolved, plan, sample, law, threads);
}

}  // namespace locbayes
