#include "series/trend_choice.hpp"

#include <algorithm>
#include <cmath>

#include "fit/fit.hpp"
#include "structural/interventions.hpp"
#include "structural/parameters.hpp"
#include "structural/posterior.hpp"
#include "structural/tuning.hpp"
#include "support/quantile.hpp"

namespace locbayes::series {
namespace {

using structural::Model;
using structural::Observation;

constexpr std::size_t kMostRows = 2048;

// The median of |y[i - lag] - 2 y[i] + y[i + lag]|, at up to a thousand places
double usual_curvature(Values y, std::size_t lag) {
  std::vector<double> sizes;
  for (std::size_t i = lag; i + lag < y.size(); i += 1 + y.size() / 1024)
    sizes.push_back(std::abs(y[i - lag] - 2 * y[i] + y[i + lag]));
  return select_quantile(sizes, 0.5);
}

// Every fourth row is hidden from both. The loss is about the logarithm of the error, so that what
// holds in most places decides. Returns the lead in standard errors.
double lead_of_tilings(const Model& model, Buffer<Observation> rows) {
  Sample seen;
  std::vector<double> x, y;
  const auto is_kept = [](const Observation& row) { return row.outlier == 0; };
  const std::size_t end = std::find_if(rows.rbegin(), rows.rend(), is_kept).base() - rows.begin();
  for (std::size_t i = 0; i < end; ++i) {
    Observation& row = rows[i];
    if (!is_kept(row)) continue;
    if (i % 4 == 2 && i + 1 < end && !seen.x.empty()) {
      x.push_back(row.x);
      y.push_back(row.y);
      row.outlier = kInfinity;
    } else {
      seen.x.push_back(row.x);
      seen.y.push_back(row.y);
      seen.weight.push_back(1 / model.white_variance(row));
    }
  }
  if (x.size() < 4) return 0;
  seen = make_sample(seen.x, seen.y, seen.weight, 1);
  std::vector<double> tiled(x.size());
  fit_sample(seen, noise::Gaussian{}, Tilings{}, 1).function->estimate_values(x, tiled, 1);
  const Buffer<double> own =
      structural::StatePosterior(model, rows).at(x, structural::kReading, 1).mean;

  std::vector<double> squares(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) squares[i] = std::pow(y[i] - own[i], 2);
  const double usual = 2 * select_median(squares) + 1e-300;
  double sum = 0;
  double sum_of_squares = 1e-300;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double lead =
        std::log((std::pow(y[i] - own[i], 2) + usual) / (std::pow(y[i] - tiled[i], 2) + usual));
    sum += lead;
    sum_of_squares += lead * lead;
  }
  return sum / std::sqrt(sum_of_squares);
}

}  // namespace

// From the lag 1 to k they stay level under white noise, and grow as √k under a random walk and as
// k² on a smooth curve.
bool looks_rough(const Sample& sample) {
  constexpr Index kFewestRows = 24;
  if (sample.size() < kFewestRows || 10 * sample.distinct(0, sample.size()) < 9 * sample.size())
    return false;
  const std::size_t lag = std::clamp<std::size_t>(sample.y.size() / 40, 3, 8);
  const double growth = std::log(usual_curvature(sample.y, lag) / usual_curvature(sample.y, 1));
  return growth > 0.15 + 1.2 / std::sqrt(sample.size()) && growth < 1.8 * std::log(lag);
}

TrendVerdict judge_trend(const structural::ModelTrial& trial) {
  namespace tuning = structural::tuning;
  const std::size_t count = std::min(trial.rows.size(), kMostRows);
  const Observation* first = &trial.rows[(trial.rows.size() - count) / 2];
  Buffer<Observation> rows(first, first + count);
  Model model = trial.model;
  model.first_level *= 100;
  model.steps = std::max((rows.back().x - rows.front().x) / model.step, 1.0);
  if (!model.cycles.empty()) {
    structural::MeansAndVariances cycles;
    const structural::StatePosterior posterior(model, rows, nullptr, &cycles, structural::kCycles);
    for (std::size_t i = 0; i < count; ++i) rows[i].y -= cycles.mean[i];
    model.cycles.clear();
  }
  const auto score = [&rows](Model& candidate) {
    structural::fit_parameters(candidate, rows, 1);
    return structural::innovations_of(candidate, rows).log_likelihood();
  };
  const double whole = score(model);
  Model simpler = model;
  simpler.shared += simpler.walk;
  simpler.walk = 0;
  // A slope that is soon forgotten would be a random walk too.
  simpler.damping = std::min(simpler.damping, 10.0 / count);
  simpler.fits_damping = false;
  simpler.least_shared_rate = std::min(tuning::kFewestMemoriesOfNoise / model.steps, 0.5);
  const bool wanders = whole - score(simpler) > tuning::kWalkPenalty;
  simpler.white += simpler.shared;
  simpler.shared = 0;
  const bool is_rough = wanders || whole - score(simpler) > tuning::kWalkPenalty;
  const double lead = lead_of_tilings(model, std::move(rows));
  const bool wins = lead < (is_rough ? 1 : -1) * tuning::kTilingsLead;
  // The model has no peaks. It puts outliers and jumps in their place, which the lead does not see.
  const bool fits = wins && structural::count_interventions(trial.rows) <=
                                3 + tuning::kMostInterventions * trial.rows.size();
  if (trial.model.cycles.empty()) return {wins, fits && wanders};
  return {lead < tuning::kTilingsLead, fits};
}

}  // namespace locbayes::series
