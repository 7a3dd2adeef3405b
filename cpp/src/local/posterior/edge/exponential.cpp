// Exponential noise: the posterior is exp(∓κ mean f) on the polytope that keeps f on one side of
// every y, with κ = N / m scale. A ray shifts f by a constant, away from the readings.
#include <algorithm>
#include <cmath>

#include "local/posterior/edge/quadrature_posterior.hpp"
#include "local/posterior/moments.hpp"

namespace locbayes {
namespace {

// It has the sums of all the powers that a polynomial can have.
using PowerSums = MomentTree<kMaxCoefficients / 2 + 1>;

// The shapes have one mean, so a ray's mass is exp(-κ start).
LOCBAYES_VECTORISED void ray_masses(int count, double kappa, const double* start, double* mass) {
  double least = kInfinity;
#pragma omp simd reduction(min : least)
  for (int k = 0; k < count; ++k) least = simd::min(least, start[k]);
#pragma omp simd
  for (int k = 0; k < count; ++k) mass[k] = simd::exp(kappa * (least - start[k]));
}

LOCBAYES_VECTORISED double least_where_heavy(int count, const double* mass, double negligible,
                                             const double* values) {
  double least = kInfinity;
#pragma omp simd reduction(min : least)
  for (int k = 0; k < count; ++k) {
    least = simd::min(least, mass[k] > negligible ? values[k] : kInfinity);
  }
  return least;
}

// Part k is exponential, of rate κ and with the mean means[k].
LOCBAYES_VECTORISED Cumulative cumulate(int count, double kappa, const double* mass,
                                        const double* means, double value) {
  double probability = 0;
  double density = 0;
#pragma omp simd reduction(+ : probability, density)
  for (int k = 0; k < count; ++k) {
    const double depth = kappa * (value - means[k]) + 1;
    const double beyond = mass[k] * simd::exp(-simd::max(depth, 0.0));
    probability += mass[k] - beyond;
    density += depth > 0 ? beyond : 0.0;
  }
  return {probability, kappa * density};
}

// `away` is 1 if f lies above the readings and -1 if below. Rays and marginals are in away · f.
class ExponentialPosterior : public QuadraturePosterior {
 public:
  ExponentialPosterior(const Scanner& scanner, const LocalModel& model, const PowerSums& tree)
      : QuadraturePosterior(model, scanner.rule().offset),
        sample_(scanner.sample()),
        rule_(scanner.rule()),
        away_(rule_.above == kInfinity ? 1 : -1),
        tree_(tree),
        polytope_(scanner) {}

  // Along every ray sd = 1/κ.
  bool surely_agrees(const Neighbourhood& window, double wider, double sds) override {
    const double spare = spare_sds_from_mode(sds);
    if (spare <= 0 || (!polytope_.still_lowest(window) && !find_mode(window))) return false;
    const double apart = wider - rule_.offset - polytope_.value_at(window.centre);
    return std::abs(apart) * kappa(window) <= spare;
  }

 private:
  double kappa(const Neighbourhood& window) const {
    return window.count() / (model_.m * rule_.scale);
  }

  bool find_mode(const Neighbourhood& window) {
    const auto moments = tree_.sum(window.first, window.last,
                                   MomentOrigin::of_rows(sample_, window.first, window.last));
    for (int p = 0; p < model_.size; ++p) cost_[p] = away_ * moments.sums[p] / window.count();
    polytope_.set_window(window, kInfinity);
    return polytope_.find_lowest(cost_);
  }

  QuadratureStart begin(const Neighbourhood& window) override {
    const int size = model_.size;
    kappa_ = kappa(window);
    const bool found = find_mode(window);
    QuadratureStart start = fallback(polytope_, 1 / kappa_, 0);
    if (!found) return start;
    CoefficientMatrix axes = legendre_axes(size, 1.5 / kappa_);
    for (int j = 0; j + 1 < size; ++j) axes[j][0] -= away_ * dot(cost_, axes[j], size);
    nodes_.start(size, polytope_.found().polynomial, axes);
    start.polytope = &polytope_;
    start.scale = 1 / kappa_;
    start.margin = 6 * size / kappa_;
    return start;
  }

  void take_rows(const Buffer<RowLimits>& rows, double /*margin*/) override {
    edges_.clear();
    for (const RowLimits& row : rows) {
      edges_.add(polytope_.found().frame(row.x), away_, away_ > 0 ? row.low : -row.high);
    }
  }

  void weigh(double* density) override {
    nodes_.greatest_excess(edges_, ray_start_);
    ray_masses(nodes_.count(), kappa_, ray_start_.data(), density);
  }

  // away · functional · t, at `depth` along each ray
  void evaluate_rays(Coefficients functional, double depth) {
    const double along = functional[0];
    for (double& entry : functional) entry *= away_;
    nodes_.evaluate(functional, along * depth, values_);
    for (int k = 0; k < nodes_.count(); ++k) values_[k] += along * ray_start_[k];
  }

  double furthest_move(const Coefficients& basis, double reference, const double* density,
                       double negligible) override {
    evaluate_rays(basis, 0);
    return away_ * reference -
           least_where_heavy(nodes_.count(), density, negligible, values_.data());
  }

  Spread take_marginal(const Coefficients& functional) override {
    along_rays_ = functional[0] != 0;
    evaluate_rays(functional, 1 / kappa_);
    if (along_rays_) {
      variances_.assign(nodes_.count(), 1 / (kappa_ * kappa_));
      spread_ = spread_of(nodes_.mass(), values_.data(), variances_.data());
    } else {
      points_.assign(nodes_.mass(), values_);
      spread_ = points_.spread();
    }
    return {away_ * spread_.mean, spread_.sd, spread_.smoothness};
  }

  double marginal_quantile(double probability) const override {
    const double own = away_ > 0 ? probability : 1 - probability;
    const auto cumulative = [&](double value) {
      return cumulate(nodes_.count(), kappa_, nodes_.mass().data(), values_.data(), value);
    };
    return away_ * (along_rays_ ? invert(cumulative, own, spread_, false) : points_.quantile(own));
  }

  const Sample& sample_;
  LimitRule rule_;
  double away_;
  const PowerSums& tree_;
  Polytope polytope_;

  // Of the window in hand.
  double kappa_ = 0;
  Coefficients cost_{};
  HalfSpaces edges_;
  Buffer<double> ray_start_, values_, variances_;
  bool along_rays_ = false;
  Spread spread_;
  UniformMixture points_;
};

class ExponentialFactory : public PosteriorFactory {
 public:
  ExponentialFactory(const Sample& sample, const Law& law, const LocalModel& model, int threads)
      : sample_(sample),
        model_(model),
        rule_{std::clamp(0.0, sample.lowest_y, sample.highest_y), law.side() > 0 ? kInfinity : 0,
              law.side() > 0 ? 0 : kInfinity, law.scale()},
        scanner_(sample, rule_, model.size),
        tree_(sample, threads) {}

  std::unique_ptr<Posterior> single() const override {
    const auto make = [&] {
      return std::make_unique<ExponentialPosterior>(scanner_, model_, tree_);
    };
    return interpolated(sample_, rule_, model_.size, make(), make());
  }

 private:
  const Sample& sample_;
  LocalModel model_;
  LimitRule rule_;
  Scanner scanner_;
  PowerSums tree_;
};

}  // namespace

std::unique_ptr<PosteriorFactory> exponential_posteriors(const Sample& sample, const Law& law,
                                                         const LocalModel& model, int threads) {
  return std::make_unique<ExponentialFactory>(sample, law, model, threads);
}

}  // namespace locbayes
