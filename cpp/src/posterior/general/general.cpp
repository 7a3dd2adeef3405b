// The posterior under any law, in any number of dimensions.
#include <algorithm>
#include <cmath>
#include <utility>

#include "posterior/band_quantile.hpp"
#include "posterior/general/descent.hpp"
#include "posterior/general/integral.hpp"
#include "posterior/general/lone_constant.hpp"
#include "posterior/scouted.hpp"
#include "support/normal.hpp"
#include "support/parallel.hpp"

namespace locbayes {
namespace {

// Where the noise grows with f, a reading's likelihood falls only as f^-k. Then a window of N
// points has a variance if all D coefficients cannot grow together, kN > m (D + 2), and if they
// cannot while f stays put at D - 1 points, k (N - D + 1) > 3m.
bool lacks_variance(const Problem& problem, Index count) {
  const Sites& sites = problem.sites;
  const Variance variance = sites.law().variance();
  const bool scales = sites.form() == Likelihood::kFamily && variance.linear == 0;
  if (!scales && sites.form() != Likelihood::kCeiling) return false;
  const double power = (scales ? 1 / variance.square : 1) / problem.model.m;
  return power * count <= problem.size() + 2 || power * (count - problem.size() + 1) <= 3;
}

class GeneralPosterior : public Posterior {
 public:
  explicit GeneralPosterior(const Problem& problem, double budget = Terms::kFitBudget)
      : problem_(problem), terms_(problem, budget), descent_(terms_, search_), integral_(problem) {}

  Summary fit(const Neighbourhood& window) override {
    solve(window);
    if (route_ == Route::kUnsurveyed) survey();
    refine(false);
    const double median = marginal_value(0, 0.5);
    return {median, sd_, bell_.violation > 0};
  }

  double quantile(double probability) override {
    refine(true);
    return marginal_value(0, probability);
  }

  double coefficient(int p) override {
    refine(true);
    return marginal_value(p, 0.5);
  }

  Index count(const Neighbourhood& /*window*/) const override { return terms_.digest.count; }

  Support support(const Neighbourhood& window) override {
    aim(window);
    const std::vector<Index>* rows = descent_.few_rows();
    if (rows == nullptr) return Support::kEnough;
    const auto count = static_cast<Index>(rows->size());
    if (count < problem_.size()) return Support::kTooFew;
    if (problem_.size() > 1) {
      descent_.frame(*rows, frames_);
      if (descent_.firmness(*rows, frames_) < 1e-11) return Support::kTooFew;
    }
    if (lacks_variance(problem_, count)) return Support::kNeedsBound;
    const Cells& cells = problem_.cells;
    const double* first = cells.point(rows->front());
    const auto is_tied = [&](Index place) {
      return std::equal(first, first + cells.dimensions(), cells.point(place));
    };
    return std::all_of(rows->begin(), rows->end(), is_tied) ? Support::kOneSite : Support::kEnough;
  }

  bool fits_are_dear() const override { return true; }

  bool is_empty(const Neighbourhood& window) override {
    const Sites& sites = problem_.sites;
    const int sides = (sites.has_floors() ? 1 : 0) + (sites.has_ceilings() ? 1 : 0);
    if (sites.form() == Likelihood::kFamily || sides < (problem_.model.bounded() ? 1 : 2)) {
      return false;
    }
    aim(window);
    do {
      const Descent::Stage& stage = descent_.stage();
      if (!stage.guided || problem_.model.bounded()) continue;
      if (stage.narrow.violation > 0 || stage.wide.solid) return stage.narrow.violation > 0;
    } while (descent_.advance());
    solve(window);
    return bell_.violation > 0;
  }

  // Each cell on the way down hems in the estimates of its windows more closely.
  bool lies_outside(const Neighbourhood& window, const Range& range) override {
    if (problem_.sites.form() == Likelihood::kQuadratic) return false;
    aim(window);
    do {
      const Range estimates = descent_.bracket();
      if (estimates.high == kInfinity) continue;
      if (allowed(0, estimates.high) < range.low || allowed(0, estimates.low) > range.high)
        return true;
    } while (descent_.advance());
    return false;
  }

