#include "fit/auto/fit_auto.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "fit/auto/describe.hpp"
#include "fit/auto/learner.hpp"
#include "fit/auto/rounding.hpp"
#include "fit/auto/sharper_law.hpp"
#include "fit/named.hpp"
#include "fit/rescaled_function.hpp"
#include "noise/registry.hpp"
#include "noise/spikes.hpp"

namespace locbayes {
namespace automatic {
namespace {

constexpr double kLeastDither = 0.01;  // in steps: with less, the borders say all

class AutoFit {
 public:
  AutoFit(const Sample& whole, const Tilings& method, bool is_pilot, int threads)
      : whole_(whole),
        method_(method),
        is_pilot_(is_pilot),
        threads_(threads),
        atoms_(find_atoms(whole)),
        sample_(atoms_.distinct ? *atoms_.distinct : whole),
        smoother_(make_smoother(sample_, method, threads, !is_pilot)),
        learner_(sample_, atoms_, *smoother_, threads) {}

  Fitted run() {
    if (atoms_.has_two_values && !is_pilot_ && learner_.has_noise() && noise().is_independent())
      return fit_binomial();
    learner_.run();
    std::unique_ptr<FittedFunction> mean = learner_.finish();
    if (std::optional<Fitted> sharper = fit_sharper_law(*mean)) return std::move(*sharper);

    NoiseEstimate found = describe(whole_, atoms_, noise(), *mean, learner_.outliers());
    if (learner_.residuals() != nullptr)
      found.findings.skewness = evident_skewness(*learner_.residuals());
    if (is_pilot_) allow_for_findings(*mean, found);
    if (atoms_.dither > kLeastDither && !is_pilot_) {
      std::vector<std::size_t> outliers = found.findings.outliers;
      std::sort(outliers.begin(), outliers.end());
      mean = fit_dithered(atoms_, *mean, outliers, method_, threads_);
    }
    return {std::move(found), std::move(mean)};
  }

 private:
  const NoiseParameters& noise() const { return learner_.noise(); }

  Fitted fit_binomial() const {
    const auto [low, high] = atoms_.bounds;
    Sample outcomes = sample_;
    for (double& y : outcomes.y) y = y == low ? 0 : 1;
    outcomes.y_unit = 1;
    outcomes.weight_unit =
        sample_.weight.empty()
            ? 1
            : sample_.size() / std::reduce(sample_.weight.begin(), sample_.weight.end());
    outcomes.find_range_of_y();
    Fitted fitted = fit_named(outcomes, make_law(noise::Binomial{}, outcomes), method_, threads_);
    fitted.function =
        rescaled(std::move(fitted.function), {low, high - low, atoms_.bounds}, outcomes);
    NoiseParameters bernoulli;
    bernoulli.scale = (high - low) * (high - low) / outcomes.weight_unit;
    bernoulli.by_level = {0, low, 1 / (high - low), -1};
    fitted.noise = describe(whole_, atoms_, bernoulli, *fitted.function, {});
    return fitted;
  }

  // The rows, weighted by the noise's local variance. An outlier has the fit's value and little
  // weight, unless it is kept.
  std::shared_ptr<const Sample> weighted_rows(const FittedFunction& mean,
                                              bool keeps_outliers) const {
    const bool moves_outliers = !keeps_outliers && !learner_.outliers().empty();
    if (learner_.residuals() == nullptr || (noise().is_steady() && !moves_outliers))
      return atoms_.distinct;
    const Residuals& fit = *learner_.residuals();
    Sample rows = sample_;
    rows.weight.resize(rows.y.size());
    const FitAtRows level(mean, sample_);
    for (std::size_t i = 0; i < fit.size(); ++i) {
      const std::size_t row = fit.series.row(i);
      const double by_level =
          noise().by_level(inner_level(atoms_.bounds, level.f[row], level.sd[row]));
      rows.weight[row] = noise().is_steady() ? fit.series.weight_at(i)
                                             : noise().scale / (fit.factor[i] * by_level);
    }
    for (std::size_t k = 0; k < fit.outliers.size() && moves_outliers; ++k) {
      const std::size_t row = fit.series.row(fit.outliers[k]);
      rows.y[row] = fit.f[fit.outliers[k]];
      rows.weight[row] *= kWeightAside;
    }
    rows.find_range_of_y();
    rows.normalise_weights();
    return std::make_shared<const Sample>(std::move(rows));
  }

  void allow_for_findings(const FittedFunction& mean, NoiseEstimate& found) const {
    found.working_sample = weighted_rows(mean, false);
    const Sample& rows = found.working_sample ? *found.working_sample : whole_;
    const std::shared_ptr<Law> law = make_law(noise::Gaussian{}, rows);
    law->refine_scale(
        std::sqrt(noise().scale * learner_.long_run() * sample_.weight_unit / rows.weight_unit));
    found.working_law = law;
  }

  std::optional<Fitted> fit_sharper_law(const FittedFunction& mean) const {
    if (learner_.residuals() == nullptr || atoms_.rounding > 0) return std::nullopt;
    const Noise chosen = sharper_law(*learner_.residuals(), noise());
    const bool is_uniform = std::holds_alternative<noise::Uniform>(chosen);
    // The local methods would take the outliers for part of the uniform noise.
    if (std::holds_alternative<noise::Gaussian>(chosen) ||
        (is_uniform && is_pilot_ && !learner_.outliers().empty())) {
      return std::nullopt;
    }
    const std::shared_ptr<const Sample> weighted = weighted_rows(mean, true);
    const Sample& rows = weighted ? *weighted : whole_;
    Fitted sharper = fit_named(rows, make_law(chosen, rows), method_, threads_);
    if (is_uniform && !agrees(*sharper.function, mean, *learner_.residuals())) return std::nullopt;

    NoiseParameters independent = noise();
    independent.dependence = {};
    NoiseEstimate found =
        describe(whole_, atoms_, independent, mean,
                 is_uniform ? learner_.outliers() : std::vector<std::size_t>{}, true);
    found.law = make_law(sharper.noise.law->parameters(), whole_);
    found.findings.blur = sharper.noise.findings.blur;
    if (is_pilot_) {
      found.working_sample = weighted;
      found.working_law = sharper.noise.law;
    }
    return Fitted{std::move(found),
                  rescaled(std::move(sharper.function), {0, 1, atoms_.bounds}, rows)};
  }

  const Sample& whole_;
  Tilings method_;
  bool is_pilot_;
  int threads_;
  Atoms atoms_;
  const Sample& sample_;
  std::unique_ptr<Smoother> smoother_;
  NoiseLearner learner_;
};

}  // namespace
}  // namespace automatic

Fitted fit_auto(const Sample& sample, const Tilings& method, bool is_pilot, int threads) {
  return automatic::AutoFit(sample, method, is_pilot, threads).run();
}

}  // namespace locbayes
