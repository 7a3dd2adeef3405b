// Multiplicative uniform noise: the posterior is ∏ f(xᵢ)^(-1/m) on the polytope f(xᵢ) ≥ yᵢ.
//
// A fibre is the ray t = r g through a shape g of fixed mean. As dt = r^(D-1) dr dg, the density
// along it is ∏ g(xᵢ)^(-1/m) r^(-κ-1), with κ = N/m - D, from r₁ = max yᵢ/g(xᵢ) to the box's wall.
#include <algorithm>
#include <cmath>

#include "posterior/chord.hpp"
#include "posterior/design_rule.hpp"
#include "posterior/fibred.hpp"
#include "posterior/power_mixture.hpp"

namespace locbayes {
namespace {

// Where a factor is not positive, the shape is far outside the polytope.
LOCBAYES_VECTORISED void add_logs(int count, double weight, const double* factors, double* sums) {
#pragma omp simd
  for (int k = 0; k < count; ++k) {
    const double sum = sums[k] + weight * simd::log(factors[k]);
    sums[k] = factors[k] > 0 ? sum : -kInfinity;
  }
}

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
  CeilingPosterior(const Sample& sample, const Law& law, const LocalModel& model,
                   const DesignRule::Tree& tree)
      : FibredPosterior(model, 0),
        sample_(sample),
        lowest_reading_(law.lowest_reading()),
        too_few_(law.too_few_points(model.size, model.m)),
        lowest_(sample, {0, 0, kInfinity, lowest_reading_}, model.size),
        mode_(lowest_),
        design_(sample, tree, model.size),
        chord_(sample) {}

  bool is_empty(const Neighbourhood& window) override {
    return model_.bounded() && !find_lowest(window);
  }

  // Past degree 1, a polynomial can dip between any two rows.
  double floor(const Neighbourhood& window) override {
    return model_.size <= 2 ? chord_.height(window) : -kInfinity;
  }

  // Along every fibre sd ≥ floor/κ, and the median is above the floor. A `wider` so close to the
  // chord is also close above it where the rows' weight lies, and the posterior stays that low.
  bool surely_agrees(const Neighbourhood& window, double wider, double sds) override {
    constexpr double kFewestSds = 4;
    if (model_.bounded() || window.count() <= too_few_ || sds < kFewestSds) return false;
    const double lowest = floor(window);
    return (wider - lowest) * kappa(window) <= sds * lowest && chord_.spans_middle(window);
  }

 private:
  double kappa(const Neighbourhood& window) const {
    return window.count() / model_.m - model_.size;
  }

  // Finds the polynomial with the least mean.
  bool find_lowest(const Neighbourhood& window) {
    bound_ = model_.bound;
    if (!model_.bounded() && window.count() <= too_few_) {
      const double* y = sample_.y.data();
      bound_ = 10 * std::max(*std::max_element(y + window.first, y + window.last), lowest_reading_);
    }
    design_.cover(window);
    mean_basis_ = design_.mean_basis({1});
    lowest_.set_window(window, bound_);
    return lowest_.find_lowest(mean_basis_);
  }

  Start begin(const Neighbourhood& window) override {
    const int size = model_.size;
    kappa_ = kappa(window);
    if (!find_lowest(window)) {
      lowest_.find_centre();
      return stand_in(lowest_, bound_ / window.count(), 0);
    }
    polytope_ = &lowest_;
    const double mean = dot(mean_basis_, lowest_.found().polynomial, size);
    const double scale = mean / (std::max(kappa_, 0.0) + 2);
    const auto lifted = [&] {
      Coefficients polynomial = polytope_->found().polynomial;
      polynomial[0] += scale;
      design_.follow(polynomial);
      return polynomial;
    };
    reference_ = lifted();

    // The mode minimises Σ ln f, which is Σ f / reference near the reference. Where the reference
    // is steep and the data are curved, that lies too far for the cloud to find.
    double tilt = 0;
    for (int p = 1; p < size; ++p) tilt += std::abs(reference_[p]) / mean;
    for (int round = 0; round < 8 && tilt * tilt * tilt * kappa_ > 8 && !lowest_.lists_all(); ++round) {
      const Reference before = polytope_->found();
      mode_.set_window(window, bound_);
      if (!mode_.find_lowest(scaled(design_.mean_basis(reference_), mean))) break;
      polytope_ = &mode_;
      reference_ = lifted();
      if (drift(before, mode_.found(), size) < 4 * scale) break;
    }

    CoefficientMatrix axes = legendre_axes(size, scale);
    for (int j = 0; j + 1 < size; ++j) axes[j][0] -= dot(mean_basis_, axes[j], size);
    cloud_.start(size, size - 1, reference_, axes);
    Start start = stand_in(*polytope_, scale, 0);
    start.polytope = polytope_;
    start.margin = (size == 1 ? 1 : 6 * size) * (1 + std::min(tilt, 2.0)) * scale;
    return start;
  }

