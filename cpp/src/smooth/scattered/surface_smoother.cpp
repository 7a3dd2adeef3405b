#include "smooth/scattered/surface_smoother.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "smooth/scattered/surface.hpp"
#include "smooth/scattered/winsorise.hpp"
#include "support/parallel.hpp"
#include "support/scan.hpp"

namespace locbayes::scattered {
namespace {

constexpr int kPilotTrees = 2;
constexpr int kTrees = 4;
constexpr int kTreesPastAPlane = 8;  // where there are many more ways to cut
constexpr double kCoarseDetail = 0.4;
// A response that keeps less than this share of its row's weight has been set aside.
constexpr double kFaint = 1e-4;
constexpr double kHeaviest = 1e5;  // times the median weight
// Noise of this many times the range of the bulk would leave the surface no digits.
constexpr double kEnormousNoise = 200;

}  // namespace

SurfaceSmoother::SurfaceSmoother(const Sample& sample, const Tilings& method, int threads,
                                 bool is_coarse)
    : sample_(sample),
      method_(method),
      threads_(threads),
      is_coarse_(is_coarse),
      space_(sample),
      locations_(space_.map(sample.points)),
      y_(padded(size())),
      weight_(padded(size())),
      process_(space_, size(), is_coarse ? kCoarseDetail : 1) {
  if (!sample.weight.empty()) {
    const double heaviest = kHeaviest * Bulk(sample.weight).median;
    bearable_.weight = sample.weight;
    for (double& weight : bearable_.weight) weight = std::min(weight, heaviest);
  }
  const double enormous = kEnormousNoise * Bulk(sample.y).range;
  if (sample.highest_y - sample.lowest_y > enormous) {
    bearable_.y = winsorised({rows(), enormous * enormous});
  }
}

WeightedRows SurfaceSmoother::rows() const {
  return {bearable_.y.empty() ? sample_.y : bearable_.y, bearable_.weight};
}

Buffer<double> SurfaceSmoother::winsorised(const Responses& responses) const {
  return winsorise_along_path(sample_.points, responses.rows, std::sqrt(responses.variance));
}

// A tile's misfit is a difference of squares, which keeps half of the digits.
void SurfaceSmoother::take(const WeightedRows& rows) {
  std::copy(rows.y.begin(), rows.y.end(), y_.begin());
  for (std::size_t i = 0; i < size(); ++i) weight_[i] = rows.weight_at(i);
  const WeightedRows given = this->rows();
  typical_share_ = Bulk({weight_.data(), size()}).median /
                   (given.weight.empty() ? 1 : Bulk(given.weight).median);
  seen_ = {kInfinity, -kInfinity};
  for (std::size_t i = 0; i < size(); ++i) {
    if (!is_set_aside(i)) seen_ = {std::min(seen_.low, y_[i]), std::max(seen_.high, y_[i])};
  }
  const Range all = range_of(rows.y);
  const Bulk bulk(rows.y);
  const double level = bulk.median != 0 ? std::abs(bulk.median) : std::max(-all.low, all.high);
  const double least_sd = std::max(
      {1e-7 * (bulk.range > 0 ? bulk.range : all.high - all.low), 0x1p-49 * level, 0x1p-241});
  least_variance_ = range_of(weight_).high * least_sd * least_sd;
}

double SurfaceSmoother::smooth(const Responses& responses, Effort /*effort*/) {
  take(responses.rows);
  if (!responses.variance_is_known) return fit_unknown_dispersion(responses.variance);
  const double stated = std::max(responses.variance, least_variance_);
  do {
    fit_process({stated, true});
    grow_trees(stated);
  } while (enlarge_process());
  return responses.variance;
}

double SurfaceSmoother::fit_unknown_dispersion(double guess) {
  double dispersion = guess;
  bool enlarged = true;
  for (int round = 0; round < 8; ++round) {
    if (enlarged) fit_process({least_variance_, false});
    dispersion = std::max(std::min(dispersion, process_.dispersion()), least_variance_);
    grow_trees(dispersion);
    const double ratio = residual_dispersion() / dispersion;
    dispersion *= ratio;
    enlarged = enlarge_process();
    if (!enlarged && ratio > 0.75 && ratio < 1.2) break;
  }
  return dispersion;
}

void SurfaceSmoother::fit_process(const ResponseVariance& noise) {
  process_.fit({locations_, y_.data(), weight_.data()}, noise, threads_);
  dispersion_ = process_.dispersion();
  smooth_ = process_moments(process_, dispersion_, locations_, threads_);
}

// A few trees, afresh, for responses of the variance `dispersion` / weight
void SurfaceSmoother::grow_trees(double dispersion) {
  for (double& variance : smooth_.within) variance *= dispersion / dispersion_;
  dispersion_ = dispersion;
  precision_ = weight_;
  for (double& precision : precision_) precision /= dispersion;
  forest_ = std::make_unique<Forest>(process_, method_.max_degree);
  if (is_coarse_) {
    moments_ = smooth_;
    return;
  }
  forest_->grow({locations_, y_.data(), precision_.data()}, smooth_, kPilotTrees, threads_);
  moments_ = forest_->revise(locations_, smooth_, false, threads_);
}

// The process gets more terms if it lacks them, and the trees are no simpler than it is.
bool SurfaceSmoother::enlarge_process() {
  double freedom = 0;
  for (std::size_t i = 0; i < size(); ++i) freedom += leverage(i);
  return !is_coarse_ && freedom > 0.85 * process_.freedom() && process_.enlarge();
}

double SurfaceSmoother::leverage(std::size_t i) const {
  return std::min(moments_.within[i] * precision_[i], 0.9);
}

bool SurfaceSmoother::is_set_aside(std::size_t i) const {
  return weight_[i] < kFaint * typical_share_ * rows().weight_at(i);
}

// Away from cliffs. Choosing among tilings spends a little more than the leverage.
double SurfaceSmoother::residual_dispersion() const {
  checkpoint();
  double squares = 0;
  double freedom = 0;
  for (std::size_t i = 0; i < size(); ++i) {
    if (is_set_aside(i)) continue;
    const double residual = y_[i] - moments_.value[i];
    const double trust = 1 / (1 + moments_.between[i] * precision_[i]);
    squares += trust * weight_[i] * residual * residual;
    freedom += trust * std::max(1 - 1.15 * leverage(i), 0.05);
  }
  return std::max(squares / freedom, least_variance_);
}

HeldOut SurfaceSmoother::held_out(std::size_t i) const {
  const double own = leverage(i);
  const double value = moments_.value[i];
  const double smeared = value - smooth_.value[i];
  // An extrapolation may be off by as much as it goes beyond the responses.
  const double beyond = value - std::clamp(value, seen_.low, seen_.high);
  return {value - own / (1 - own) * (y_[i] - value),
          moments_.within[i] / (1 - own) + moments_.between[i],
          moments_.between[i] + smeared * smeared + beyond * beyond};
}

void SurfaceSmoother::read(std::size_t first, std::size_t stride, Span<double> mean,
                           Span<double> sd) const {
  for (std::size_t k = 0, i = first; k < mean.size(); ++k, i += stride) {
    mean[k] = moments_.value[i];
    sd[k] = std::sqrt(moments_.within[i] + moments_.between[i]);
  }
}

void SurfaceSmoother::read_held_out(std::size_t first, std::size_t stride,
                                    const PilotStorage& out) const {
  for (std::size_t k = 0; k < out.mean.size(); ++k) {
    const HeldOut others = held_out(first + k * stride);
    out.mean[k] = others.mean;
    out.sd[k] = std::sqrt(others.variance);
    out.bias[k] = std::sqrt(others.squared_bias);
  }
}

std::unique_ptr<FittedFunction> SurfaceSmoother::finish(Link link, double inflation) {
  Forest& forest = *forest_;
  if (is_coarse_) return nullptr;
  const int trees = locations_.axes > 2 ? kTreesPastAPlane : kTrees;
  forest.grow({locations_, y_.data(), precision_.data()}, smooth_, trees - kPilotTrees, threads_);
  PointMoments at_inputs = forest.revise(locations_, smooth_, true, threads_);
  // A point of little weight may have an estimate beyond all the responses, which is not seen
  // either.
  FittedRange fitted_range;
  for (std::size_t i = 0; i < size(); ++i) {
    const double seen = std::clamp(at_inputs.value[i], seen_.low, seen_.high);
    if (is_set_aside(i)) {
      at_inputs.value[i] = seen;
    } else {
      fitted_range.add(seen, at_inputs.within[i]);
    }
  }
  return make_surface({method_, space_, std::move(process_), dispersion_, std::move(forest), link,
                       inflation, fitted_range, sample_.points, std::move(at_inputs)});
}

}  // namespace locbayes::scattered
