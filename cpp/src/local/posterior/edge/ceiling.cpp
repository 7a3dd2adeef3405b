// Multiplicative uniform noise: the posterior is ∏ f(xᵢ)^(-1/m) on the polytope f(xᵢ) ≥ yᵢ.
//
// Each node is a shape g of fixed mean, with the ray t = r g. As dt = r^(D-1) dr dg, the density
// along it is ∏ g(xᵢ)^(-1/m) r^(-κ-1), with κ = N/m - D, from r₁ = max yᵢ/g(xᵢ) to the edge of the
// box.
#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "local/posterior/edge/ceiling_line.hpp"
#include "local/posterior/edge/constant.hpp"
#include "local/posterior/edge/design_rule.hpp"
#include "local/posterior/edge/power_mixture.hpp"
#include "local/posterior/edge/quadrature_posterior.hpp"
#include "local/posterior/power_tails.hpp"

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

// In log likelihood: a gain that the quadrature can find by itself, and one that is more than the
// error of comparing two modes.
constexpr double kNearMode = 4, kLikelier = 0.25;
// The distance within which two polynomials have one mode, in units of its width.
constexpr double kSameMode = 20;

class CeilingPosterior : public QuadraturePosterior {
 public:
  CeilingPosterior(const Scanner& scanner, const LocalModel& model,
                   const DesignRule::DesignMoments& tree)
      : QuadraturePosterior(model, 0),
        scanner_(scanner),
        sample_(scanner.sample()),
        lowest_(scanner),
        tree_(tree),
        design_(sample_, tree, model.size) {}

  bool is_empty(const Neighbourhood& window) override {
    return model_.bounded() && !find_lowest(window);
  }

  // Along every ray sd ≥ f/κ. Unless it is steep, the lowest polynomial is the mode, and the
  // posterior is about log-concave.
  bool surely_agrees(const Neighbourhood& window, double wider, double sds) override {
    const double spare = spare_sds_from_mode(sds);
    if (spare <= 0 || lacks_variance(1 / model_.m, model_.size, sample_, window)) return false;
    if (!judged_ || !lowest_.still_lowest(window)) {
      if (!find_lowest(window)) return false;
      judged_ = true;
      one_mode_ = !is_steep(ceiling_kappa(model_, window)) && !fits_badly(window);
    }
    const double kappa = ceiling_kappa(model_, window);
    const double mode = lowest_.value_at(window.centre);
    return std::abs(wider - mode) * kappa <= spare * std::min(wider, mode) && one_mode_;
  }

 private:
  double lowest_mean() const { return dot(mean_basis_, lowest_.found().polynomial, model_.size); }
  // About how much the lowest polynomial varies, as a share of its mean.
  double tilt() const {
    double sum = 0;
    for (int p = 1; p < model_.size; ++p) sum += std::abs(lowest_.found().polynomial[p]);
    return sum / lowest_mean();
  }
  bool is_steep(double kappa) const {
    const double share = tilt();
    return share * share * share * kappa > 8 && !lowest_.lists_all();
  }

  // Finds the polynomial with the least mean.
  bool find_lowest(const Neighbourhood& window) {
    judged_ = false;
    bound_ = model_.bound;
    if (!model_.bounded() && lacks_variance(1 / model_.m, model_.size, sample_, window)) {
      const double* y = sample_.y.data();
      bound_ = 10 * std::max(*std::max_element(y + window.first, y + window.last),
                             scanner_.rule().lowest);
    }
    design_.cover(window);
    mean_basis_ = design_.mean_basis({1});
    lowest_.set_window(window, bound_);
    return lowest_.find_lowest(mean_basis_);
  }

  QuadratureStart begin(const Neighbourhood& window) override {
    const int size = model_.size;
    kappa_ = ceiling_kappa(model_, window);
    if (!find_lowest(window)) {
      lowest_.find_centre();
      return fallback(lowest_, bound_ / window.count(), 0);
    }
    const double scale = lowest_mean() / (std::max(kappa_, 0.0) + 2);
    take_reference(lowest_, scale);
    if (is_steep(kappa_)) climb(window, 0, design_.mean_basis(reference_), scale);
    const bool multimodal = fits_badly(window);
    const double most_rows = multimodal ? seek_other_modes(window, scale) : kInfinity;

    CoefficientMatrix axes = legendre_axes(size, 1.5 * scale);
    for (int j = 0; j + 1 < size; ++j) axes[j][0] -= dot(mean_basis_, axes[j], size);
    nodes_.start(size, reference_, axes);
    QuadratureStart start = fallback(*polytope_, scale, 0);
    start.polytope = polytope_;
    start.scale = scale;
    start.multimodal = multimodal;
    start.most_rows = most_rows;
    start.margin = (size == 1 ? 1 : 6 * size) * (1 + std::min(tilt(), 2.0)) * scale;
    return start;
  }

