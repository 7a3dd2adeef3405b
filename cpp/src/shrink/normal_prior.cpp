// θ ~ N(μ, τ²), or for counts the beta or gamma law that stands for it
#include <algorithm>
#include <cmath>

#include "shrink/families.hpp"
#include "shrink/likelihood.hpp"
#include "shrink/search.hpp"
#include "support/simd.hpp"

namespace locbayes::shrinkage {
namespace {

struct Profile {
  double mean;            // the best μ for this τ
  double information;     // about μ
  double log_likelihood;  // at that μ, up to a constant
};

LOCBAYES_VECTORISED Profile least_squares(const WeightedPoints& sample, double sd,
                                          bool estimate_mean) {
  const double* x = sample.x.data();
  const double* variance = sample.variance.data();
  const double* count = sample.count.data();
  double information = 0, pull = 0, deviance = 0;
#pragma omp simd reduction(+ : information, pull)
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const double weight = count[i] / (variance[i] + sd * sd);
    information += weight;
    pull += weight * x[i];
  }
  const double mean = estimate_mean ? pull / information : 0;
#pragma omp simd reduction(+ : deviance)
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const double total = variance[i] + sd * sd;
    deviance += count[i] * (simd::log(total) + (x[i] - mean) * (x[i] - mean) / total);
  }
  return {mean, information, -deviance / 2};
}

// τ = resolution · sinh u is linear in u where the errors hide it, and exponential beyond.
class NormalModel {
 public:
  NormalModel(const WeightedPoints& sample, bool estimate_mean, ErrorLaw law)
      : sample_(sample),
        law_(law),
        estimate_mean_(estimate_mean),
        range_{0, std::asinh(30 * sample.reach(0, 1) / sample.resolution)} {
    if (law != ErrorLaw::kBinomial) return;
    jeffreys_origin_ = 0;
    for (std::size_t i = 0; i < sample.size(); ++i)
      jeffreys_origin_ += sample.count[i] / sample.rows * simd::log(sample.base[i]);
  }

  double sd_at(double u) const { return sample_.resolution * std::sinh(u); }

  Profile profile(double u) {
    const double sd = sd_at(u);
    if (law_ == ErrorLaw::kNormal) return least_squares(sample_, sd, estimate_mean_);
    // Half an event and half a failure, as in Jeffreys' prior, keep a rate off 0 and 1.
    const double half = is_count(law_) ? 0.5 : 0;
    const auto height = [&](double mean) {
      const double level = mean + jeffreys_origin_;
      return log_likelihood(sample_, {{1, mean, sd}}) -
             half * (std::abs(level) + 2 * std::log1p(std::exp(-std::abs(level))));
    };
    const auto information = [&] { return sample_.information(mean_, sd) + half / 2; };
    if (!estimate_mean_) return {0, information(), height(0)};
    const Range means =
        is_count(law_) ? Range{-60, 60} : Range{sample_.x.front(), sample_.x.back()};
    const Peak peak = maximise(height, mean_, 1 / std::sqrt(information()), means, 0.05);
    mean_ = peak.place;
    return {mean_, information(), peak.height};
  }

  // Each factor information^(-1/2) gives back one degree of freedom.
  double adjusted(double u, double freedoms) {
    const Profile at = profile(u);
    return at.log_likelihood - freedoms * std::log(at.information) / 2;
  }

  // τ has a flat prior. Counts may say nothing of it, so theirs is half-Cauchy, with the scale that
  // is usual for a weak prior on log-odds or on a log.
  double log_posterior(double u, double freedoms) {
    const double typical = law_ == ErrorLaw::kBinomial ? 2.5 : 1;
    const double penalty = is_count(law_) ? std::log1p(std::pow(sd_at(u) / typical, 2)) : 0;
    return adjusted(u, freedoms) + std::log(std::cosh(u)) - penalty;
  }

  double highest(const Function& objective, double tolerance) const {
    constexpr int kStarts = 8;
    Peak start{0, -kInfinity};
    for (int j = 0; j < kStarts; ++j) {
      const double u = range_.high * (j + 0.5) / kStarts;
      const double height = objective(u);
      if (height > start.height) start = {u, height};
    }
    return maximise(objective, start.place, range_.high / kStarts, range_, tolerance).place;
  }

  std::vector<WeightedPlace> posterior(double mode, double freedoms) {
    return discretise([&](double u) { return log_posterior(u, freedoms); }, mode,
                      1 / std::sqrt(sample_.rows), range_);
  }

  double mode(double freedoms) {
    return highest([&](double u) { return log_posterior(u, freedoms); }, 0.02);
  }

 private:
  const WeightedPoints& sample_;
  ErrorLaw law_;
  bool estimate_mean_;
  Range range_;
  // The log-odds at θ = 0. A Poisson rate has no even odds, so one far above the rows' stands in.
  double jeffreys_origin_ = -2;
  double mean_ = 0;  // each search starts where the last one ended
};

}  // namespace

FamilyFit fit_normal(const WeightedPoints& sample, Centring centring) {
  NormalModel model(sample, centring.estimated, sample.law);
  const int fitted = centring.parameters();
  // Two freedoms beyond the centre's make this James and Stein's rule when the errors are equal.
  const auto stein = [&](double u) { return model.adjusted(u, fitted + 2); };
  const double tolerance = sample.law == ErrorLaw::kNormal ? 1e-8 : 1e-3;
  double best = is_count(sample.law) ? model.mode(fitted) : model.highest(stein, tolerance);

  // μ is integrated out. One more freedom is given back, which the intervals of a few rows need.
  FamilyFit fit;
  for (const WeightedPlace& node : model.posterior(best, fitted + 1)) {
    const Profile at = model.profile(node.place);
    const double blur = centring.estimated ? 1 / std::sqrt(at.information) : 0;
    fit.averaged.push_back({node.weight, at.mean, std::hypot(model.sd_at(node.place), blur)});
    fit.averaged.back().rival = true;
  }
  fit.centre = model.profile(best).mean;
  fit.best = {{1, fit.centre, model.sd_at(best)}};
  fit.parameters = centring.estimated ? 2 : 1;
  return fit;
}

// Least squares finds the mean whatever the law of the errors, whose tails then count toward τ.
PriorMixture pooled_mean(const WeightedPoints& sample, int slopes) {
  NormalModel model(sample, true, is_count(sample.law) ? sample.law : ErrorLaw::kNormal);
  PriorMixture law;
  for (const WeightedPlace& node : model.posterior(model.mode(slopes + 1), slopes + 1)) {
    const Profile at = model.profile(node.place);
    law.push_back({node.weight, at.mean, 1 / std::sqrt(at.information)});
  }
  return law;
}

}  // namespace locbayes::shrinkage
