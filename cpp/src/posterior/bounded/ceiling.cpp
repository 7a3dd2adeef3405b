// Multiplicative uniform noise: the posterior is ∏ f(xᵢ)^(-1/m) on the polytope f(xᵢ) ≥ yᵢ.
//
// A fibre is the ray t = r g through a shape g of fixed mean. As dt = r^(D-1) dr dg, the density
// along it is ∏ g(xᵢ)^(-1/m) r^(-κ-1), with κ = N/m - D, from r₁ = max yᵢ/g(xᵢ) to the box's wall.
#include <algorithm>
#include <cmath>

#include "posterior/bounded/ceiling_line.hpp"
#include "posterior/bounded/ceiling_tails.hpp"
#include "posterior/bounded/design_rule.hpp"
#include "posterior/bounded/fibred.hpp"
#include "posterior/bounded/power_mixture.hpp"

namespace locbayes {
namespace {

LOCBAYES_VECTORISED double lowest_start(int count, const double* mass, double negligible,
                                        const double* shape, const double* start) {
  double lowest = kInfinity;
#pragma omp simd reduction(min : lowest)
  for (int k = 0; k < count; ++k) {
    lowest = simd::min(lowest, mass[k] > negligible ? shape[k] * start[k] : kInfinity);
  }
  return lowest;
}

class CeilingPosterior : public FibredPosterior {
 public:
  CeilingPosterior(const Sample& sample, const LimitRule& rule, const LocalModel& model,
                   const DesignRule::Tree& tree)
      : FibredPosterior(model, 0),
        sample_(sample),
        rule_(rule),
        lowest_(sample, rule_, model.size),
        design_(sample, tree, model.size) {}

  bool is_empty(const Neighbourhood& window) override {
    return model_.bounded() && !find_lowest(window);
  }

 private:
  // Finds the polynomial with the least mean.
  bool find_lowest(const Neighbourhood& window) {
    bound_ = model_.bound;
    if (!model_.bounded() && ceiling_needs_bound(sample_, model_, window)) {
      const double* y = sample_.y.data();
      bound_ = 10 * std::max(*std::max_element(y + window.first, y + window.last), rule_.lowest);
    }
    design_.cover(window);
    mean_basis_ = design_.mean_basis({1});
    lowest_.set_window(window, bound_);
    return lowest_.find_lowest(mean_basis_);
  }

  Start begin(const Neighbourhood& window) override {
    const int size = model_.size;
    kappa_ = ceiling_kappa(model_, window);
    if (!find_lowest(window)) {
      lowest_.find_centre();
      return stand_in(lowest_, bound_ / window.count(), 0);
    }
    const double mean = dot(mean_basis_, lowest_.found().polynomial, size);
    const double scale = mean / (std::max(kappa_, 0.0) + 2);
    take_reference(lowest_, scale);
    double tilt = 0;
    for (int p = 1; p < size; ++p) tilt += std::abs(reference_[p]) / mean;
    if (tilt * tilt * tilt * kappa_ > 8 && !lowest_.lists_all()) climb(window, mean, scale);

    CoefficientMatrix axes = legendre_axes(size, 1.5 * scale);
    for (int j = 0; j + 1 < size; ++j) axes[j][0] -= dot(mean_basis_, axes[j], size);
    cloud_.start(size, size - 1, reference_, axes);
    Start start = stand_in(*polytope_, scale, 0);
    start.polytope = polytope_;
    start.margin = (size == 1 ? 1 : 6 * size) * (1 + std::min(tilt, 2.0)) * scale;
    return start;
  }

  // The reference is lifted to where the posterior lies, which also keeps it away from 0.
  void take_reference(Polytope& polytope, double lift) {
    polytope_ = &polytope;
    reference_ = polytope.found().polynomial;
    reference_[0] += lift;
    design_.follow(reference_);
  }

  // The mode minimises Σ ln f, which is Σ f / reference near the reference. Where the reference
  // is steep and the data are curved, the mode is too far from the lowest polynomial for the cloud
  // to find. Each step has a polytope of its own, which moves little from window to window.
  void climb(const Neighbourhood& window, double mean, double lift) {
    constexpr std::size_t kMostSteps = 8;
    steps_.reserve(kMostSteps);
    for (std::size_t step = 0; step < kMostSteps; ++step) {
      if (step == steps_.size()) steps_.emplace_back(sample_, rule_, model_.size);
      Coefficients cost = design_.mean_basis(reference_);
      for (double& entry : cost) entry *= mean;
      steps_[step].set_window(window, bound_);
      if (!steps_[step].find_lowest(cost)) return;
      const double gain = dot(cost, polytope_->found().polynomial, model_.size) -
                          dot(cost, steps_[step].found().polynomial, model_.size);
      take_reference(steps_[step], lift);
      if (gain < 4 * lift) return;
    }
  }

