#include "smooth/scattered/job.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "smooth/max_degree.hpp"
#include "smooth/scattered/spikes.hpp"
#include "smooth/scattered/surface.hpp"
#include "support/parallel.hpp"

namespace locbayes::scattered {
namespace {

constexpr int kPilotTrees = 2;
constexpr int kTrees = 4;
constexpr int kTreesPastAPlane = 8;  // where there are many more ways to cut
// The share of its weight that a stand-in keeps when set aside, and below which it is taken to be
constexpr double kNoSay = 1e-6;
constexpr double kFaint = 1e-4;
constexpr double kHeaviest = 1e5;  // times the median weight
// Noise of this many times the range of the bulk would leave the surface no digits.
constexpr double kEnormousNoise = 200;

}  // namespace

Job::Job(const Sample& sample, const Tilings& method, int threads)
    : sample(sample),
      threads(threads),
      space(sample),
      cloud(space.map(sample.points)),
      y(padded(size())),
      weight(padded(size())),
      method_(method),
      backdrop_(space, size()) {
  check_max_degree(method);
  if (!sample.weight.empty()) heaviest_ = std::min(kHeaviest * Bulk(sample.weight).median, 1.0);
  for (std::size_t i = 0; i < size(); ++i) weight[i] = given_weight(i);
  const double bulk = Bulk(sample.y).range;
  const double whole = sample.highest_y - sample.lowest_y;
  if (whole > kEnormousNoise * bulk) {
    tamed_ = sample.y;
    scattered::clip_spikes(cloud, weight.data(), kEnormousNoise * bulk, tamed_.data());
  }
  std::copy_n(readings().begin(), size(), y.begin());
  // A tile's misfit is a difference of squares, which keeps half of the digits.
  const double least_sd = std::max(1e-7 * (bulk > 0 ? bulk : whole), sample.y_rounding());
  least_variance_ = heaviest_ * least_sd * least_sd;
}

bool Job::clip_spikes(double noise_size) {
  return scattered::clip_spikes(cloud, weight.data(), noise_size, y.data());
}

void Job::smooth(const Scatter& scatter) {
  backdrop_.fit({cloud, y.data(), weight.data()}, scatter, threads);
  dispersion_ = backdrop_.dispersion();
  smooth_ = believe(backdrop_, dispersion_, cloud, threads);
  forest_.reset();
}

void Job::pilot(double dispersion) {
  for (double& variance : smooth_.within) variance *= dispersion / dispersion_;
  dispersion_ = dispersion;
  precision_ = weight;
  for (double& precision : precision_) precision /= dispersion;
  forest_ = std::make_unique<Forest>(backdrop_, method_.max_degree);
  forest_->grow({cloud, y.data(), precision_.data()}, smooth_, kPilotTrees, threads);
  beliefs_ = forest_->revise(cloud, smooth_, false, threads);
  keep_within(range, beliefs_, smooth_);
}

bool Job::enlarge_backdrop() {
  return freedom() > 0.85 * backdrop_.freedom() && backdrop_.enlarge();
}

double Job::freedom() const {
  double sum = 0;
  for (std::size_t i = 0; i < size(); ++i) sum += leverage(i);
  return sum;
}

void Job::set_aside(std::size_t i) {
  y[i] = beliefs_.value[i];
  weight[i] *= kNoSay;
}

double Job::leverage(std::size_t i) const {
  return std::min(beliefs_.within[i] * precision_[i], 0.9);
}

HeldOut Job::held_out(std::size_t i) const {
  const double own = leverage(i);
  const double value = beliefs_.value[i];
  const double smeared = value - smooth_.value[i];
  return {value - own / (1 - own) * (y[i] - value),
          beliefs_.within[i] / (1 - own) + beliefs_.between[i],
          beliefs_.between[i] + smeared * smeared};
}

// Choosing among tilings spends a little more than the leverage.
double Job::residual_dispersion() const {
  checkpoint();
  double squares = 0;
  double freedom = 0;
  for (std::size_t i = 0; i < size(); ++i) {
    if (weight[i] < kFaint * given_weight(i)) continue;
    const double residual = y[i] - beliefs_.value[i];
    const double calm = 1 / (1 + beliefs_.between[i] * precision_[i]);
    squares += calm * weight[i] * residual * residual;
    freedom += calm * std::max(1 - 1.15 * leverage(i), 0.05);
  }
  return std::max(squares / freedom, least_variance_);
}

void Job::refine(Law& law) const {
  if (!law.needs_pilot()) return;
  std::vector<double> calm, weights, f;
  double spent = 0;
  for (Index i = 0; i < sample.size(); ++i) {
    if (held_out(i).doubt * precision_[i] > 0.5) continue;
    calm.push_back(readings()[i]);
    weights.push_back(given_weight(i));
    f.push_back(beliefs_.value[i]);
    spent += leverage(i);
  }
  if (!f.empty()) law.refine({calm, weights, f}, spent / f.size());
}

std::unique_ptr<FittedFunction> Job::finish(const Output& output,
                                            Span<const std::size_t> outliers) && {
  Forest& forest = *forest_;
  const int trees = cloud.axes > 2 ? kTreesPastAPlane : kTrees;
  forest.grow({cloud, y.data(), precision_.data()}, smooth_, trees - kPilotTrees, threads);
  Beliefs at_inputs = forest.revise(cloud, smooth_, true, threads);
  keep_within(range, at_inputs, smooth_);
  // A point of little weight may have an estimate beyond all the stand-ins, which is not seen
  // either.
  Range bounds{kInfinity, -kInfinity};
  const auto is_outlier = [&](std::size_t i) {
    return std::binary_search(outliers.begin(), outliers.end(), i);
  };
  for (std::size_t i = 0; i < size(); ++i) {
    if (!is_outlier(i)) bounds = {std::min(bounds.low, y[i]), std::max(bounds.high, y[i])};
  }
  Seen seen;
  for (std::size_t i = 0; i < size(); ++i) {
    if (is_outlier(i)) continue;
    seen.add(std::clamp(at_inputs.value[i], bounds.low, bounds.high), at_inputs.within[i]);
  }
  return make_surface({method_, space, std::move(backdrop_), dispersion_, std::move(forest), range,
                       output, seen, sample.points, std::move(at_inputs)});
}

double fit_unknown_dispersion(Job& job, double guess) {
  double dispersion = guess;
  bool enlarged = true;
  for (int round = 0; round < 8; ++round) {
    if (enlarged) job.smooth({Link::kIdentity, {1}, job.least_variance()});
    dispersion = std::max(std::min(dispersion, job.backdrop().dispersion()), job.least_variance());
    job.pilot(dispersion);
    const double ratio = job.residual_dispersion() / dispersion;
    dispersion *= ratio;
    enlarged = job.enlarge_backdrop();
    if (!enlarged && ratio > 0.75 && ratio < 1.2) break;
  }
  return dispersion;
}

}  // namespace locbayes::scattered
