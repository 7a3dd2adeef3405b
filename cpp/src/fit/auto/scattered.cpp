// noise="auto": a Gaussian fit is repeated for as long as its residuals show new outliers or a
// varying size. They then choose among the Gaussian, Student and uniform laws.
#include "fit/auto/scattered.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "fit/named.hpp"
#include "fit/scoring.hpp"
#include "noise/evidence.hpp"
#include "noise/registry.hpp"
#include "noise/sample_moments.hpp"
#include "noise/tails.hpp"
#include "smooth/scattered/surface_smoother.hpp"
#include "support/parallel.hpp"
#include "support/quantile.hpp"

namespace locbayes::recognise {
namespace {

using scattered::HeldOut;
using scattered::SurfaceSmoother;

constexpr double kNoSay = 1e-6;      // the share of its weight that a row keeps when set aside
constexpr std::size_t kFewest = 30;  // readings that can tell anything of their law

// Whether neighbours are often equal, as rare counts and labels are. Their rare values are no
// outliers.
bool is_coarse(const Sample& sample) {
  Index equal = 0;
  for (Index i = 1; i < sample.size(); ++i) equal += sample.y[i] == sample.y[i - 1] ? 1 : 0;
  return equal > 0.3 * sample.size();
}

class SurfaceDiagnosis {
 public:
  SurfaceDiagnosis(const Sample& sample, const SurfaceSmoother& smoother, bool coarse, int threads)
      : sample_(sample),
        smoother_(smoother),
        coarse_(coarse),
        threads_(threads),
        z_(sample.y.size()) {}

  // Standardises the residuals. Those by a cliff are set to count for little.
  void read(double dispersion) {
    const Sample& sample = sample_;
    // What is left of noiseless data is the fit's own error, whose size and law say nothing.
    const double faint = 1e7 * smoother_.least_variance();
    noiseless_ = dispersion < faint;
    dispersion = std::max(dispersion, faint);
    checkpoint();
    calm_.clear();
    double blur = 0;
    for (Index i = 0; i < sample.size(); ++i) {
      const HeldOut others = smoother_.held_out(i);
      const double noise = dispersion * local_variance(i) / smoother_.rows().weight_at(i);
      const double variance = std::max(others.squared_bias - 0.1 * noise, 0.0);
      z_[i] = (sample.y[i] - others.mean) / std::sqrt(noise + others.variance + variance);
      if (others.variance + variance > noise) continue;
      calm_.push_back(i);
      blur += others.variance / (noise + others.variance);
    }
    blur_ = std::sqrt(blur / std::max<double>(calm_.size(), 1));
    std::vector<double> some = thinned(z_);
    centre_ = select_quantile(some, 0.5);
    for (double& z : some) z = std::abs(z - centre_);
    spread_ = std::max(select_quantile(some, 0.75) / 1.15, 1e-3);
    standard_.clear();
    for (std::size_t k = 0; k < calm_.size(); k += stride_for(calm_.size())) {
      const double z = (z_[calm_[k]] - centre_) / spread_;
      if (std::abs(z) < usual_bound()) standard_.push_back(z);
    }
    long_side_ = noiseless_ ? 0 : long_side(standard_);
  }

  // Returns whether the outliers have changed enough to change a fit.
  bool find_outliers() {
    checkpoint();
    std::vector<std::size_t> found;
    const double bound = usual_bound() * std::max(spread_, noiseless_ ? 10.0 : 0.0);
    std::array bounds{bound, bound};
    // A long tail on one side is part of the mean.
    if (long_side_ != 0)
      bounds[long_side_ > 0 ? 1 : 0] = spread_ * end_of_tail(standard_, long_side_);
    for (std::size_t i = 0; i < z_.size() && !coarse_; ++i) {
      if (std::abs(z_[i] - centre_) > bounds[z_[i] > centre_ ? 1 : 0]) found.push_back(i);
    }
    std::vector<std::size_t> changed;
    std::set_symmetric_difference(found.begin(), found.end(), outliers.begin(), outliers.end(),
                                  std::back_inserter(changed));
    double squares = 0;
    for (const std::size_t i : changed) {
      const bool fresh = std::binary_search(found.begin(), found.end(), i);
      squares += fresh ? z_[i] * z_[i] : 1;
    }
    outliers = std::move(found);
    return squares > 0.03 * z_.size();
  }