  // 1/r₁ = min g(xᵢ)/yᵢ and 1/r₂ = max |θ_p(g)|/M. The weights take g as a multiple of the
  // reference, which keeps their products in range.
  void take_rows(const std::vector<Limits>& rows, double /*margin*/) override {
    for (HalfSpaces* constraints : {&floors_, &walls_, &factors_}) constraints->clear();
    const Frame frame = polytope_->found().frame;
    for (const Limits& row : rows) floors_.add(frame(row.x), 1 / row.low, 0);
    for (int p = 0; p < model_.size && bound_ < kInfinity; ++p) {
      for (const double side : {-1.0, 1.0}) walls_.add(polytope_->readers()[p], side / bound_, 0);
    }
    if (model_.size == 1) return;
    for (const double u : design_.points()) {
      factors_.add(u, -1 / evaluate(reference_, model_.size, u), 0);
    }
  }

  // -Σ ln g(xᵢ) / m, up to a constant
  void add_log_weights(double* sums) {
    for (const DesignRule::Group& group : design_.groups()) {
      const double weight = -group.weight / model_.m;
      if (group.last == group.first + 1 &&
          cloud_.add_log_near_one(factors_.normal(group.first), -1, weight, sums)) {
        continue;
      }
      cloud_.excess_product(factors_, group.first, group.last, scratch_);
      add_logs(cloud_.count(), weight, scratch_.data(), sums);
    }
  }

  void weigh(double* density) override {
    std::fill_n(density, cloud_.count(), 0.0);
    if (model_.size > 1) add_log_weights(density);
    cloud_.greatest_excess(floors_, inverse_start_);
    for (double& value : inverse_start_) value = -value;
    inverse_end_.clear();
    if (walls_.size() > 0) cloud_.greatest_excess(walls_, inverse_end_);
    fibres_.weigh(kappa_, inverse_start_, inverse_end_, density);
  }

  double excursion(const Coefficients& basis, double reference, const double* density,
                   double negligible) override {
    cloud_.evaluate(basis, 0, scratch_);
    return reference -
           lowest_start(cloud_.count(), density, negligible, scratch_.data(), fibres_.start());
  }

  Spread take_marginal(const Coefficients& functional) override {
    cloud_.evaluate(functional, 0, scratch_);
    return fibres_.take_marginal(cloud_.mass(), scratch_);
  }

  double marginal_quantile(double probability) const override {
    return fibres_.quantile(probability);
  }

  const Sample& sample_;
  LimitRule rule_;
  Polytope lowest_;
  std::vector<Polytope> steps_;
  DesignRule design_;

  // Of the window in hand.
  double bound_ = kInfinity;
  double kappa_ = 0;
  Polytope* polytope_ = nullptr;
  Coefficients mean_basis_{};
  Coefficients reference_{};

  HalfSpaces floors_, walls_, factors_;
  Buffer<double> inverse_start_, inverse_end_, scratch_;
  PowerMixture fibres_;
};

class CeilingPosteriors : public Posteriors {
 public:
  CeilingPosteriors(const Sample& sample, const Law& law, const LocalModel& model, int threads)
      : sample_(sample),
        rule_{0, 0, kInfinity, law.lowest_reading()},
        model_(model),
        tree_(sample, threads) {}

  bool needs_bound(const Neighbourhood& window) const override {
    return ceiling_needs_bound(sample_, model_, window);
  }

  std::unique_ptr<Posterior> single() const override {
    auto general = std::make_unique<CeilingPosterior>(sample_, rule_, model_, tree_);
    if (model_.size > 2 || model_.bounded()) return general;
    return ceiling_line_posterior(sample_, rule_, model_, tree_, std::move(general));
  }

 private:
  const Sample& sample_;
  LimitRule rule_;
  LocalModel model_;
  DesignRule::Tree tree_;
};

}  // namespace

std::unique_ptr<Posteriors> ceiling_posteriors(const Sample& sample, const Law& law,
                                               const LocalModel& model, int threads) {
  return std::make_unique<CeilingPosteriors>(sample, law, model, threads);
}

}  // namespace locbayes
