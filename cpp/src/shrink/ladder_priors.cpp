// Mixtures over a ladder of widths around one centre: normal laws for the scale mixture, and for
// the unimodal prior uniform laws that end at the mode, of which every unimodal law is a mixture.
#include <algorithm>
#include <cmath>

#include "shrink/component.hpp"
#include "shrink/families.hpp"
#include "shrink/search.hpp"
#include "shrink/two_points.hpp"
#include "shrink/weight_solver.hpp"

namespace locbayes::shrinkage {
namespace {

enum class ComponentShape { kNormal, kUniform };

// Widths resolution · sinh u for evenly spaced u: even where errors blur them, geometric beyond.
std::vector<double> ladder(const WeightedPoints& sample, double reach, double spacing, int most) {
  const double top = std::asinh(reach / sample.resolution);
  const int rungs = std::clamp(static_cast<int>(std::ceil(top / spacing)), 2, most);
  std::vector<double> widths;
  for (int k = 1; k <= rungs; ++k) widths.push_back(sample.resolution * std::sinh(top * k / rungs));
  return widths;
}

PriorComponent rung(ComponentShape shape, double weight, double centre, double width) {
  if (shape == ComponentShape::kNormal) return {weight, centre, width};
  return {weight, centre + width / 2, std::abs(width / 2) / kRootThree, true};
}

PriorMixture components(ComponentShape shape, double centre, const std::vector<double>& widths) {
  constexpr double kPseudoRows = 2;
  PriorMixture mixture{{0, centre, 0}};
  for (const double width : widths) {
    if (shape == ComponentShape::kUniform) mixture.push_back(rung(shape, 0, centre, -width));
    mixture.push_back(rung(shape, 0, centre, width));
  }
  for (PriorComponent& component : mixture) component.weight = kPseudoRows / mixture.size();
  return mixture;
}

// Every component costs time on every row. So each run of rungs, which spans about a doubling of
// the width, becomes the two that keep its weight and three moments. The last rung holds the
// farthest row, and stays.
PriorMixture fewer_rungs(const PriorMixture& fitted, ComponentShape shape,
                         const std::vector<double>& widths, double resolution) {
  constexpr double kRun = 0.8;
  const std::size_t sides = shape == ComponentShape::kNormal ? 1 : 2;
  const std::size_t last = widths.size() - 1;
  PriorMixture kept{fitted[0]};
  for (std::size_t side = 0; side < sides; ++side) {
    const double sign = side + 1 < sides ? -1 : 1;
    kept.push_back(fitted[1 + last * sides + side]);
    for (std::size_t k = 0; k < last;) {
      const double first = widths[k], end = std::asinh(first / resolution) + kRun;
      TwoPoints run;
      for (; k < last && std::asinh(widths[k] / resolution) < end; ++k)
        run.add(widths[k] / first, fitted[1 + k * sides + side].weight);
      run.each(1e-12, [&](double step, double weight) {
        kept.push_back(
            rung(shape, weight, fitted[0].mean, sign * first * (run.origin + run.shift() + step)));
      });
    }
  }
  return kept;
}

// A coarse ladder is enough to place the centre.
double find_centre(const WeightedPoints& sample, ComponentShape shape, double start) {
  constexpr double kTolerance = 0.05;
  const std::vector<double> widths = ladder(sample, 1.5 * sample.reach(0, 3), 0.45, 12);
  const auto height = [&](double centre) {
    WeightSolver solver(sample, components(shape, centre, widths));
    solver.descend_to(kTolerance / 10);
    return solver.log_likelihood();
  };
  // A mode is placed less sharply than a centre of symmetry.
  const double error = std::pow(sample.rows, shape == ComponentShape::kNormal ? -0.5 : -0.25);
  const double step = error * std::max(sample.resolution, sample.robust_sd());
  return maximise(height, start, step, {sample.x.front(), sample.x.back()}, kTolerance).place;
}

FamilyFit fit_ladder(const WeightedPoints& sample, Centring centring, ComponentShape shape,
                     double start) {
  const double centre = centring.estimated ? find_centre(sample, shape, start) : 0;
  // A width between two rungs costs about rows · spacing⁴ / 5 in log-likelihood.
  const double spacing = std::min(0.35, 1.3 * std::pow(sample.rows, -0.25));
  const int most_rungs =
      shape == ComponentShape::kNormal ? 56 : 40;  // a uniform rung has two sides
  const std::vector<double> widths = ladder(sample, sample.reach(centre, 4), spacing, most_rungs);
  FamilyFit fit = fit_weights(sample, components(shape, centre, widths));
  fit.averaged = fewer_rungs(fit.averaged, shape, widths, sample.resolution);
  fit.centre = centre;
  if (centring.estimated) {
    fit.parameters += 1;
    blur_centre(sample, fit);
  }
  return fit;
}

}  // namespace

FamilyFit fit_scale_mixture(const WeightedPoints& sample, Centring centring, double start) {
  return fit_ladder(sample, centring, ComponentShape::kNormal, start);
}

FamilyFit fit_unimodal(const WeightedPoints& sample, Centring centring, double start) {
  return fit_ladder(sample, centring, ComponentShape::kUniform, start);
}

}  // namespace locbayes::shrinkage