  static Coefficients scaled(Coefficients values, double factor) {
    for (double& value : values) value *= factor;
    return values;
  }

  // The shape at u, as a multiple of the reference there.
  Plane relative_shape(double u) const {
    const Coefficients basis = powers(u, model_.size);
    return cloud_.plane(basis, 1 / dot(basis, reference_, model_.size));
  }

  void weigh(const std::vector<Limits>& rows, double* density) override {
    const int count = cloud_.count();
    std::fill_n(density, count, 0.0);
    if (model_.size > 1) add_log_weights(density);

    // 1/r₁ = min g(xᵢ)/yᵢ and 1/r₂ = max |θ_p(g)|/M
    const Frame& frame = polytope_->found().frame;
    planes_.clear();
    for (const Limits& row : rows) {
      planes_.push_back(cloud_.plane(powers(frame(row.x), model_.size), -1 / row.low));
    }
    cloud_.highest(planes_, inverse_start_);
    for (double& value : inverse_start_) value = -value;
    inverse_end_.clear();
    if (bound_ < kInfinity) {
      planes_.clear();
      for (int p = 0; p < model_.size; ++p) {
        for (const double side : {-1.0, 1.0}) {
          planes_.push_back(cloud_.plane(polytope_->readers()[p], side / bound_));
        }
      }
      cloud_.highest(planes_, inverse_end_);
    }
    fibres_.weigh(kappa_, inverse_start_, inverse_end_, density);
  }

  // -Σ ln g(xᵢ) / m, up to a constant
  void add_log_weights(double* sums) {
    constexpr std::size_t kFactorsInRange = 48;
    planes_.clear();
    for (const double u : design_.rows()) planes_.push_back(relative_shape(u));
    for (std::size_t done = 0; done < planes_.size(); done += kFactorsInRange) {
      const auto factors = static_cast<int>(std::min(kFactorsInRange, planes_.size() - done));
      cloud_.product(&planes_[done], factors, scratch_);
      add_logs(cloud_.count(), -1 / model_.m, scratch_.data(), sums);
    }
    for (const DesignRule::Node& node : design_.nodes()) {
      cloud_.evaluate(relative_shape(node.u), scratch_);
      add_logs(cloud_.count(), -node.weight / model_.m, scratch_.data(), sums);
    }
  }

  double excursion(const Coefficients& basis, double reference) override {
    cloud_.evaluate(cloud_.plane(basis), scratch_);
    return reference - lowest_start(cloud_.count(), cloud_.mass(), negligible_mass(),
                                    scratch_.data(), fibres_.start());
  }

  Spread take_marginal(const Coefficients& functional) override {
    return fibres_.take_marginal(cloud_, cloud_.plane(functional));
  }

  double marginal_quantile(double probability) const override {
    return fibres_.quantile(cloud_, probability);
  }

  const Sample& sample_;
  double lowest_reading_;
  double too_few_;
  Polytope lowest_;
  Polytope mode_;
  DesignRule design_;
  Chord chord_;

  // Of the window in hand.
  double bound_ = kInfinity;
  double kappa_ = 0;
  Polytope* polytope_ = nullptr;
  Coefficients mean_basis_{};
  Coefficients reference_{};

  std::vector<Plane> planes_;
  Buffer<double> inverse_start_, inverse_end_, scratch_;
  PowerMixture fibres_;
};

class CeilingPosteriors : public Posteriors {
 public:
  CeilingPosteriors(const Sample& sample, const Law& law, const LocalModel& model, int threads)
      : sample_(sample), law_(law), model_(model), tree_(sample, threads) {}

  std::unique_ptr<Posterior> single() const override {
    return std::make_unique<CeilingPosterior>(sample_, law_, model_, tree_);
  }

 private:
  const Sample& sample_;
  const Law& law_;
  LocalModel model_;
  DesignRule::Tree tree_;
};

}  // namespace

std::unique_ptr<Posteriors> ceiling_posteriors(const Sample& sample, const Law& law,
                                               const LocalModel& model, int threads) {
  return std::make_unique<CeilingPosteriors>(sample, law, model, threads);
}

}  // namespace locbayes
