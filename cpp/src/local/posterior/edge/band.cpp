// Additive uniform noise: the posterior is flat on a polytope. A chord shifts f by a constant.
#include <algorithm>
#include <cmath>

#include "local/posterior/edge/constant.hpp"
#include "local/posterior/edge/polygon.hpp"
#include "local/posterior/edge/quadrature_posterior.hpp"

namespace locbayes {
namespace {

// `high` comes in negated. Returns whether a constraint cut off a chord that had any length.
LOCBAYES_VECTORISED bool chord_lengths(int count, const double* excess, double* low, double* high,
                                       double* length) {
  double cut = 0;
#pragma omp simd reduction(max : cut)
  for (int k = 0; k < count; ++k) {
    // Too few rows may leave a side open. The margin then grows, and closes it.
    low[k] = simd::max(low[k], -1e100);
    high[k] = simd::min(-high[k], 1e100);
    const double span = simd::max(high[k] - low[k], 0.0);
    length[k] = excess[k] <= 0 ? span : 0.0;
    cut = simd::max(cut, span - length[k]);
  }
  return cut > 0;
}

LOCBAYES_VECTORISED double furthest_end(int count, const double* mass, double negligible,
                                        const double* shift, const double* low,
                                        const double* high) {
  double furthest = 0;
#pragma omp simd reduction(max : furthest)
  for (int k = 0; k < count; ++k) {
    const double distance = simd::max(shift[k] + high[k], -(shift[k] + low[k]));
    furthest = simd::max(furthest, mass[k] > negligible ? distance : 0.0);
  }
  return furthest;
}

class BandPosterior : public QuadraturePosterior {
 public:
  BandPosterior(const Scanner& scanner, const LocalModel& model)
      : QuadraturePosterior(model, scanner.rule().offset),
        sample_(scanner.sample()),
        rule_(scanner.rule()),
        polytope_(scanner) {}

  bool is_empty(const Neighbourhood& window) override {
    if (!model_.bounded()) {
      if (polytope_.still_fits(window)) return false;
      if (polytope_.found().slack < -rounding(window) && polytope_.keeps_support(window))
        return true;
    }
    polytope_.set_window(window, model_.bound);
    polytope_.find_centre(-rounding(window));
    return polytope_.found().slack < -rounding(window);
  }

  bool surely_agrees(const Neighbourhood& /*window*/, double /*wider*/, double sds) override {
    return spans_convex_body(model_.size, sds);
  }

 private:
  double rounding(const Neighbourhood& window) const {
    return 1e-12 * rule_.scale + 4e-16 * std::abs(sample_.y[window.first]);
  }

  QuadratureStart begin(const Neighbourhood& window) override {
    polytope_.set_window(window, model_.bound);
    polytope_.find_centre();
    const ReferencePolynomial& centre = polytope_.found();
    QuadratureStart start = fallback(polytope_, rule_.scale / window.count(), rounding(window));
    if (centre.slack <= rounding(window)) return start;
    nodes_.start(model_.size, centre.polynomial, legendre_axes(model_.size, centre.slack / 2));
    start.polytope = &polytope_;
    start.margin = (4 * model_.size - 3) * centre.slack;
    return start;
  }

  // The chord through t is t + r, for max (low - f_t) ≤ r ≤ min (high - f_t).
  void take_rows(const Buffer<RowLimits>& rows, double margin) override {
    const ReferencePolynomial& centre = polytope_.found();
    for (HalfSpaces* constraints : {&floors_, &ceilings_, &box_}) constraints->clear();
    for (const RowLimits& row : rows) {
      const double u = centre.frame(row.x);
      const double f = evaluate(centre.polynomial, model_.size, u);
      if (f - row.low <= centre.slack + margin) floors_.add(u, 1, row.low);
      if (row.high - f <= centre.slack + margin) ceilings_.add(u, -1, -row.high);
    }
    for (int p = 0; p < model_.size && model_.bounded(); ++p) {
      const double offset = p == 0 ? rule_.offset : 0;
      (p == 0 ? floors_ : box_).add(polytope_.readers()[p], 1, -model_.bound - offset);
      (p == 0 ? ceilings_ : box_).add(polytope_.readers()[p], -1, -model_.bound + offset);
    }
  }

  void weigh(double* density) override {
    nodes_.greatest_excess(floors_, low_);
    nodes_.greatest_excess(ceilings_, high_);
    nodes_.greatest_excess(box_, scratch_);
    cut_by_box_ =
        chord_lengths(nodes_.count(), scratch_.data(), low_.data(), high_.data(), density);
  }

  double furthest_move(const Coefficients& basis, double reference, const double* density,
                       double negligible) override {
    nodes_.evaluate(basis, -reference, scratch_);
    return furthest_end(nodes_.count(), density, negligible, scratch_.data(), low_.data(),
                        high_.data());
  }

  Spread take_marginal(const Coefficients& functional) override {
    const bool along_chords = functional[0] != 0;
    nodes_.evaluate(functional, 0, scratch_);
    marginal_.assign(nodes_.mass(), scratch_, along_chords ? low_.data() : nullptr, high_.data());
    Spread spread = marginal_.spread();
    // A constraint makes the density of the nodes jump.
    if (cut_by_box_) spread.smoothness = 0;
    return spread;
  }

  double marginal_quantile(double probability) const override {
    return marginal_.quantile(probability);
  }

  const Sample& sample_;
  LimitRule rule_;
  Polytope polytope_;
  HalfSpaces floors_, ceilings_, box_;
  Buffer<double> low_, high_, scratch_;
  bool cut_by_box_ = false;
  UniformMixture marginal_;
};

class BandFactory : public PosteriorFactory {
 public:
  BandFactory(const Sample& sample, double half_width, const LocalModel& model)
      : sample_(sample),
        model_(model),
        rule_{std::clamp(0.0, sample.lowest_y, sample.highest_y), half_width, half_width,
              half_width},
        scanner_(sample, rule_, model.size) {}

  std::unique_ptr<Posterior> single() const override {
    const auto make = [&] { return std::make_unique<BandPosterior>(scanner_, model_); };
    if (model_.bounded()) return make();
    if (model_.size == 1) return band_constant(sample_, rule_, make());
    if (model_.size == 2) return polygon_posterior(sample_, rule_, make());
    return interpolated(sample_, rule_, model_.size, make(), make());
  }

 private:
  const Sample& sample_;
  LocalModel model_;
  LimitRule rule_;
  Scanner scanner_;
};

}  // namespace

std::unique_ptr<PosteriorFactory> band_posteriors(const Sample& sample, const Law& law,
                                                  const LocalModel& model) {
  return std::make_unique<BandFactory>(sample, law.scale(), model);
}

}  // namespace locbayes
