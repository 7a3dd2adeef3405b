#include "methods/local_curve.hpp"

#include <algorithm>
#include <cmath>

#include "support/parallel.hpp"
#include "support/require.hpp"

namespace locbayes {
namespace {

class LocalCurve : public Curve {
 public:
  LocalCurve(const Method& method, const LadderPlan& plan, const Sample& sample, const Law& law,
             int threads)
      : method_(method),
        plan_(plan),
        sample_(sample),
        posteriors_(make_posteriors(sample, law, plan.model, threads)) {}

  Method method() const override { return method_; }

  void estimate(Values x, const Estimates& out, int threads) const override {
    for_each_tile(x, threads, [&](Ladder& ladder, std::size_t first, std::size_t count) {
      ladder.choose(x.subspan(first, count),
                    {out.value.subspan(first, count), out.sd.subspan(first, count),
                     out.bandwidth.subspan(first, count), out.violated.subspan(first, count)});
    });
  }

  // f⁽ᵖ⁾ = p! θ_p / h^p
  void derivative(Values x, int order, Span<double> out, int threads) const override {
    require(order < plan_.model.size, "derivative=", order, " needs a polynomial of that degree, ",
            "but this fit has degree ", plan_.model.size - 1, ": fit again with a higher one");
    for_each_posterior(x, threads, [&](std::size_t i, Posterior& posterior, double, double width) {
      out[i] = posterior.coefficient(order);
      for (int p = 1; p <= order; ++p) out[i] *= p / width;
    });
  }

  void interval(Values x, double level, Span<double> low, Span<double> high,
                int threads) const override {
    for_each_posterior(x, threads, [&](std::size_t i, Posterior& posterior, double value, double) {
      low[i] = std::min(value, posterior.quantile((1 - level) / 2));
      high[i] = std::max(value, posterior.quantile(std::min((1 + level) / 2, 1 - 0x1p-53)));
    });
  }

  std::vector<double> coefficients(Values x, int threads) const override {
    const int size = plan_.model.size;
    std::vector<double> theta(x.size() * size);
    for_each_posterior(x, threads, [&](std::size_t i, Posterior& posterior, double value, double) {
      theta[i * size] = value;
      for (int p = 1; p < size; ++p) theta[i * size + p] = posterior.coefficient(p);
    });
    return theta;
  }

 private:
  // A task starts its ladder afresh, which costs a pass over each window, so there are few tasks.
  template <class Visit>
  void for_each_tile(Values x, int threads, const Visit& visit) const {
    constexpr std::size_t kMostTasks = 16;
    constexpr std::size_t kTile = Ladder::kTile;
    const std::size_t length = kTile * std::max<std::size_t>(2, x.size() / kTile / kMostTasks + 1);
    parallel_for((x.size() + length - 1) / length, threads, [&](std::size_t task) {
      Ladder ladder(sample_, *posteriors_, plan_);
      const std::size_t end = std::min(x.size(), (task + 1) * length);
      for (std::size_t first = task * length; first < end; first += kTile) {
        visit(ladder, first, std::min(kTile, end - first));
      }
    });
  }

  // Calls visit(i, posterior, estimate, width) with the posterior of the window chosen at x[i].
  template <class Visit>
  void for_each_posterior(Values x, int threads, const Visit& visit) const {
    for_each_tile(x, threads, [&](Ladder& ladder, std::size_t first, std::size_t count) {
      Buffer<double> value(count), sd(count), width(count);
      Buffer<std::uint8_t> violated(count);
      ladder.choose(x.subspan(first, count), {value, sd, width, violated});
      for (std::size_t i = 0; i < count; ++i) {
        Posterior& posterior = ladder.posterior(width[i]);
        posterior.fit(find_neighbourhood(sample_, x[first + i], width[i]));
        visit(first + i, posterior, value[i], width[i]);
      }
    });
  }

  Method method_;
  LadderPlan plan_;
  const Sample& sample_;
  std::unique_ptr<Posteriors> posteriors_;
};

}  // namespace

LocalModel local_model(int degree, double m, std::optional<double> bound, const Sample& sample) {
  require(degree >= 0 && degree <= kMaxDegree, "degree must be between 0 and ", kMaxDegree,
          ", got ", degree);
  require(m >= 1 && m <= 1e12, "m must be at least 1 (and at most 1e12), got ", m);
  require(!bound || *bound > 0, "bound must be positive, got ", bound.value_or(0),
          ": leave it out for no bound");
  const Index distinct = sample.distinct(0, sample.size());
  require(distinct > degree, "too few points for degree ", degree, ": it needs ", degree + 1,
          " distinct x with an observed y, and there are ", distinct, "; lower the degree");
  // A bound this far beyond the data cannot matter, and would overflow.
  const double scaled = bound.value_or(kInfinity) / sample.y_unit;
  return {degree + 1, m, scaled > 1e100 ? kInfinity : scaled};
}

std::unique_ptr<Curve> local_curve(const Method& method, const LadderPlan& plan,
                                   const Sample& sample, const Law& law, int threads) {
  return std::make_unique<LocalCurve>(method, plan, sample, law, threads);
}

}  // namespace locbayes
