#include "noise/student_fit.hpp"

#include <algorithm>
#include <cmath>

#include "support/gamma.hpp"
#include "support/simd.hpp"

namespace locbayes {
namespace {

// With u = z² / df: the means of ln(1 + u), of p = u / (1 + u), and of p (1 - p)
struct Means {
  double log, share, slope;
};

LOCBAYES_VECTORISED Means take_means(Values squares, double factor) {
  double log = 0;
  double share = 0;
  double slope = 0;
#pragma omp simd reduction(+ : log, share, slope)
  for (std::size_t i = 0; i < squares.size(); ++i) {
    const double u = simd::min(squares[i] * factor, 1e300);
    const double rest = 1 / (1 + u);
    log += simd::log(1 + u);
    share += u * rest;
    slope += u * rest * rest;
  }
  const auto count = static_cast<double>(squares.size());
  return {log / count, share / count, slope / count};
}

// ln [Γ((df + 1) / 2) / Γ(df / 2)]
double log_ratio(double df) { return log_rising(df / 2, 0.5); }

}  // namespace

// Newton's method in ln df and ln(df scale²), in which the density is a Pearson type VII:
// ℓ = ln [Γ((df + 1) / 2) / Γ(df / 2)] - ½ ln(π df scale²) - (df + 1) / 2 ln(1 + u).
StudentFit fit_student(Values squares, StudentFit start, bool fit_df, bool fit_scale) {
  constexpr double kStep = 1e-3;
  constexpr double kLongestStep = 0.7;
  StudentFit fit = start;
  for (int round = 0; round < 40; ++round) {
    const double df = fit.df;
    const double spread = df * fit.scale * fit.scale;
    const Means means = take_means(squares, 1 / spread);
    const double here = log_ratio(df);
    fit.log_likelihood =
        squares.size() * (here - std::log(kPi * spread) / 2 - (df + 1) / 2 * means.log);

    const double up = log_ratio(df * std::exp(kStep));
    const double down = log_ratio(df * std::exp(-kStep));
    const double ratio_slope = (up - down) / (2 * kStep);
    const double by_df = ratio_slope - df / 2 * means.log;
    const double by_spread = ((df + 1) * means.share - 1) / 2;
    // Minus the second derivatives, those by df at their expectations
    const double df_df = ratio_slope - (up - 2 * here + down) / (kStep * kStep);
    const double cross = -df / (2 * (df + 1));
    const double spread_spread = std::max((df + 1) / 2 * means.slope, df / (2 * (df + 3)));

    double df_step = 0;
    if (fit_df && fit_scale) {
      df_step =
          (by_df - cross * by_spread / spread_spread) / (df_df - cross * cross / spread_spread);
    } else if (fit_df) {
      df_step = (by_df + by_spread) / (df_df + 2 * cross + spread_spread);
    }
    df_step = std::clamp(df_step, -kLongestStep, kLongestStep);
    if (fit_df) df_step = std::clamp(df_step, std::log(1 / df), std::log(100 / df));
    const double spread_step = (by_spread - cross * df_step) / spread_spread;
    const double scale_step = fit_scale ? std::clamp((spread_step - df_step) / 2, -2.0, 2.0) : 0;
    if (std::abs(df_step) < 0.02 && std::abs(scale_step) < 0.002) break;
    fit.df *= std::exp(df_step);
    fit.scale *= std::exp(scale_step);
  }
  return fit;
}

}  // namespace locbayes
