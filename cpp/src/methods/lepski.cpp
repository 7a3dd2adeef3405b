// The thresholds of Lepski's rule.
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

#include "methods/local_curve.hpp"
#include "support/require.hpp"

namespace locbayes {
namespace {

// The least eigenvalue of the mean of φφᵀ, for the powers φ of u in [-½, ½] across the data.
double least_moment_eigenvalue(const Sample& sample, int size) {
  Frame frame = frame_of_rows(sample, 0, sample.size());
  frame.scale *= 2;
  Eigen::MatrixXd moments = Eigen::MatrixXd::Zero(size, size);
  for (Index i = 0; i < sample.size(); ++i) {
    const Coefficients basis = powers(frame(sample.x[i]), size);
    for (int p = 0; p < size; ++p) {
      for (int q = 0; q <= p; ++q) moments(p, q) += sample.weight_at(i) * basis[p] * basis[q];
    }
  }
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(moments, Eigen::EigenvaluesOnly);
  return std::max(solver.eigenvalues()[0] / sample.size(), 1e-16);
}

// ρ^γ = max(s₂^γ, 2^(e + 2γ + 1) (2γ + 2dq) / (c₃ γ min(1, α/D))), with e = max(1, γ).
// Under these laws α = 1 and s₂ = 0, and c₃ is that of a constant times λ/D.
double theoretical_rho(const LocalModel& model, const Sample& sample, const Law& law) {
  constexpr int kDimension = 1;
  constexpr int kMoment = 2;
  const double gamma = law.gamma();
  // On |u| ≤ ½, |f| ≤ M (1 + ½ + ¼ + ...).
  const double highest =
      model.bounded() ? model.bound * (2 - std::ldexp(1.0, 1 - model.size)) : sample.highest_y;
  const double c3 =
      law.separation(model.m, highest) * least_moment_eigenvalue(sample, model.size) / model.size;
  require(c3 > 0, "rho=\"theory\" needs m > 1 under this noise law, since at m = 1 the theory's ",
          "constant c3 does not exist: use m=2");
  const double numerator =
      std::exp2(std::max(1.0, gamma) + 2 * gamma + 1) * (2 * gamma + 2 * kDimension * kMoment);
  return std::pow(numerator * model.size / (c3 * gamma), 1 / gamma);
}

}  // namespace

std::unique_ptr<Curve> fit_curve(const Lepski& method, const Sample& sample, Law& law,
                                 int threads) {
  const LocalModel model = local_model(method.degree, method.m, method.bound, sample);
  Lepski resolved = method;
  const double h_max = method.h_max.value_or(sample.span() > 0 ? sample.span() : 1);
  require(h_max > 0 && h_max < kInfinity, "h_max must be positive and finite, got ", h_max);
  resolved.h_max = h_max;

  Threshold threshold{0, law.gamma(), false};
  if (const double* given = std::get_if<double>(&method.rho)) {
    require(*given >= 0, "rho must be \"calibrated\", \"theory\" or 0 or more, got ", *given);
    threshold.rho = *given / sample.y_unit;
  } else if (std::get<Rho>(method.rho) == Rho::kTheory) {
    threshold.rho = theoretical_rho(model, sample, law);
    resolved.rho = threshold.rho * sample.y_unit;
  } else {
    threshold.rho = law.calibrated_rho(method.degree, model.m);
    threshold.relative = true;
    // No window that holds the point itself is this vague.
    const double lightest =
        sample.weight.empty() ? 1 : *std::min_element(sample.weight.begin(), sample.weight.end());
    threshold.largest_sd = 1.001 * law.largest_size() * std::sqrt(model.m / lightest);
  }
  const LadderPlan plan{model, h_max, threshold};
  return local_curve(resolved, plan, sample, law, threads);
}

}  // namespace locbayes
