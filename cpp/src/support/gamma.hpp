// The gamma function and its relatives. std::lgamma is not safe to call from several threads.
#pragma once

namespace locbayes {

/// ln Γ(a + k) - ln Γ(a), for a > 0 and k ≥ 0. It keeps its digits when a dwarfs k.
double log_rising(double a, double k);

inline double log_gamma(double a) { return a < 1 ? -log_rising(a, 1 - a) : log_rising(1, a - 1); }

/// The two tails of a law at one point, and the slope there of the lower one.
struct Tails {
  double below, above, slope;
};

/// Gamma(shape, 1) at e^u, with the slope in u.
Tails gamma_tails(double shape, double u);

/// Beta(a, b) at the point whose log-odds are u, with the slope in u.
Tails beta_tails(double a, double b, double u);

}  // namespace locbayes
