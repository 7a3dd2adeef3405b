// θ = μ with probability 1 - p, and otherwise θ ~ N(μ, τ²)
#include <algorithm>
#include <cmath>
#include <utility>

#include "shrink/families.hpp"
#include "shrink/likelihood.hpp"
#include "shrink/search.hpp"
#include "support/root.hpp"
#include "support/simd.hpp"

namespace locbayes::shrinkage {
namespace {

// Half a row on each side, as in Jeffreys' prior, keeps p off 0 and 1.
constexpr double kPseudoCount = 0.5;

// Minus the slope in p of the log posterior, and that value's own slope.
LOCBAYES_VECTORISED std::pair<double, double> descent(const double* atom, const double* slab,
                                                      Values count, double p) {
  double slope = kPseudoCount * (1 / p - 1 / (1 - p));
  double curvature = kPseudoCount * (1 / (p * p) + 1 / ((1 - p) * (1 - p)));
#pragma omp simd reduction(+ : slope, curvature)
  for (std::size_t i = 0; i < count.size(); ++i) {
    const double ratio = (slab[i] - atom[i]) / (atom[i] + p * (slab[i] - atom[i]));
    slope += count[i] * ratio;
    curvature += count[i] * ratio * ratio;
  }
  // Times p (1 - p), the slope is nearly a line in p, which Newton's steps need.
  const double room = p * (1 - p);
  return {-slope * room, curvature * room - slope * (1 - 2 * p)};
}

// Each search starts where the last one ended.
class PointNormal {
 public:
  explicit PointNormal(const WeightedPoints& sample)
      : sample_(sample), range_{0, std::asinh(4 * sample.reach(0, 1) / sample.resolution)} {}

  // τ = resolution · sinh u
  PriorMixture mixture(double centre, double u) const {
    return {{1 - share_, centre, 0}, {share_, centre, sample_.resolution * std::sinh(u)}};
  }

  // The log posterior at the best p.
  double fit_share(double centre, double u) {
    const ComponentDensities likelihood(sample_, mixture(centre, u));
    const double* atom = likelihood.column(0);
    const double* slab = likelihood.column(1);
    const double least = kPseudoCount / (sample_.rows + 2);
    share_ = find_root([&](double p) { return descent(atom, slab, sample_.count, p); }, share_,
                       {least, 1 - least}, 1e-3);
    mixed_.resize(sample_.size());
    for (std::size_t i = 0; i < mixed_.size(); ++i)
      mixed_[i] = atom[i] + share_ * (slab[i] - atom[i]);
    return likelihood.log_likelihood(mixed_, sample_.count) +
           kPseudoCount * std::log(share_ * (1 - share_));
  }

  Peak fit_slab(double centre, double start, double step, double tolerance) {
    return maximise([&](double u) { return fit_share(centre, u); }, start, step, range_, tolerance);
  }

  // From above, since at τ = 0 the slope is 0 whatever the data.
  Peak fit_slab_afresh(double centre) { return fit_slab(centre, range_.high / 1.5, 0.4, 0.02); }

  Range range() const { return range_; }

 private:
  const WeightedPoints& sample_;
  Range range_;
  double share_ = 0.5;
  std::vector<double> mixed_;
};

}  // namespace

FamilyFit fit_point_normal(const WeightedPoints& sample, Centring centring) {
  constexpr double kTolerance = 1e-4;
  const double step = 1 / std::sqrt(sample.rows);
  PointNormal model(sample);
  FamilyFit fit;
  Peak slab = model.fit_slab_afresh(0);
  if (centring.estimated) {
    // The likelihood has a mode in μ at each cluster of the data.
    for (const double probability : {0.1, 0.3, 0.7, 0.9}) {
      const double centre = sample.quantile(probability);
      const Peak other = model.fit_slab_afresh(centre);
      if (other.height > slab.height + kTolerance) slab = other, fit.centre = centre;
    }
    const double start = slab.place;
    const auto height = [&](double centre) {
      return model.fit_slab(centre, start, 4 * step, kTolerance / 10).height;
    };
    fit.centre = maximise(height, fit.centre, 2 * step * sample.resolution,
                          {sample.x.front(), sample.x.back()}, kTolerance)
                     .place;
  }
  slab = model.fit_slab(fit.centre, slab.place, step, kTolerance);
  model.fit_share(fit.centre, slab.place);
  fit.best = model.mixture(fit.centre, slab.place);
  fit.parameters = centring.estimated ? 3 : 2;

  // The posterior of τ under a flat prior.
  const auto log_posterior = [&](double u) {
    return model.fit_share(fit.centre, u) + std::log(std::cosh(u));
  };
  fit.averaged = {{0, fit.centre, 0}};
  for (const WeightedPlace& node : discretise(log_posterior, slab.place, step, model.range())) {
    model.fit_share(fit.centre, node.place);
    const PriorMixture pair = model.mixture(fit.centre, node.place);
    fit.averaged[0].weight += node.weight * pair[0].weight;
    fit.averaged.push_back({node.weight * pair[1].weight, fit.centre, pair[1].sd});
  }
  if (centring.estimated) blur_centre(sample, fit);
  return fit;
}

}  // namespace locbayes::shrinkage