  // The core has fewer rows than the window, so its bell is the wider.
  std::optional<Sketch> glimpse() override {
    const Descent::Stage& stage = descent_.stage();
    if (!stage.narrow.solid || !stage.wide.solid) return std::nullopt;
    const Range estimates = descent_.bracket();
    const double low = allowed(0, estimates.low), high = allowed(0, estimates.high);
    problem_.monomials.reader(0, stage.core.frames, descent_.window(), reader_);
    const Summary summary{(low + high) / 2, std::sqrt(stage.narrow.root.variance(reader_))};
    return Sketch{summary, (high - low) / 2, false, 0, stage.narrow.free ? 1.3 : 3};
  }

  std::optional<Sketch> sketch(const Neighbourhood& window) override {
    solve(window);
    if (route_ != Route::kUnsurveyed) return std::nullopt;
    // The bell of a smooth posterior is too narrow, if anything.
    if (bell_.free && shape_.roughness < 1) {
      const Summary summary{normal_value(0, 0.5), sd_};
      const double doubt = shape_.roughness + std::abs(shape_.skew) / 4;
      return Sketch{summary, (0.1 + doubt) * sd_, false, 0.9, 1.2 + 4 * doubt};
    }
    if (!survey()) return std::nullopt;
    const double median = marginal_value(0, 0.5);
    // The tails of counts are light, so their cloud is as good as its number of nodes.
    const double doubt = 1 / std::sqrt(integral_.effective());
    const Sites& sites = problem_.sites;
    if (sites.form() == Likelihood::kFamily && sites.law().variance().linear > 0 && doubt < 0.12) {
      return Sketch{{median, sd_}, 4 * doubt * sd_, false, 1 - 2.5 * doubt, 1 + 3.5 * doubt};
    }
    return Sketch{{median, sd_}, 0.6 * sd_, false, 0.65, sites.curved() ? 2.0 : 1.5};
  }

  bool surely_agrees(const Neighbourhood& /*window*/, double /*wider*/, double sds) override {
    return problem_.sites.form() == Likelihood::kBand && spans_convex_body(problem_.size(), sds);
  }

 private:
  enum class Route { kStandIn, kConstant, kBell, kUnsurveyed, kCloud };

  void aim(const Neighbourhood& window) {
    descent_.aim(window.point != nullptr ? window.point : &window.centre, window.width);
  }

  // The terms serve the descent too, so a window stays solved only until it next builds a stage.
  void solve(const Neighbourhood& window) {
    aim(window);
    while (descent_.advance()) {
    }
    if (window.centre == solved_.centre && window.point == solved_.point &&
        window.width == solved_.width && descent_.builds() == builds_) {
      return;
    }
    checkpoint();
    descent_.digest();
    const Descent::Stage& stage = descent_.stage();
    find_bell(stage.guided ? &stage.wide : nullptr);
    if (!descent_.holds(bell_)) {
      descent_.digest_in_full();
      find_bell(&stage.wide);
    }
    solved_ = window;
    builds_ = descent_.builds();

    const Sites& sites = problem_.sites;
    if (!bell_.solid) {
      route_ = Route::kStandIn;
    } else if (problem_.size() == 1 && !sites.peaked()) {
      route_ = Route::kConstant;
      constant_.fit(terms_);
    } else {
      read(0);
      route_ = bell_.free && is_near_normal(shape_) ? Route::kBell : Route::kUnsurveyed;
    }
  }

  void find_bell(const Outline* start) {
    const Digest& digest = terms_.digest;
    bound_ = problem_.model.bound;
    if (!problem_.model.bounded() && lacks_variance(problem_, digest.count)) {
      bound_ = 0;
      for (const Index place : digest.curved)
        bound_ = std::max(bound_, 10 * problem_.sites.y(place));
    }
    terms_.lay_out(descent_.window(), bound_);
    search_.find(terms_, start, bell_);
  }

  // Within these limits, a median that is corrected for skew is off by less than 0.03 sd.
  static bool is_near_normal(const Shape& shape) {
    return shape.roughness < 0.25 && std::abs(shape.skew) < 0.6 && std::abs(shape.kurtosis) < 0.5;
  }

  // A posterior that spans orders of magnitude can lead a cloud astray. The bell then has to do.
  bool survey() {
    const bool settled = integral_.survey(terms_, bell_, descent_.window(), bound_);
    route_ = settled ? Route::kCloud : Route::kBell;
    return settled;
  }

  void refine(bool for_tails) {
    if (route_ == Route::kCloud && !integral_.refine(for_tails)) route_ = Route::kBell;
  }

