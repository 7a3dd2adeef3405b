#include "smooth/curve/search/gaussian_fit.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "noise/law.hpp"
#include "smooth/curve/path/blend.hpp"
#include "smooth/curve/search/first_cuts.hpp"
#include "smooth/curve/tuning.hpp"

namespace locbayes::curve {

GaussianFit CurveProblem::fit_gaussian(Values y, Values weight, double variance, bool given,
                                       FitPurpose purpose) {
  const DistinctRows series = distinct.merge(y, weight);
  const GaussianScale scale{variance, given, distinct.tied_squares(),
                            std::pow(sample.y_rounding(), 2), static_cast<double>(y.size())};
  Screening start = first_cuts(series, variance, max_degree, threads);
  GaussianTiles model(std::move(start.series), scale, purpose == FitPurpose::kRoughPilot);
  TilingPosterior tiled =
      average_tilings(series, model, std::move(start.cuts), max_degree, threads);
  if (tuning::kBlendsWithSpline && purpose == FitPurpose::kResult && !model.noiseless()) {
    tiled.inflation = blend_with_spline(series, model.variance(), tiled.path, threads);
  }
  return {series, std::move(tiled), model.variance(), model.residual_variance(), model.noiseless()};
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
