#include "local/local_curve.hpp"

#include <algorithm>
#include <cmath>

#include "local/curve_selector.hpp"
#include "local/posterior/general/monomials.hpp"
#include "support/normal.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"

namespace locbayes {
namespace {

// Each window costs the cube of this.
constexpr int kMostNormalCoefficients = 128;

class LocalCurve : public LocalFit {
 public:
  LocalCurve(const Method& method, const BandwidthPlan& plan, const Sample& sample, const Law& law,
             int threads)
      : LocalFit(method, plan, sample, make_posteriors(sample, law, plan.model, threads)) {}

  void estimate(Values x, const Estimates& out, int threads) const override {
    for_each_batch(x, threads, [&](CurveSelector& selector, std::size_t first, std::size_t count) {
      selector.choose(x.subspan(first, count),
                      {out.value.subspan(first, count), out.sd.subspan(first, count),
                       out.bandwidth.subspan(first, count), out.violated.subspan(first, count)});
    });
  }

 private:
  // A task starts its selector afresh, which costs a pass over each window, so there are few tasks.
  template <class VisitBatch>
  void for_each_batch(Values x, int threads, const VisitBatch& visit) const {
    constexpr std::size_t kMostTasks = 16, kShortestTask = 1024, kBatch = CurveSelector::kBatch;
    const std::size_t length = std::max(kShortestTask, x.size() / kMostTasks + 1);
    parallel_for((x.size() + length - 1) / length, threads, [&](std::size_t task) {
      CurveSelector selector(sample_, *posteriors_, plan_);
      const std::size_t end = std::min(x.size(), (task + 1) * length);
      for (std::size_t first = task * length; first < end; first += kBatch) {
        checkpoint();
        visit(selector, first, std::min(kBatch, end - first));
      }
    });
  }

  void for_each_choice(Values x, int threads, const Visit& visit) const override {
    const bool known = remembers(x);
    for_each_batch(x, threads, [&](CurveSelector& selector, std::size_t first, std::size_t count) {
      Buffer<double> value(count), sd(count), width(count);
      Buffer<std::uint8_t> violated(count);
      if (!known) selector.choose(x.subspan(first, count), {value, sd, width, violated});
      for (std::size_t k = 0, i = first; k < count; ++k, ++i) {
        if (k % 16 == 0) checkpoint();
        const double h = known ? remembered_width(i) : width[k];
        visit(i, {known ? remembered_summary(i) : WindowEstimate{value[k], sd[k], violated[k] != 0},
                  find_neighbourhood(sample_, x[i], h), selector.posterior(h)});
      }
    });
  }
};

}  // namespace

void LocalFit::remember(const Queries& inputs, const Estimates& results) {
  inputs_ = &inputs;
  at_inputs_ = results;
}

bool LocalFit::remembers(Values x) const {
  return inputs_ != nullptr &&
         std::equal(x.begin(), x.end(), inputs_->x().begin(), inputs_->x().end());
}

WindowEstimate LocalFit::remembered_summary(std::size_t i) const {
  const std::size_t row = inputs_->caller_row(i);
  return {at_inputs_.value[row] / sample_.y_unit, at_inputs_.sd[row] / sample_.y_unit,
          at_inputs_.violated[row] != 0};
}

double LocalFit::remembered_width(std::size_t i) const {
  return at_inputs_.bandwidth[inputs_->caller_row(i) * plan_.sides.size()] / plan_.sides[0];
}

// f⁽ᵖ⁾ = p! θ_p / h^p. In several dimensions p is 1, and θ holds the gradient after the constant.
void LocalFit::derivative(Values x, int order, Span<double> out, int threads) const {
  require(order <= plan_.model.degree, "derivative=", order, " needs a polynomial of that degree, ",
          "but this fit has degree ", plan_.model.degree, ": fit again with a higher one");
  const std::vector<double>& sides = plan_.sides;
  for_each_choice(x, threads, [&](std::size_t i, const ChosenWindow& choice) {
    choice.posterior.fit(choice.window);
    for (int a = 0; a < static_cast<int>(sides.size()); ++a) {
      double& value = out[i * sides.size() + a] = choice.posterior.coefficient(order + a);
      for (int p = 1; p <= order; ++p) value *= p / (choice.window.width * sides[a]);
    }
  });
}

// Unless they are remembered, the medians and sd pass through `low` and `high`.
void LocalFit::normal_interval(Values x, double z, Span<double> low, Span<double> high,
                               int threads) const {
  const bool known = remembers(x);
  if (!known) {
    Buffer<double> bandwidth(x.size());
    Buffer<std::uint8_t> violated(low.size());
    estimate(x, {low, high, bandwidth, violated}, threads);
  }
  in_chunks(low.size(), threads, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i) {
      const WindowEstimate summary =
          known ? remembered_summary(i) : WindowEstimate{low[i], high[i]};
      low[i] = summary.median - z * summary.sd;
      high[i] = summary.median + z * summary.sd;
    }
  });
}

