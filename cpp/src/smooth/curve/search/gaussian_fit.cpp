#include "smooth/curve/search/gaussian_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "noise/law.hpp"
#include "smooth/curve/path/blend.hpp"
#include "smooth/curve/path/narrow_detail.hpp"
#include "smooth/curve/search/first_cuts.hpp"
#include "smooth/curve/tuning.hpp"

namespace locbayes::curve {
namespace {

GaussianFit fit_series(const DistinctRows& series, const GaussianScale& scale, FitPurpose purpose,
                       int max_degree, int threads) {
  Screening start = first_cuts(series, scale.variance, max_degree, threads);
  GaussianTiles model(std::move(start.series), scale, purpose == FitPurpose::kRoughPilot);
  TilingPosterior tiled =
      average_tilings(series, model, std::move(start.cuts), max_degree, threads);
  if (tuning::kBlendsWithSpline && purpose == FitPurpose::kResult && !model.noiseless()) {
    tiled.inflation = blend_with_spline(series, model.variance(), tiled.path, threads);
  }
  return {series, std::move(tiled), model.variance(), model.residual_variance(), model.noiseless()};
}

double sum_of_squares(const DistinctRows& series, Values values) {
  double sum = 0;
  for (std::size_t i = 0; i < series.size(); ++i)
    sum += *series.weights_from(i) * values[i] * values[i];
  return sum;
}

// The variance of noise in which each crest of the detail has a χ² too low to pay for a tile.
double hiding_variance(const DistinctRows& series, Values detail) {
  constexpr double kChiSquare = 4;
  constexpr double kPi = 3.141592653589793;
  Buffer<double> change(series.size());
  std::adjacent_difference(detail.begin(), detail.end(), change.begin());
  const double squares = sum_of_squares(series, detail);
  if (squares == 0) return 0;
  // By Rice's formula, a crest holds π sd(d) / sd(Δd) points.
  const double crest = kPi * std::sqrt(squares / sum_of_squares(series, change));
  return squares / series.size() * crest / kChiSquare;
}

}  // namespace

GaussianFit CurveProblem::fit_gaussian(Values y, Values weight, double variance, bool given,
                                       FitPurpose purpose) {
  const DistinctRows series = distinct.merge(y, weight);
  GaussianScale scale{variance, given, distinct.tied_squares(), std::pow(sample.y_rounding(), 2),
                      static_cast<double>(y.size())};
  GaussianFit fit = fit_series(series, scale, purpose, method.max_degree, threads);
  if (!method.min_width || series.size() == 1) return fit;

  // A jump among waves may show only in a fit that takes them for correlated noise.
  NarrowDetail narrow(series.x, fit.tiled, *method.min_width * distinct.x_scale);
  GaussianScale coarse = scale;
  coarse.given = true;
  coarse.variance = fit.variance + hiding_variance(series, narrow.values());
  narrow.keep_jumps(
      fit_series(series, coarse, FitPurpose::kPilot, method.max_degree, threads).tiled);

  // The detail leaves the readings, lest it be fitted again, and its squares join the noise.
  const Buffer<double> detail = narrow.values();
  Buffer<double> broad(series.size());
  for (std::size_t i = 0; i < series.size(); ++i) broad[i] = series.y[i] - detail[i];
  const double squares = sum_of_squares(series, detail);
  scale.tied_squares += squares;
  // A given variance may hold them already.
  scale.variance = std::max(
      fit.variance, std::min(fit.variance, fit.residual_variance) + squares / scale.readings);
  fit = fit_series({series.x, broad, series.weight}, scale, purpose, method.max_degree, threads);
  fit.series = series;
  return fit;
}

Subsample CurveProblem::subsample(const CubicPath& path, Values y, Values weight) const {
  Subsample some{stride_for(y.size()), {}, {}, {}, {}};
  std::vector<double> x;
  for (std::size_t i = 0; i < y.size(); i += some.stride) {
    x.push_back(sample.x[i]);
    some.y.push_back(y[i]);
    some.weight.push_back(weight.empty() ? 1 : weight[i]);
  }
  some.mean.resize(x.size());
  some.sd.resize(x.size());
  path.evaluate(x, distinct.x_scale, some.mean.data(), some.sd.data(), nullptr);
  return some;
}

}  // namespace locbayes::curve
