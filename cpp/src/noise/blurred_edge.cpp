#include "noise/blurred_edge.hpp"

#include <algorithm>
#include <vector>

#include "noise/law.hpp"

namespace locbayes {
namespace {

// ln ∫ exp(-d) Λ(d / b) dd = ln(πb / sin πb) ≈ (πb)² / 6
LOCBAYES_VECTORISED double sum_of_logs(const BlurredEdge& edge,
                                       Span<const BlurredEdge::Residual> residuals) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < residuals.size(); ++i) {
    const double b = edge.pull(residuals[i]).blur;
    const double depth = edge.pull(residuals[i]).depth;
    const double fall =
        std::abs(edge.side) * (simd::min(depth, 8.0) + BlurredEdge::kLogisticVariance * b * b / 2);
    sum += simd::log(1 / (simd::exp(fall) + simd::exp(fall - depth / b)) +
                     (depth < 0 ? BlurredEdge::kStrays : 0));
  }
  return sum;
}

}  // namespace

double BlurredEdge::log_likelihood(Span<const Residual> residuals) const {
  return sum_of_logs(*this, residuals) - residuals.size() * std::log(scale);
}

// A compass search, in steps that shrink.
void BlurredEdge::refit(Span<const Residual> residuals, bool free_scale) {
  std::vector<Residual> some;
  for (std::size_t i = 0; i < residuals.size(); i += stride_for(residuals.size() / 2))
    some.push_back(residuals[i]);
  double best = log_likelihood(some);
  const auto improves = [&](double stretch, double widen) {
    const BlurredEdge trial{side, scale * stretch, std::clamp(own_blur * widen, 1e-3, kWidestBlur)};
    const double value = trial.log_likelihood(some);
    if (!(value > best)) return false;
    best = value;
    *this = trial;
    return true;
  };
  for (int round = 0; round < 9; ++round) {
    const double step = 2 * std::pow(0.6, round);
    const double stretch = std::exp(step / (side == 0 ? 24 : 8));
    if (free_scale && !improves(stretch, 1)) improves(1 / stretch, 1);
    if (step > 0.2 && !improves(1, std::exp(step))) improves(1, std::exp(-step));
  }
}

}  // namespace locbayes
