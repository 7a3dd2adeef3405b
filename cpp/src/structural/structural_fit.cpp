#include "structural/structural_fit.hpp"

#include <algorithm>
#include <cmath>

#include "structural/interventions.hpp"
#include "structural/simulation.hpp"

namespace locbayes::structural {
namespace {

ModelTrial finished(ModelTrial trial) {
  hedge_last_jump(trial.rows);
  std::vector<Cycle>& cycles = trial.model.cycles;
  std::sort(cycles.begin(), cycles.end(),
            [](const Cycle& a, const Cycle& b) { return a.period.length < b.period.length; });
  return trial;
}

}  // namespace

StructuralFit::StructuralFit(ModelTrial trial, int threads, const Terms& kept)
    : trial_(finished(std::move(trial))),
      kept_(kept),
      posterior_(trial_.model, trial_.rows, &scores_, &at_rows_, kept),
      threads_(threads),
      log_mean_factors_(trial_.model.cycles.size()) {
  const Observations rows = trial_.rows;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    if (rows[i].jump == 0) continue;
    const Intervention jump(scores_[i].jump, scores_[i].jump_curvature, rows[i].jump);
    const double probability = jump_probability(jump, rows.size());
    if (probability <= 0.5) continue;
    jumps_.push_back({rows[i - 1].x / 2 + rows[i].x / 2,
                      trial_.spread * rows[i].jump * scores_[i].jump, probability});
  }
  scores_ = {};
  if (link() == Link::kLog) find_mean_factors();
}

void StructuralFit::find_mean_factors() {
  constexpr double kMostRows = 4096;
  const Observations rows = trial_.rows;
  const Model& model = trial_.model;
  // The readings are log-normal about the fit, unless that was to working responses.
  if (!trial_.has_working_responses) {
    log_mean_noise_ =
        std::pow(trial_.spread, 2) * (model.white + model.counting + model.shared) / 2;
  }
  for (std::size_t k = 0; k < model.cycles.size(); ++k) {
    // Whole periods, so that every phase counts alike
    const double length = model.cycles[k].period.length;
    const double span =
        std::min(rows.back().x - rows.front().x + 1.5 * model.step, kMostRows * model.step);
    const double end =
        rows.front().x + std::max(std::floor(span / length), 1.0) * length - model.step / 2;
    std::vector<double> x{rows.front().x};
    for (std::size_t i = 1; i < rows.size() && rows[i].x < end; ++i) x.push_back(rows[i].x);
    double sum = 0;
    for (const double g : posterior_.at(x, {false, 1U << k}, threads_).mean)
      sum += std::exp(trial_.spread * g);
    log_mean_factors_[k] = std::log(sum / x.size());
  }
}

bool StructuralFit::is_sound() const {
  return std::all_of(at_rows_.mean.begin(), at_rows_.mean.end(),
                     [](double g) { return std::abs(g) < 1e6; });
}

std::vector<double> StructuralFit::periods() const {
  std::vector<double> lengths;
  lengths.reserve(trial_.model.cycles.size());
  for (const Cycle& cycle : trial_.model.cycles) lengths.push_back(cycle.period.length);
  return lengths;
}

MeansAndVariances StructuralFit::at(Values x, const Terms& terms) const {
  if (terms.trend && terms.order > 1) {
    MeansAndVariances sum = steepness(x, terms.order);
    const MeansAndVariances cycles = at(x, {false, terms.cycles, false, terms.order});
    for (std::size_t i = 0; i < x.size(); ++i) {
      sum.mean[i] += cycles.mean[i];
      sum.variance[i] += cycles.variance[i];
    }
    return sum;
  }
  const auto is_at = [](double point, const Observation& row) { return point == row.x; };
  const bool is_kept = terms == kept_ && std::equal(x.begin(), x.end(), trial_.rows.begin(),
                                                    trial_.rows.end(), is_at);
  double shift = terms.trend ? trial_.centre + (terms.shared ? 0 : log_mean_noise_) : 0;
  for (std::size_t k = 0; k < log_mean_factors_.size(); ++k)
    shift += log_mean_factors_[k] * ((terms.trend ? 1.0 : 0.0) - (terms.cycles >> k & 1U));
  MeansAndVariances out = is_kept ? at_rows_ : posterior_.at(x, terms, threads_);
  for (double& mean : out.mean) mean = trial_.spread * mean + (terms.order == 0 ? shift : 0);
  for (double& variance : out.variance) variance *= trial_.spread * trial_.spread;
  return out;
}

// The trend has only a first derivative. The higher ones are differences over a step.
MeansAndVariances StructuralFit::steepness(Values x, int order) const {
  const double step = trial_.model.step;
  const auto beside = [&](double shift) {
    std::vector<double> moved(x.begin(), x.end());
    for (double& value : moved) value += shift;
    return at(moved, {true, 0, false, order - 1});
  };
  MeansAndVariances after = beside(step / 2);
  const MeansAndVariances before = beside(-step / 2);
  for (std::size_t i = 0; i < x.size(); ++i) {
    after.mean[i] = (after.mean[i] - before.mean[i]) / step;
    after.variance[i] = (after.variance[i] + before.variance[i]) / step / step;
  }
  return after;
}

std::vector<Derivatives> StructuralFit::derivatives(Values x, Terms terms, int order) const {
  std::vector<Derivatives> all(x.size());
  for (terms.order = 0; terms.order <= order; ++terms.order) {
    const Buffer<double> mean = at(x, terms).mean;
    for (std::size_t i = 0; i < x.size(); ++i) all[i][terms.order] = mean[i];
  }
  return all;
}

std::vector<double> StructuralFit::draw_errors(Values x, const Terms& terms, std::size_t count,
                                               std::uint64_t seed) const {
  std::vector<double> errors =
      simulate_errors(trial_.model, trial_.rows, x, terms, count, seed, threads_);
  for (double& error : errors) error *= trial_.spread;
  return errors;
}

double StructuralFit::volatility_at(double x) const {
  const auto is_before = [](const Observation& row, double at) { return row.x < at; };
  return std::lower_bound(trial_.rows.begin(), trial_.rows.end() - 1, x, is_before)->volatility;
}

double StructuralFit::white_variance(double x, double weight, double g) const {
  Observation row;
  row.volatility = volatility_at(x);
  row.white = trial_.usual_weight / weight;
  row.counting = row.white * trial_.counting_factor((g - trial_.centre) / trial_.spread);
  return std::pow(trial_.spread, 2) * trial_.model.white_variance(row);
}

}  // namespace locbayes::structural