  void read(int p) {
    problem_.monomials.reader(p, terms_.digest.frames, descent_.window(), reader_);
    shape_ = bell_.free ? search_.shape(terms_, bell_, reader_) : Shape{};
  }

  double allowed(int p, double value) const {
    const Range range = p == 0 ? problem_.sites.law().range() : Range{};
    const double bound = problem_.model.bound;
    return std::clamp(std::clamp(value, range.low, range.high), -bound, bound);
  }

  // Cornish and Fisher's expansion, to first order.
  double normal_value(int p, double probability) {
    read(p);
    const double z = normal_quantile_(probability);
    const double skew = std::clamp(shape_.skew, -3 / (std::abs(z) + 2), 3 / (std::abs(z) + 2));
    sd_ = std::sqrt(bell_.root.variance(reader_));
    const double offset = p == 0 ? problem_.sites.offset() : 0;
    return allowed(p, offset + (dot(reader_, bell_.mean) + sd_ * (z + skew * (z * z - 1) / 6)));
  }

  // Leaves the marginal's sd in `sd_`.
  double marginal_value(int p, double probability) {
    if (route_ == Route::kBell) return normal_value(p, probability);
    problem_.monomials.reader(p, terms_.digest.frames, descent_.window(), reader_);
    double value = 0;
    if (route_ == Route::kStandIn) {
      sd_ = std::min(problem_.sites.size(), bound_) / terms_.digest.count + bell_.violation;
      value = dot(reader_, bell_.mean) + sd_ * normal::quantile(probability);
    } else if (route_ == Route::kConstant) {
      sd_ = constant_.sd();
      value = constant_.quantile(probability);
    } else {
      const UniformMixture& marginal = integral_.marginal(reader_);
      sd_ = marginal.spread().sd;
      value = marginal.quantile(probability);
    }
    return allowed(p, value + (p == 0 ? problem_.sites.offset() : 0));
  }

  const Problem& problem_;
  Terms terms_;
  ModeSearch search_;
  Descent descent_;
  Integral integral_;
  LoneConstant constant_;
  Frames frames_;

  // Of the window in hand.
  Neighbourhood solved_;
  std::size_t builds_ = 0;
  double bound_ = kInfinity;
  Outline bell_;
  Route route_ = Route::kStandIn;
  // Of the coefficient in hand.
  Vector reader_;
  Shape shape_;
  double sd_ = 0;
  BandQuantile normal_quantile_;
};

class GeneralPosteriors : public Posteriors {
 public:
  explicit GeneralPosteriors(Problem problem) : problem_(std::move(problem)) {}

  std::unique_ptr<Posterior> single() const override {
    constexpr double kScoutBudget = 0.5;
    auto fine = std::make_unique<GeneralPosterior>(problem_);
    if (problem_.sites.form() != Likelihood::kFamily) return fine;
    return scouted(std::move(fine), std::make_unique<GeneralPosterior>(problem_, kScoutBudget),
                   kScoutBudget);
  }
  bool needs_bound(const Neighbourhood& window) const override {
    return lacks_variance(problem_, window.count());
  }
  Index locate(const double* point) const override { return problem_.cells.locate(point); }

 private:
  Problem problem_;
};

}  // namespace

std::unique_ptr<Posteriors> general_posteriors(const Sample& sample, const Law& law,
                                               const LocalModel& model,
                                               const std::vector<double>& sides) {
  const bool normal = law.likelihood() == Likelihood::kQuadratic;
  // Under the other laws each cell costs two fits, so cells are larger.
  const Index leaf = normal ? 8 : 16;
  Cells cells(sample, sides, leaf);
  Sites sites(sample, cells.rows(), law, model.m);
  // A cumulative sum that has passed an enormous value has lost the noise's digits.
  const auto is_slight = [](double weight) { return weight < 1e-6; };
  const bool wild = sample.highest_y - sample.lowest_y > 1e9 * law.size() ||
                    std::any_of(sample.weight.begin(), sample.weight.end(), is_slight);
  Levels levels = normal && !wild ? Levels(cells) : Levels();
  return std::make_unique<GeneralPosteriors>(Problem{model, std::move(cells),
                                                     Monomials(sample.dimensions, model.degree),
                                                     std::move(sites), std::move(levels)});
}

}  // namespace locbayes
