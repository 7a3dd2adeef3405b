// Gaussian noise: the posterior is normal, around the least-squares polynomial.
#include <algorithm>
#include <cmath>
#include <utility>

#include "local/posterior/gaussian/normal_equations.hpp"
#include "local/posterior/gaussian/sliding_least_squares.hpp"
#include "local/posterior/posterior.hpp"
#include "support/dispatch.hpp"
#include "support/normal.hpp"

namespace locbayes {
namespace {

template <int kSize>
class NormalPosterior : public Posterior {
 public:
  /// `general` takes the windows that feel the bound, and is null if there is none.
  NormalPosterior(const Sample& sample, const MomentTree<kSize>& tree, double noise_sd,
                  double bound, std::unique_ptr<Posterior> general)
      : sample_(sample),
        tree_(tree),
        noise_sd_(noise_sd),
        bound_(bound),
        general_(std::move(general)) {}

  // If the functional c reads θ_p, its mean is cᵀ A⁻¹ b and its variance m σ² cᵀ A⁻¹ c.
  WindowEstimate fit(const Neighbourhood& window) override {
    constexpr double kLostInRounding = 1e-14;
    const MomentOrigin anchor = MomentOrigin::of_rows(sample_, window.first, window.last);
    const NormalEquations<kSize> equations(tree_.sum(window.first, window.last, anchor),
                                           kLostInRounding);
    CoefficientMatrix functionals = readers(kSize, anchor.frame, window.frame());
    for (int p = 0; p < kSize; ++p) {
      equations.forward(functionals[p].data(), functionals[p].data());
      mean_[p] = equations.product(functionals[p].data(), equations.projection);
    }
    mean_[0] += anchor.level;
    const auto sd_of = [&](int p) {
      return noise_sd_ * std::sqrt(equations.product(functionals[p].data(), functionals[p].data()));
    };
    // A bound this many sd away cuts off less than 10⁻¹¹ of the mass.
    constexpr double kOutOfReach = 7;
    truncated_ = false;
    for (int p = 0; p < kSize && general_; ++p) {
      truncated_ |= std::abs(mean_[p]) + kOutOfReach * sd_of(p) > bound_;
    }
    if (truncated_) return general_->fit(window);
    sd_ = sd_of(0);
    return {mean_[0], sd_};
  }

  double quantile(double probability) override {
    if (truncated_) return general_->quantile(probability);
    return std::clamp(mean_[0] + sd_ * normal::quantile(probability), -bound_, bound_);
  }
  double coefficient(int p) override { return truncated_ ? general_->coefficient(p) : mean_[p]; }

 private:
  const Sample& sample_;
  const MomentTree<kSize>& tree_;
  double noise_sd_;
  double bound_;
  std::unique_ptr<Posterior> general_;

  // Of the window in hand.
  bool truncated_ = false;
  Coefficients mean_{};
  double sd_ = 0;
};

template <int kSize>
class NormalFactory : public PosteriorFactory {
 public:
  NormalFactory(const Sample& sample, const Law& law, const LocalModel& model, int threads)
      : sample_(sample),
        tree_(sample, threads),
        noise_sd_(law.scale() * std::sqrt(model.m)),
        bound_(model.bound),
        general_(model.bounded() ? general_posteriors(sample, law, model, {1}) : nullptr) {}

  std::unique_ptr<Posterior> single() const override {
    return std::make_unique<NormalPosterior<kSize>>(sample_, tree_, noise_sd_, bound_,
                                                    general_ ? general_->single() : nullptr);
  }

  std::unique_ptr<BatchPosterior> batch() const override {
    // A running sum that has passed an enormous value has lost the noise's digits.
    const bool wild = sample_.highest_y - sample_.lowest_y > 1e7 * noise_sd_;
    if (wild || general_) return nullptr;
    return std::make_unique<SlidingLeastSquares<kSize>>(sample_, tree_, noise_sd_, single());
  }

 private:
  const Sample& sample_;
  MomentTree<kSize> tree_;
  double noise_sd_;
  double bound_;
  std::unique_ptr<PosteriorFactory> general_;
};

}  // namespace

std::unique_ptr<PosteriorFactory> normal_posteriors(const Sample& sample, const Law& law,
                                                    const LocalModel& model, int threads) {
  return with_constant<1, kMaxCoefficients>(
      model.size, [&](auto size) -> std::unique_ptr<PosteriorFactory> {
        return std::make_unique<NormalFactory<size()>>(sample, law, model, threads);
      });
}

}  // namespace locbayes
