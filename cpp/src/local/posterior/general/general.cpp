// The posterior under any law, in any number of dimensions.
#include <algorithm>
#include <cmath>
#include <utility>

#include "local/posterior/general/descent.hpp"
#include "local/posterior/general/marginals.hpp"
#include "local/posterior/general/score_test.hpp"
#include "support/parallel.hpp"

namespace locbayes {
namespace {

class GeneralPosterior : public Posterior {
 public:
  explicit GeneralPosterior(const Problem& problem)
      : problem_(problem),
        terms_(problem),
        descent_(terms_, search_),
        marginals_(terms_, search_, descent_.window()) {}

  WindowEstimate fit(const Neighbourhood& window) override {
    solve(window);
    return marginals_.summary();
  }
  double quantile(double probability) override { return marginals_.quantile(0, probability); }
  double coefficient(int p) override { return marginals_.quantile(p, 0.5); }
  Index count(const Neighbourhood& /*window*/) const override { return terms_.statistics.count; }

  Determinacy support(const Neighbourhood& window) override {
    aim(window);
    const std::vector<Index>* rows = descent_.few_rows();
    if (rows == nullptr) return Determinacy::kEnough;
    const auto count = static_cast<Index>(rows->size());
    if (count < problem_.size()) return Determinacy::kTooFew;
    if (problem_.size() > 1) {
      constexpr double kDetermined = 1e-11;
      descent_.frame(*rows, frames_);
      if (descent_.least_pivot(*rows, frames_) < kDetermined) return Determinacy::kTooFew;
    }
    if (problem_.needs_bound(count)) return Determinacy::kNeedsBound;
    const Cells& cells = problem_.cells;
    const double* first = cells.point(rows->front());
    const auto is_tied = [&](Index place) {
      return std::equal(first, first + cells.dimensions(), cells.point(place));
    };
    return std::all_of(rows->begin(), rows->end(), is_tied) ? Determinacy::kOnePoint
                                                            : Determinacy::kEnough;
  }

  bool fits_are_dear() const override { return true; }

  bool is_empty(const Neighbourhood& window) override {
    const RowLikelihoods& likelihood = problem_.likelihood;
    const int sides = (likelihood.has_floors() ? 1 : 0) + (likelihood.has_ceilings() ? 1 : 0);
    if (likelihood.form() == Likelihood::kFamily || sides < (problem_.model.bounded() ? 1 : 2)) {
      return false;
    }
    aim(window);
    do {
      const TreeDescent::Stage& stage = descent_.stage();
      if (!stage.guided || problem_.model.bounded()) continue;
      if (stage.narrow.violation > 0 || stage.wide.solid) return stage.narrow.violation > 0;
    } while (descent_.advance());
    solve(window);
    return marginals_.laplace().violation > 0;
  }

  // Each cell on the way down hems in the estimates of its windows more closely.
  bool lies_outside(const Neighbourhood& window, const Range& range) override {
    if (problem_.likelihood.form() == Likelihood::kQuadratic) return false;
    aim(window);
    do {
      if (!descent_.is_experienced()) continue;
      const RoughEstimate seen = stage_estimate(1);
      const double middle = seen.summary.median;
      if (problem_.allowed(0, middle + seen.error) < range.low ||
          problem_.allowed(0, middle - seen.error) > range.high) {
        return true;
      }
    } while (descent_.advance());
    return false;
  }

  std::optional<RoughEstimate> last_rough_estimate() override {
    const TreeDescent::Stage& stage = descent_.stage();
    if (!stage.narrow.solid || !stage.wide.solid) return std::nullopt;
    return stage_estimate(1);
  }

  std::optional<RoughEstimate> rough_fit(const Neighbourhood& window) override {
    solve(window);
    return marginals_.rough_fit();
  }

  // Tries the stages on the way down, and then a score test.
  bool surely_agrees(const Neighbourhood& window, double wider, double sds) override {
    const RowLikelihoods& likelihood = problem_.likelihood;
    if (likelihood.form() == Likelihood::kQuadratic) return false;
    if (likelihood.form() == Likelihood::kBand && spans_convex_body(problem_.size(), sds))
      return true;
    const auto agrees = [&](const RoughEstimate& seen) {
      return std::abs(wider - problem_.allowed(0, seen.summary.median)) + seen.error <=
             sds * seen.least_sd * seen.summary.sd;
    };
    aim(window);
    descent_.descend(true);
    do {
      if (descent_.stage().guided && agrees(stage_estimate(0.5))) return true;
    } while (descent_.advance());
    if (descent_.stage().summarised() || !ScoreTest::serves(problem_)) return false;
    solved_ = {};
    descent_.summarise();
    problem_.monomials.reader(0, terms_.statistics.frames, descent_.window(), reader_);
    return score_test_.passes(terms_, reader_, wider, sds);
  }