  // The reference is lifted to where the posterior lies, which also keeps it away from 0.
  void take_reference(Polytope& polytope, double lift) {
    polytope_ = &polytope;
    reference_ = polytope.found().polynomial;
    reference_[0] += lift;
    design_.follow(reference_);
  }

  // A mode minimises Σ ln f, which is Σ f / reference near the reference. Where the reference
  // is steep and the data are curved, the mode is too far from the lowest polynomial for the
  // quadrature to find. Each step of each `route` has a polytope of its own, which moves little
  // from window to window. It stops short of a mode that is `known`.
  void climb(const Neighbourhood& window, int route, Coefficients cost, double lift,
             const ReferencePolynomial* known = nullptr) {
    constexpr int kMostSteps = 8;
    for (int step = 0; step < kMostSteps; ++step, cost = design_.mean_basis(reference_)) {
      const double unit = cost[0];
      for (double& entry : cost) entry /= unit;
      Polytope& next = steps_.try_emplace(route * kMostSteps + step, scanner_).first->second;
      next.set_window(window, bound_);
      if (!next.find_lowest(cost)) return;
      const double gain = dot(cost, polytope_->found().polynomial, model_.size) -
                          dot(cost, next.found().polynomial, model_.size);
      take_reference(next, lift);
      if (known != nullptr && drift(*known, next.found(), model_.size) < kSameMode * lift) return;
      if (gain * unit * kappa_ < kNearMode && (known == nullptr || step > 0)) return;
    }
  }

  // Readings average half their ceiling. A polynomial that stands well above that can swing about
  // the few rows that hold it up, and then has a mode at each end of the swing.
  bool fits_badly(const Neighbourhood& window) const {
    constexpr double kLeastShortfall = 0.08, kLeastSds = 2;
    if (model_.size == 1) return false;
    const MomentOrigin anchor{lowest_.found().frame, 0};
    const double sum = tree_.sum(window.first, window.last, anchor).sums[DesignRule::kNodes];
    const double shortfall = 1 - 2 * sum / (window.count() * lowest_mean());
    return shortfall > std::max(kLeastShortfall, kLeastSds / std::sqrt(3.0 * window.count()));
  }

  // Climbs from the polynomials that are low at each of a few rows, and keeps the likeliest mode.
  // Returns how many rows may enter, and as many leave, with no risk that another overtakes it.
  double seek_other_modes(const Neighbourhood& window, double lift) {
    constexpr double kShareOfMean = 0.25;
    struct Mode {
      Polytope* polytope;
      Coefficients reference;
      double cost;
    };
    const auto mode_in_hand = [&] {
      return Mode{polytope_, reference_, design_.sum_of_logs(reference_)};
    };
    std::vector<Mode> modes{mode_in_hand()};
    const int routes = 2 * model_.size - 1;
    for (int route = 0; route < routes; ++route) {
      const auto row = static_cast<Index>((window.count() - 1.0) * route / (routes - 1));
      Coefficients cost = powers(lowest_.found().frame(sample_.x[window.first + row]), model_.size);
      for (int p = 0; p < model_.size; ++p) cost[p] += kShareOfMean * (mean_basis_[p] - cost[p]);
      climb(window, 1 + route, cost, lift, &modes[0].polytope->found());
      modes.push_back(mode_in_hand());
      if (modes.back().cost < modes[0].cost - kLikelier * model_.m)
        std::swap(modes[0], modes.back());
    }
    take_reference(*modes[0].polytope, lift);

    double most_rows = kInfinity;
    for (const Mode& other : modes) {
      double rate = 0;
      for (const double end : {-1.0, 1.0}) {
        rate += std::abs(std::log(evaluate(other.reference, model_.size, end) /
                                  evaluate(reference_, model_.size, end)));
      }
      most_rows = std::min(most_rows, (std::max(other.cost - modes[0].cost, 0.0) + 1) / (2 * rate));
    }
    return most_rows;
  }

