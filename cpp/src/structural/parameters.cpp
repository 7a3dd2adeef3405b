// Fisher scoring on the logarithms. The filter's errors v and variances F are differenced by each
// parameter in turn, which gives the score and the information, Σ ∂v ∂vᵀ / F + ∂ln F ∂ln Fᵀ / 2.
#include "structural/parameters.hpp"

#include <Eigen/Dense>
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "structural/posterior.hpp"
#include "structural/tuning.hpp"
#include "support/parallel.hpp"

namespace locbayes::structural {
namespace {

// Less would be lost in rounding, beside the prior variances.
constexpr double kLeastWhite = 1e-10;

struct Parameter {
  enum Role { kVariance, kRate, kLength };

  double* value;
  Role kind;
  /// The prior's, on the logarithm. That of a variance is relative to the innovations'.
  double centre, spread;
  /// A change in the logarithm that matters about as much as 1 does to a variance
  double unit = 1;
};

double log_steps(const Model& model) { return std::log(model.steps + 10); }

Parameter by_power(const Model& model, double& value, Parameter::Role kind, double power) {
  return {&value, kind, -power * log_steps(model),
          tuning::kPowerSpread * std::max(power, 1.0) * log_steps(model)};
}

std::vector<Parameter> parameters_of(const Model& model, Cycle& cycle) {
  return {by_power(model, cycle.drift, Parameter::kVariance, tuning::kDriftPower),
          by_power(model, cycle.renewal, Parameter::kRate, tuning::kRenewalPower)};
}

std::vector<Parameter> common_parameters(Model& model) {
  return {
      {&model.white, Parameter::kVariance, std::log(tuning::kWhiteShare), tuning::kNoiseSpread},
      {&model.shared, Parameter::kVariance, std::log(tuning::kSharedShare), tuning::kNoiseSpread},
      {&model.shared_rate, Parameter::kRate, std::log(tuning::kSharedRate),
       tuning::kSharedRateSpread},
      by_power(model, model.walk, Parameter::kVariance, tuning::kWalkPower),
      by_power(model, model.slope, Parameter::kVariance, tuning::kSlopePower),
      by_power(model, model.damping, Parameter::kRate, tuning::kDampingPower)};
}

std::vector<Parameter> free_parameters(Model& model) {
  std::vector<Parameter> all = common_parameters(model);
  if (!model.fits_damping) all.pop_back();
  all.push_back({&model.counting, Parameter::kVariance, std::log(tuning::kWhiteShare),
                 2 * tuning::kNoiseSpread});
  for (Cycle& cycle : model.cycles) {
    for (const Parameter& own : parameters_of(model, cycle)) all.push_back(own);
    if (cycle.is_exact) continue;
    double& length = cycle.period.length;
    all.push_back({&length, Parameter::kLength, std::log(length), 0.1,
                   0.1 * length / (model.steps * model.step)});
  }
  all.erase(
      std::remove_if(all.begin(), all.end(), [](const Parameter& one) { return *one.value == 0; }),
      all.end());
  return all;
}

void start(const std::vector<Parameter>& parameters, double variance) {
  for (const Parameter& one : parameters)
    *one.value = std::exp(one.centre) * (one.kind == Parameter::kVariance ? variance : 1);
}

Buffer<Observation> thinned(Observations rows, const Model& model) {
  const std::size_t size = model.size();
  const std::size_t wanted = std::max({std::size_t{1024}, 16384 / size, rows.size() / (16 * size)});
  // A run must outlast the learning of the cycles anew.
  const std::vector<std::size_t> places =
      runs_of_rows(rows.size(), wanted, std::min(16 * size, wanted / 2));
  Buffer<Observation> some(places.size());
  for (std::size_t k = 0, next = 0; k < places.size(); ++k, ++next) {
    some[k] = rows[places[k]];
    for (; next < places[k]; ++next) some[k].jump += rows[next].jump;
  }
  return some;
}

class ParameterFit {
 public:
  ParameterFit(Model& model, Observations rows, int threads)
      : model_(model),
        parameters_(free_parameters(model)),
        rows_(thinned(rows, model)),
        threads_(rows_.size() * model.size() > 16384 ? threads : 1),
        z_(loadings(model, rows_)),
        here_(run_filter(model, z_)) {}

  // Returns the gain in the log posterior.
  double improve() {
    constexpr double kLongestStep = 2.5;
    reference_ = log_variance();
    Eigen::VectorXd step = scoring_step();
    step /= std::max(step.cwiseAbs().maxCoeff() / kLongestStep, 1.0);
    const double before = here_.log_likelihood() + log_prior();
    const Model old = model_;
    for (int tries = 0; tries < 4 && step.allFinite(); ++tries, step /= 3) {
      bool moves_length = false;
      for (std::size_t k = 0; k < parameters_.size(); ++k) {
        *parameters_[k].value *= std::exp(step[static_cast<Eigen::Index>(k)] * parameters_[k].unit);
        moves_length = moves_length || parameters_[k].kind == Parameter::kLength;
      }
      model_.white = std::max(model_.white, kLeastWhite);
      Buffer<double> z = moves_length ? loadings(model_, rows_) : Buffer<double>{};
      Innovations there = run_filter(model_, moves_length ? z : z_);
      if (const double gain = there.log_likelihood() + log_prior() - before; gain > 0) {
        here_ = std::move(there);
        if (moves_length) z_ = std::move(z);
        return gain;
      }
      restore(old);
    }
    return 0;
  }

 private:
  Innovations run_filter(const Model& model, Values z) const {
    StateMoments state = StateMoments::prior(model);
    Innovations out;
    filter(model, rows_, z, state, out);
    return out;
  }