void LocalFit::interval(Values x, double level, Span<double> low, Span<double> high,
                        int threads) const {
  if (plan_.model.normal) {
    return normal_interval(x, std::abs(normal::quantile((1 - level) / 2)), low, high, threads);
  }
  for_each_choice(x, threads, [&](std::size_t i, const ChosenWindow& choice) {
    const double value = choice.summary.median;
    choice.posterior.fit(choice.window);
    low[i] = std::min(value, choice.posterior.quantile((1 - level) / 2));
    high[i] = std::max(value, choice.posterior.quantile(std::min((1 + level) / 2, 1 - 0x1p-53)));
  });
}

std::vector<double> LocalFit::coefficients(Values x, int threads) const {
  const int size = plan_.model.size;
  std::vector<double> theta(x.size() / plan_.sides.size() * size);
  for_each_choice(x, threads, [&](std::size_t i, const ChosenWindow& choice) {
    theta[i * size] = choice.summary.median;
    choice.posterior.fit(choice.window);
    for (int p = 1; p < size; ++p) theta[i * size + p] = choice.posterior.coefficient(p);
  });
  return theta;
}

LocalModel local_model(int degree, double m, std::optional<double> bound, const Sample& sample,
                       const Law& law) {
  require(degree >= 0 && degree <= kMaxDegree, "degree must be between 0 and ", kMaxDegree,
          ", got ", degree);
  require(m >= 1 && m <= 1e12, "m must be at least 1 (and at most 1e12), got ", m);
  require(!bound || *bound > 0, "bound must be positive, got ", bound.value_or(0),
          ": leave it out for no bound");
  // A bound this far beyond the data cannot matter, and would overflow.
  const double scaled = bound.value_or(kInfinity) / sample.y_unit;
  const bool normal = law.likelihood() == Likelihood::kQuadratic && scaled > 1e100;
  const double size = count_monomials(sample.dimensions, degree);
  require(size <= (normal ? kMostNormalCoefficients : kMostIntegrated), "degree ", degree, " in ",
          sample.dimensions, " dimensions has ", size, " coefficients, and the most is ",
          kMostNormalCoefficients, " under Gaussian noise with no bound, and otherwise ",
          kMostIntegrated, ": lower the degree, or use Tilings");
  const Index distinct = sample.distinct(0, sample.size());
  require(distinct >= size, "too few points for degree ", degree, ": it needs ", size,
          " distinct x with an observed y, and there are ", distinct, "; lower the degree");
  return {degree, static_cast<int>(size), m, scaled > 1e100 ? kInfinity : scaled, normal};
}

BandwidthPlan plan_window(const LocalModel& model, double h, std::vector<double> sides,
                          const char* name, const Sample& sample) {
  if (sides.empty()) sides.assign(sample.dimensions, h);
  require(static_cast<int>(sides.size()) == sample.dimensions, name, " holds ", sides.size(),
          " widths, and x has ", sample.dimensions, " dimensions: give one width, or one for each");
  for (const double side : sides) {
    require(side > 0 && side < kInfinity, name, " must be positive and finite, got ", side);
  }
  if (sample.dimensions == 1) return {model, sides[0], {1}};
  return {model, 1, std::move(sides)};
}

std::unique_ptr<FittedFunction> local_fit(const Method& method, const BandwidthPlan& plan,
                                          const Sample& sample, const Law& law, int threads) {
  if (sample.dimensions > 1) return local_surface(method, plan, sample, law);
  return std::make_unique<LocalCurve>(method, plan, sample, law, threads);
}

}  // namespace locbayes