 private:
  void aim(const Neighbourhood& window) {
    descent_.aim(window.point != nullptr ? window.point : &window.centre, window.width);
  }

  // What the stage in hand says of its window, whose Laplace approximation is taken to use this
  // share of the shift. The window has more rows than the narrow Laplace approximation, and fewer
  // than the wide one.
  RoughEstimate stage_estimate(double share) {
    const TreeDescent::Stage& stage = descent_.stage();
    problem_.monomials.reader(0, stage.core.frames, descent_.window(), reader_);
    const RoughEstimate narrow =
        rough_estimate_of(stage.narrow, reader_, problem_, stage.core.count);
    const RoughEstimate wide = rough_estimate_of(stage.wide, reader_, problem_, stage.core.count);
    const double sd = std::max(narrow.summary.sd, wide.summary.sd);
    const double least =
        std::min(narrow.least_sd * narrow.summary.sd, wide.least_sd * wide.summary.sd);
    return {{narrow.summary.median + (wide.summary.median - narrow.summary.median) / 2, sd},
            share * stage.shift.at(sd) + std::max(narrow.error, wide.error),
            false,
            sd > 0 ? least / sd : 0,
            std::max(narrow.most_sd, wide.most_sd)};
  }

  // The terms serve the descent too, so a window stays solved only until it next builds a stage.
  void solve(const Neighbourhood& window) {
    aim(window);
    descent_.descend();
    if (window.centre == solved_.centre && window.point == solved_.point &&
        window.width == solved_.width && descent_.builds() == builds_) {
      return;
    }
    checkpoint();
    const auto find_laplace = [&] {
      marginals_.find_laplace(descent_.stage().guided ? &descent_.stage().wide : nullptr);
    };
    const auto try_stage = [&] {
      descent_.summarise();
      find_laplace();
      return descent_.holds(marginals_.laplace(), marginals_.is_normal());
    };
    // A stage below may start afresh for all its windows, and one above has left out less.
    bool holds = try_stage();
    while (!holds && descent_.press_on()) holds = try_stage();
    while (!holds && descent_.retreat()) holds = try_stage();
    if (!holds) {
      descent_.take_every_row();
      find_laplace();
    }
    solved_ = window;
    builds_ = descent_.builds();
  }

  const Problem& problem_;
  PosteriorTerms terms_;
  ModeSearch search_;
  TreeDescent descent_;
  Marginals marginals_;
  ScoreTest score_test_;
  Frames frames_;
  Vector reader_;
  Neighbourhood solved_;
  std::size_t builds_ = 0;
};

class GeneralFactory : public PosteriorFactory {
 public:
  explicit GeneralFactory(Problem problem) : problem_(std::move(problem)) {}

  std::unique_ptr<Posterior> single() const override {
    return std::make_unique<GeneralPosterior>(problem_);
  }
  bool needs_bound(const Neighbourhood& window) const override {
    return problem_.needs_bound(window.count());
  }
  Index locate(const double* point) const override { return problem_.cells.locate(point); }

 private:
  Problem problem_;
};

}  // namespace

std::unique_ptr<PosteriorFactory> general_posteriors(const Sample& sample, const Law& law,
                                                     const LocalModel& model,
                                                     const std::vector<double>& sides) {
  const bool normal = law.likelihood() == Likelihood::kQuadratic;
  // Under the other laws each cell costs two fits, so cells are larger.
  const Index leaf = normal ? 8 : 16;
  Cells cells(sample, sides, leaf);
  RowLikelihoods likelihood(sample, cells.rows(), law, model.m);
  const bool summarises = sample.size() > static_cast<Index>(TreeDescent::kSmallCore);
  SeriesBasis basis(sample.dimensions, model.degree, summarises && likelihood.curved());
  Levels levels = summarises ? Levels(cells) : Levels();
  return std::make_unique<GeneralFactory>(
      Problem{model, std::move(cells), MonomialBasis(sample.dimensions, model.degree),
              std::move(basis), std::move(likelihood), std::move(levels)});
}

}  // namespace locbayes