  // The pointers into the model must stay good.
  void restore(Model old) {
    const std::vector<Parameter> values = free_parameters(old);
    for (std::size_t k = 0; k < values.size(); ++k) *parameters_[k].value = *values[k].value;
  }

  // Of a typical innovation
  double log_variance() const {
    double sum = 0;
    for (std::size_t i = 0; i < rows_.size(); ++i) sum += here_.precision[i] * rows_[i].volatility;
    return -std::log(sum / rows_.size());
  }

  double prior_score(const Parameter& one) const {
    const double centre = one.centre + (one.kind == Parameter::kVariance ? reference_ : 0);
    return (std::log(*one.value) - centre) / one.spread;
  }

  double log_prior() const {
    double sum = 0;
    for (const Parameter& one : parameters_) sum -= std::pow(prior_score(one), 2) / 2;
    return sum;
  }

  Eigen::VectorXd scoring_step() const {
    constexpr double kNudge = 1e-3;
    const auto count = static_cast<Eigen::Index>(rows_.size());
    const auto view = [count](const Buffer<double>& values) {
      return Eigen::Map<const Eigen::ArrayXd>(values.data(), count);
    };
    const Eigen::ArrayXd root = view(here_.precision).sqrt();
    const Eigen::ArrayXd inverse = std::sqrt(0.5) / (view(here_.precision) + 1e-300);
    Eigen::VectorXd residuals(2 * count);
    residuals.head(count) = -view(here_.error) * root;
    residuals.tail(count) = std::sqrt(0.5) * (1 - residuals.head(count).array().square());

    Eigen::MatrixXd slopes(2 * count, parameters_.size());
    parallel_for(parameters_.size(), threads_, [&](std::size_t k) {
      Model model = model_;
      const Parameter one = free_parameters(model)[k];
      *one.value *= std::exp(kNudge * one.unit);
      const Innovations there = one.kind == Parameter::kLength
                                    ? run_filter(model, loadings(model, rows_))
                                    : run_filter(model, z_);
      auto column = slopes.col(static_cast<Eigen::Index>(k));
      column.head(count) = (view(there.error) - view(here_.error)) * root / kNudge;
      column.tail(count) = (view(there.precision) - view(here_.precision)) * inverse / kNudge;
    });

    Eigen::VectorXd score = slopes.transpose() * residuals;
    Eigen::MatrixXd information(score.size(), score.size());
    for (Eigen::Index k = 0; k < score.size(); ++k) {
      for (Eigen::Index j = 0; j <= k; ++j) information(k, j) = slopes.col(k).dot(slopes.col(j));
      const Parameter& one = parameters_[k];
      const double pull = one.unit / one.spread;
      const double from_data = score[k];
      score[k] -= pull * prior_score(one);
      // The curvature in a logarithm also has a term of the size of the slope.
      information(k, k) +=
          pull * pull + (one.kind == Parameter::kLength ? 0 : std::abs(from_data) / 4);
    }
    return information.ldlt().solve(score);
  }

  Model& model_;
  std::vector<Parameter> parameters_;
  Buffer<Observation> rows_;
  int threads_;
  Buffer<double> z_;
  Innovations here_;
  double reference_ = 0;
};

}  // namespace

// They start at uneven distances, lest they keep step with a cycle.
std::vector<std::size_t> runs_of_rows(std::size_t rows, std::size_t wanted, std::size_t length) {
  const bool takes_all = 2 * rows < 3 * wanted;
  const std::size_t runs = takes_all ? 1 : wanted / length;
  if (takes_all) length = rows;
  const double spacing = static_cast<double>(rows) / runs;
  std::vector<std::size_t> places(runs * length);
  for (std::size_t run = 0; run < runs; ++run) {
    const double offset = std::fmod(0.618034 * run * run, 1) * (spacing - length);
    std::iota(&places[run * length], &places[run * length] + length,
              static_cast<std::size_t>(run * spacing + offset));
  }
  return places;
}

void start_parameters(Model& model, double variance) {
  start(common_parameters(model), variance);
  // A variance that starts too low to matter has no slope to climb.
  model.walk = model.slope = model.shared;
  model.damping = model.shared_rate / 2;
  model.least_shared_rate = std::min(tuning::kFewestMemories / model.steps, 0.3);
  model.long_run_slope = std::pow(tuning::kLongRunSlope / model.steps, 2);
}

void start_parameters(const Model& model, Cycle& cycle, double variance) {
  start(parameters_of(model, cycle), variance);
}

void scale_variances(Model& model, double factor) {
  factor = std::max(factor, kLeastWhite / model.white);
  for (const Parameter& one : free_parameters(model)) {
    if (one.kind == Parameter::kVariance) *one.value *= factor;
  }
}

// From a parabola through three lengths, which turn the cycle a little over the span.
double gain_from_free_length(Model model, Observations rows) {
  double& length = model.cycles.back().period.length;
  const double given = length;
  const Buffer<Observation> some = thinned(rows, model);
  std::array<double, 3> scores{};
  for (std::size_t k = 0; k < scores.size(); ++k) {
    length = given * (1 + (k - 1.0) * 0.02 * given / (model.steps * model.step));
    scores[k] = innovations_of(model, some).log_likelihood();
  }
  const double slope = (scores[2] - scores[0]) / 2;
  return slope * slope /
         (2 * std::max(2 * scores[1] - scores[0] - scores[2], 0.03 * std::abs(slope) + 1e-12));
}

void fit_parameters(Model& model, Observations rows, int threads) {
  constexpr int kMostSteps = 30;
  constexpr double kLastGain = 0.15;
  ParameterFit fit(model, rows, threads);
  for (int step = 0; step < kMostSteps && fit.improve() > kLastGain; ++step) checkpoint();
}

}  // namespace locbayes::structural
