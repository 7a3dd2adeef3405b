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

  Summary fit(const Neighbourhood& window) override {
    solve(window);
    return marginals_.summary();
  }
  double quantile(double probability) override { return marginals_.quantile(0, probability); }
  double coefficient(int p) override { return marginals_.quantile(p, 0.5); }
  Index count(const Neighbourhood& /*window*/) const override { return terms_.digest.count; }

  Support support(const Neighbourhood& window) override {
    aim(window);
    const std::vector<Index>* rows = descent_.few_rows();
    if (rows == nullptr) return Support::kEnough;
    const auto count = static_cast<Index>(rows->size());
    if (count < problem_.size()) return Support::kTooFew;
    if (problem_.size() > 1) {
      constexpr double kDetermined = 1e-11;
      descent_.frame(*rows, frames_);
      if (descent_.firmness(*rows, frames_) < kDetermined) return Support::kTooFew;
    }
    if (problem_.lacks_variance(count)) return Support::kNeedsBound;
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
    return marginals_.bell().violation > 0;
  }

  // Each cell on the way down hems in the estimates of its windows more closely.
  bool lies_outside(const Neighbourhood& window, const Range& range) override {
    if (problem_.sites.form() == Likelihood::kQuadratic) return false;
    aim(window);
    do {
      if (!descent_.is_experienced()) continue;
      const Sketch seen = stage_sketch(1);
      const double middle = seen.summary.median;
      if (problem_.allowed(0, middle + seen.error) < range.low ||
          problem_.allowed(0, middle - seen.error) > range.high) {
        return true;
      }
    } while (descent_.advance());
    return false;
  }

  std::optional<Sketch> glimpse() override {
    const Descent::Stage& stage = descent_.stage();
    if (!stage.narrow.solid || !stage.wide.solid) return std::nullopt;
    return stage_sketch(1);
  }

  std::optional<Sketch> sketch(const Neighbourhood& window) override {
    solve(window);
    return marginals_.sketch();
  }

  // Tries the stages on the way down, then a score test, and then the window's own bell.
  bool surely_agrees(const Neighbourhood& window, double wider, double sds) override {
    const Sites& sites = problem_.sites;
    if (sites.form() == Likelihood::kQuadratic) return false;
    if (sites.form() == Likelihood::kBand && spans_convex_body(problem_.size(), sds)) return true;
    const auto agrees = [&](const Sketch& seen) {
      return std::abs(wider - problem_.allowed(0, seen.summary.median)) + seen.error <=
             sds * seen.least_sd * seen.summary.sd;
    };
    aim(window);
    descent_.descend(true);
    do {
      if (descent_.stage().guided && agrees(stage_sketch(0.5))) return true;
    } while (descent_.advance());
    if (!descent_.stage().digested() && ScoreTest::serves(problem_)) {
      solved_ = {};
      descent_.digest();
      problem_.monomials.reader(0, terms_.digest.frames, descent_.window(), reader_);
      if (score_test_.passes(terms_, reader_, wider, sds)) return true;
    }
    solve(window);
    const std::optional<Sketch> seen = marginals_.glance();
    return seen && agrees(*seen);
  }

 private:
  void aim(const Neighbourhood& window) {
    descent_.aim(window.point != nullptr ? window.point : &window.centre, window.width);
  }

  // What the stage in hand says of its window, whose bell is taken to use this share of the sway.
  // The window has more rows than the narrow bell, and fewer than the wide one.
  Sketch stage_sketch(double share) {
    const Descent::Stage& stage = descent_.stage();
    problem_.monomials.reader(0, stage.core.frames, descent_.window(), reader_);
    const Sketch narrow = sketch_of(stage.narrow, reader_, problem_, stage.core.count);
    const Sketch wide = sketch_of(stage.wide, reader_, problem_, stage.core.count);
    const double sd = std::max(narrow.summary.sd, wide.summary.sd);
    const double least =
        std::min(narrow.least_sd * narrow.summary.sd, wide.least_sd * wide.summary.sd);
    return {{narrow.summary.median + (wide.summary.median - narrow.summary.median) / 2, sd},
            share * stage.sway.at(sd) + std::max(narrow.error, wide.error),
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
    const auto find_bell = [&] {
      marginals_.find_bell(descent_.stage().guided ? &descent_.stage().wide : nullptr);
    };
    const auto try_stage = [&] {
      descent_.digest();
      find_bell();
      return descent_.holds(marginals_.bell(), marginals_.is_normal());
    };
    // A stage below may start afresh for all its windows, and one above has left out less.
    bool holds = try_stage();
    while (!holds && descent_.press_on()) holds = try_stage();
    while (!holds && descent_.retreat()) holds = try_stage();
    if (!holds) {
      descent_.digest_in_full();
      find_bell();
    }
    solved_ = window;
    builds_ = descent_.builds();
  }

  const Problem& problem_;
  Terms terms_;
  ModeSearch search_;
  Descent descent_;
  Marginals marginals_;
  ScoreTest score_test_;
  Frames frames_;
  Vector reader_;
  Neighbourhood solved_;
  std::size_t builds_ = 0;
};

class GeneralPosteriors : public Posteriors {
 public:
  explicit GeneralPosteriors(Problem problem) : problem_(std::move(problem)) {}

  std::unique_ptr<Posterior> single() const override {
    return std::make_unique<GeneralPosterior>(problem_);
  }
  bool needs_bound(const Neighbourhood& window) const override {
    return problem_.lacks_variance(window.count());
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
  const bool digests = sample.size() > static_cast<Index>(Descent::kSmallCore);
  SeriesBasis basis(sample.dimensions, model.degree, digests && sites.curved());
  Levels levels = digests ? Levels(cells) : Levels();
  return std::make_unique<GeneralPosteriors>(
      Problem{model, std::move(cells), Monomials(sample.dimensions, model.degree), std::move(basis),
              std::move(sites), std::move(levels)});
}

}  // namespace locbayes
