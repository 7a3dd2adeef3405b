#include "local/posterior/general/score_test.hpp"

#include <algorithm>
#include <cmath>

namespace locbayes {
namespace {

// The rest is for the ways in which a narrow window's posterior departs from least squares.
constexpr double kShareOfThreshold = 0.6;

}  // namespace

// It knows nothing of constraints, but for the ends of a family's range.
bool ScoreTest::serves(const Problem& problem) {
  const RowLikelihoods& likelihood = problem.likelihood;
  if (problem.model.bounded()) return false;
  return likelihood.form() == Likelihood::kFamily ||
         (likelihood.form() == Likelihood::kGeneral && !likelihood.has_floors() &&
          !likelihood.has_ceilings());
}

bool ScoreTest::passes(PosteriorTerms& terms, const Vector& functional, double value, double sds) {
  terms.lay_out_curved();
  return terms.problem().likelihood.form() == Likelihood::kFamily
             ? passes_in_family(terms, functional, value, sds)
             : passes_by_values(terms, functional, value, sds);
}

bool ScoreTest::find_step(const PosteriorTerms& terms, const double* slope,
                          const double* curvature) {
  model_.clear(terms.problem().size());
  terms.curved.add_sums(slope, curvature, model_);
  if (!(root_.factor(model_.curvature, terms.problem().size()) > 0)) return false;
  root_.solve(model_.slope, step_);
  return true;
}

// Least squares stands for the likelihood if it leaves no more than noise.
bool ScoreTest::passes_in_family(const PosteriorTerms& terms, const Vector& functional,
                                 double value, double sds) {
  const Law& law = terms.problem().likelihood.law();
  const Variance variance = law.variance();
  const Readings& readings = terms.readings;
  const int count = readings.count();
  expansion_.slope.resize(count);
  double squares = 0;
  for (int i = 0; i < count; ++i) {
    expansion_.slope[i] = readings.weight[i] * (readings.y[i] - value);
    squares += expansion_.slope[i] * (readings.y[i] - value);
  }
  if (!find_step(terms, expansion_.slope.data(), readings.weight.data())) return false;

  // The readings may make the noise seem smaller than at the value, but a count of 0 leaves room
  // for about one event.
  const double share = terms.problem().model.m * root_.variance(functional);
  const double apart = dot(functional, step_);
  const auto [low, high] = law.range();
  const double room = std::min(variance.linear * share, (high - low) / 2);
  const double seen = std::min(std::max(value + apart, low + room), high - room);
  const double noise = std::min(variance(value), variance(seen));
  const double left = squares - dot(model_.slope, step_);
  return left <= variance(value) * (count + 6 * std::sqrt(count)) &&
         std::abs(apart) <= kShareOfThreshold * sds * std::sqrt(share * noise);
}

// Iterated least squares stands for the likelihood if few readings lie far off.
bool ScoreTest::passes_by_values(PosteriorTerms& terms, const Vector& functional, double value,
                                 double sds) {
  const Problem& problem = terms.problem();
  const int count = terms.curved.count();
  t_.assign(problem.size(), 0);
  t_[0] = value;
  for (int round = 0; round < 2; ++round) {
    terms.spread_evenly(widths_);
    terms.expand(t_, widths_, expansion_);
    if (!find_step(terms, expansion_.slope.data(), expansion_.positive.data())) return false;
    for (int p = 0; p < problem.size(); ++p) t_[p] += step_[p];
    if (5 * terms.count_far(3) <= count) {
      return std::abs(dot(functional, t_) - value) <=
             kShareOfThreshold * sds * std::sqrt(root_.variance(functional));
    }
  }
  return false;
}

}  // namespace locbayes
