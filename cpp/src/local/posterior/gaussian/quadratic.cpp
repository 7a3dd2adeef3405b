// Gaussian noise: the posterior is normal, around the least-squares polynomial.
#include <cmath>

#include "local/posterior/gaussian/cut_normal.hpp"
#include "local/posterior/gaussian/normal_equations.hpp"
#include "local/posterior/gaussian/sliding_least_squares.hpp"
#include "local/posterior/posterior.hpp"
#include "support/dispatch.hpp"

namespace locbayes {
namespace {

template <int kSize>
class QuadraticPosterior : public Posterior {
 public:
  QuadraticPosterior(const Sample& sample, const MomentTree<kSize>& tree, double noise_sd,
                     double bound)
      : sample_(sample), tree_(tree), noise_sd_(noise_sd), normal_(kSize, bound) {}

  // With c_p the functional that reads θ_p: θ = mean + factor z, where z is standard normal,
  // mean_p = c_pᵀ A⁻¹ b and factor_p = √m σ D^(-1/2) L⁻¹ c_p.
  Summary fit(const Neighbourhood& window) override {
    constexpr double kLostInRounding = 1e-14;
    const Anchor anchor = Anchor::of_rows(sample_, window.first, window.last);
    const NormalEquations<kSize> equations(tree_.sum(window.first, window.last, anchor),
                                           kLostInRounding);
    Coefficients mean{};
    CoefficientMatrix factor = readers(kSize, anchor.frame, window.frame());
    for (int p = 0; p < kSize; ++p) {
      equations.forward(factor[p].data(), factor[p].data());
      mean[p] = equations.product(factor[p].data(), equations.projection);
    }
    for (int j = 0; j < kSize; ++j) {
      const double sd = noise_sd_ * std::sqrt(equations.inverse_pivot[j]);
      for (int p = 0; p < kSize; ++p) factor[p][j] *= sd;
    }
    mean[0] += anchor.level;
    return normal_.fit(mean, factor);
  }

  double quantile(double probability) override { return normal_.quantile(0, probability); }
  double coefficient(int p) override { return normal_.quantile(p, 0.5); }

 private:
  const Sample& sample_;
  const MomentTree<kSize>& tree_;
  double noise_sd_;
  CutNormal normal_;
};

template <int kSize>
class QuadraticPosteriors : public Posteriors {
 public:
  QuadraticPosteriors(const Sample& sample, double noise_sd, double bound, int threads)
      : sample_(sample), tree_(sample, threads), noise_sd_(noise_sd), bound_(bound) {}

  std::unique_ptr<Posterior> single() const override {
    return std::make_unique<QuadraticPosterior<kSize>>(sample_, tree_, noise_sd_, bound_);
  }

  std::unique_ptr<BulkPosterior> bulk() const override {
    // A running sum that has passed an enormous value has lost the noise's digits.
    const bool wild = sample_.highest_y - sample_.lowest_y > 1e7 * noise_sd_;
    if (wild || bound_ < kInfinity) return nullptr;
    return std::make_unique<SlidingLeastSquares<kSize>>(sample_, tree_, noise_sd_, single());
  }

 private:
  const Sample& sample_;
  MomentTree<kSize> tree_;
  double noise_sd_;
  double bound_;
};

}  // namespace

std::unique_ptr<Posteriors> quadratic_posteriors(const Sample& sample, const Law& law,
                                                 const LocalModel& model, int threads) {
  const double tempered_sd = law.scale() * std::sqrt(model.m);
  return with_constant<1, kMaxCoefficients>(model.size,
                                            [&](auto size) -> std::unique_ptr<Posteriors> {
                                              return std::make_unique<QuadraticPosteriors<size()>>(
                                                  sample, tempered_sd, model.bound, threads);
                                            });
}

}  // namespace locbayes