  // 1/r₁ = min g(xᵢ)/yᵢ and 1/r₂ = max |θ_p(g)|/M. The weights take g as a multiple of the
  // reference, which keeps their products in range.
  void take_rows(const Buffer<RowLimits>& rows, double /*margin*/) override {
    for (HalfSpaces* constraints : {&floors_, &box_, &factors_}) constraints->clear();
    const Frame frame = polytope_->found().frame;
    for (const RowLimits& row : rows) floors_.add(frame(row.x), 1 / row.low, 0);
    for (int p = 0; p < model_.size && bound_ < kInfinity; ++p) {
      for (const double side : {-1.0, 1.0}) box_.add(polytope_->readers()[p], side / bound_, 0);
    }
    if (model_.size == 1) return;
    for (const double u : design_.points()) {
      factors_.add(u, -1 / evaluate(reference_, model_.size, u), 0);
    }
  }

  // -Σ ln g(xᵢ) / m, up to a constant
  void add_log_weights(double* sums) {
    for (const DesignRule::Group& group : design_.groups()) {
      nodes_.excess_product(factors_, group.first, group.last, scratch_);
      add_logs(nodes_.count(), -group.weight / model_.m, scratch_.data(), sums);
    }
  }

  void weigh(double* density) override {
    std::fill_n(density, nodes_.count(), 0.0);
    if (model_.size > 1) add_log_weights(density);
    nodes_.greatest_excess(floors_, inverse_start_);
    for (double& value : inverse_start_) value = -value;
    inverse_end_.clear();
    if (box_.size() > 0) nodes_.greatest_excess(box_, inverse_end_);
    marginal_.weigh(kappa_, inverse_start_, inverse_end_, density);
  }

  double furthest_move(const Coefficients& basis, double reference, const double* density,
                       double negligible) override {
    nodes_.evaluate(basis, 0, scratch_);
    return reference -
           lowest_start(nodes_.count(), density, negligible, scratch_.data(), marginal_.start());
  }

  Spread take_marginal(const Coefficients& functional) override {
    nodes_.evaluate(functional, 0, scratch_);
    return marginal_.take_marginal(nodes_.mass(), scratch_);
  }

  double marginal_quantile(double probability) const override {
    return marginal_.quantile(probability);
  }

  const Scanner& scanner_;
  const Sample& sample_;
  Polytope lowest_;
  std::map<int, Polytope> steps_;
  const DesignRule::DesignMoments& tree_;
  DesignRule design_;

  // Of the window in hand.
  double bound_ = kInfinity;
  double kappa_ = 0;
  // Whether the lowest polynomial has been judged, and found to be the only mode.
  bool judged_ = false, one_mode_ = false;
  Polytope* polytope_ = nullptr;
  Coefficients mean_basis_{};
  Coefficients reference_{};

  HalfSpaces floors_, box_, factors_;
  Buffer<double> inverse_start_, inverse_end_, scratch_;
  PowerMixture marginal_;
};

class CeilingFactory : public PosteriorFactory {
 public:
  CeilingFactory(const Sample& sample, const Law& law, const LocalModel& model, int threads)
      : sample_(sample),
        rule_{0, 0, kInfinity, 0, law.lowest_reading()},
        model_(model),
        scanner_(sample, rule_, model.size),
        tree_(sample, threads) {}

  bool needs_bound(const Neighbourhood& window) const override {
    return lacks_variance(1 / model_.m, model_.size, sample_, window);
  }

  std::unique_ptr<Posterior> single() const override {
    const auto general = [&] {
      return std::make_unique<CeilingPosterior>(scanner_, model_, tree_);
    };
    if (model_.bounded()) return general();
    if (model_.size == 1) return ceiling_constant(sample_, rule_, model_, general());
    const auto make = [&]() -> std::unique_ptr<PolytopePosterior> {
      if (model_.size > 2) return general();
      return ceiling_line_posterior(sample_, rule_, model_, tree_, general());
    };
    return interpolated(sample_, rule_, model_.size, make(), make());
  }

 private:
  const Sample& sample_;
  LimitRule rule_;
  LocalModel model_;
  Scanner scanner_;
  DesignRule::DesignMoments tree_;
};

}  // namespace

std::unique_ptr<PosteriorFactory> ceiling_posteriors(const Sample& sample, const Law& law,
                                                     const LocalModel& model, int threads) {
  return std::make_unique<CeilingFactory>(sample, law, model, threads);
}

}  // namespace locbayes