  // Fits a smooth ln variance to the squared residuals. Returns whether it changed the last one.
  bool find_local_size() {
    constexpr double kLeastChange = 0.06;  // in the mean square of the ln variance
    // A squared residual has the shape 1/2. A lower one keeps the surface smooth.
    constexpr double kShape = 1.0 / 3;
    const std::size_t count = z_.size();
    checkpoint();
    std::vector<double> squares(count);
    std::vector<double> weight(count);
    const double cap = coarse_ ? 100 : 25 * std::max(spread_ * spread_, 1.0);
    for (const Index i : calm_) {
      squares[i] = std::min(z_[i] * z_[i], cap) + 1e-3;
      weight[i] = 1;
    }
    if (noiseless_ || calm_.size() < 2 * kFewest || !varies(squares, weight)) return false;
    for (const Index i : calm_) squares[i] *= local_variance(i);
    Sample of_squares = sample_;
    of_squares.y.assign(squares.begin(), squares.end());
    of_squares.weight.assign(weight.begin(), weight.end());
    for (std::size_t i = 0; i < count; ++i) {
      if (weight[i] > 0) continue;
      of_squares.y[i] = 1;
      of_squares.weight[i] = kNoSay;
    }
    of_squares.find_range_of_y();
    SurfaceSmoother surface(of_squares, {}, threads_, /*is_coarse=*/true);
    ScoringLoop(of_squares, *make_law(noise::Gamma{kShape}, of_squares), Link::kLog, surface,
                threads_)
        .run();
    surface.read(0, 1, squares, weight);
    undo_link(Link::kLog, squares);
    const double mean = std::reduce(squares.begin(), squares.end()) / count;
    // Under skew, small readings look precise, and must not win the weight from the mean.
    const double least = coarse_ || long_side_ != 0 ? 0.3 : 1e-4;
    double change = 0;
    for (std::size_t i = 0; i < count; ++i) {
      squares[i] = squares[i] / mean + least;
      change += std::pow(std::log(squares[i] / local_variance(i)), 2) / count;
    }
    if (change < kLeastChange) return false;
    local_variances = std::move(squares);
    return true;
  }

  Noise law() const {
    const std::vector<double> kept = kept_residuals();
    if (coarse_ || noiseless_ || long_side_ != 0 || kept.size() < kFewest) return noise::Gaussian{};
    return choose_law(kept, blur_);
  }

  double skew() const {
    const std::vector<double> kept = kept_residuals();
    return long_side_ != 0 && !kept.empty() ? sample_moments(kept).skewness : 0;
  }

  double local_variance(std::size_t i) const {
    return local_variances.empty() ? 1 : local_variances[i];
  }

  std::vector<std::size_t> outliers;
  std::vector<double> local_variances;

 private:
  // In multiples of the spread. A surface's own error has long tails, which need some room.
  double usual_bound() const { return outlier_threshold(z_.size()) + 0.4; }

  std::vector<double> kept_residuals() const {
    checkpoint();
    std::vector<double> kept;
    for (const Index i : calm_) {
      if (!std::binary_search(outliers.begin(), outliers.end(), i)) kept.push_back(z_[i]);
    }
    return kept;
  }

  // Analysis of variance of |z|, between bins along each axis, and between runs of the path
  bool varies(const std::vector<double>& squares, const std::vector<double>& weight) const {
    std::vector<double> sizes(squares.size());
    std::transform(squares.begin(), squares.end(), sizes.begin(),
                   [](double s) { return std::sqrt(s); });
    const auto count = static_cast<double>(calm_.size());
    const double mean = std::inner_product(sizes.begin(), sizes.end(), weight.begin(), 0.0) / count;
    const double variance =
        std::inner_product(squares.begin(), squares.end(), weight.begin(), 0.0) / count -
        mean * mean;
    const auto differ = [&](int bins, const auto& place) {
      checkpoint();
      std::vector<std::array<double, 2>> sums(bins);
      for (const Index i : calm_) {
        auto& sum = sums[std::clamp(static_cast<int>(place(i) * bins), 0, bins - 1)];
        sum = {sum[0] + sizes[i] - mean, sum[1] + 1};
      }
      double excess = 0;
      for (const auto& [sum, members] : sums) {
        if (members > 0) excess += sum * sum / (members * variance) - 1;
      }
      return excess > 3 * std::sqrt(2.0 * bins) + 4 + 0.01 * count;
    };
    for (int axis = 0; axis < smoother_.locations().axes; ++axis) {
      if (differ(4, [&](Index i) { return (smoother_.locations().at[axis][i] + 1) / 2; }))
        return true;
    }
    return differ(32, [&](Index i) { return (i + 0.5) / z_.size(); });
  }

  const Sample& sample_;
  const SurfaceSmoother& smoother_;
  bool coarse_;
  int threads_;
  bool noiseless_ = false;
  int long_side_ = 0;  // of skewed noise
  std::vector<double> z_;
  std::vector<Index> calm_;       // the readings that lie by no cliff
  std::vector<double> standard_;  // some of their z, centred and scaled, without the outliers
  double centre_ = 0;
  double spread_ = 1;
  double blur_ = 0;  // the sd of the part of z that is the fit's own error
};

}  // namespace

Fitted fit_scattered(const Sample& sample, const Tilings& method, bool is_pilot, int threads) {
  constexpr int kMostRounds = 5;
  const std::unique_ptr<Smoother> made = make_smoother(sample, method, threads);
  auto& smoother = static_cast<SurfaceSmoother&>(*made);
  const WeightedRows given = smoother.rows();
  const std::shared_ptr<Law> law = make_law(noise::Gaussian{}, sample);
  const bool coarse = is_coarse(sample);
  Responses responses{given, std::pow(law->scale(), 2), false};
  ResponseStorage working;
  if (!coarse) responses.rows.y = working.y = smoother.winsorised(responses);
  bool stale = !std::equal(given.y.begin(), given.y.end(), responses.rows.y.begin());
  responses.variance = smoother.smooth(responses, Effort::kFull);
  SurfaceDiagnosis diagnosis(sample, smoother, coarse, threads);
  const auto allow_for_findings = [&] {
    working.y.assign(given.y.begin(), given.y.end());
    working.weight.resize(given.size());
    for (std::size_t i = 0; i < given.size(); ++i) {
      working.weight[i] = given.weight_at(i) / diagnosis.local_variance(i);
    }
    for (const std::size_t i : diagnosis.outliers) {
      double sd = 0;
      smoother.read(i, 1, {&working.y[i], 1}, {&sd, 1});
      working.weight[i] *= kNoSay;
    }
    responses.rows = {working.y, working.weight};
  };
  for (int round = 0; given.size() >= kFewest || stale; ++round, stale = false) {
    diagnosis.read(responses.variance);
    if (round == kMostRounds) break;
    const bool resized = round < 3 && diagnosis.find_local_size();
    if (resized) diagnosis.read(responses.variance);
    if (!diagnosis.find_outliers() && !resized && !stale) break;
    allow_for_findings();
    responses.variance = smoother.smooth(responses, Effort::kFull);
  }
  law->refine_scale(std::sqrt(responses.variance));

  const Noise chosen = diagnosis.local_variances.empty() ? diagnosis.law() : noise::Gaussian{};
  if (std::holds_alternative<noise::Student>(chosen)) {
    return fit_named(sample, make_law(noise::Student{}, sample), method, threads);
  }
  if (std::holds_alternative<noise::Uniform>(chosen) && (!is_pilot || diagnosis.outliers.empty())) {
    Fitted fitted = fit_named(sample, make_law(noise::Uniform{}, sample), method, threads);
    fitted.noise.findings.outliers = diagnosis.outliers;
    return fitted;
  }
  NoiseEstimate found{law};
  found.findings.outliers = diagnosis.outliers;
  found.findings.skewness = diagnosis.skew();
  for (const double variance : diagnosis.local_variances)
    found.local_scale.push_back(std::sqrt(variance));
  found.findings.size_ratio = ratio_of_sizes(found.local_scale);
  if (!is_pilot) return {std::move(found), smoother.finish(Link::kIdentity, 1)};
  allow_for_findings();
  auto rows = std::make_shared<Sample>(sample);
  rows->y = std::move(working.y);
  rows->weight = std::move(working.weight);
  rows->find_range_of_y();
  rows->normalise_weights();
  found.working_law = make_law(law->parameters(), *rows);
  found.working_sample = std::move(rows);
  return {std::move(found), nullptr};
}

}  // namespace locbayes::recognise
