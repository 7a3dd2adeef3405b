// noise="auto": a Gaussian fit is repeated for as long as its residuals show new outliers or a
// varying size. They then choose among the Gaussian, Student and uniform laws.
#include "methods/scattered/recognise.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "noise/evidence.hpp"
#include "noise/shape.hpp"
#include "support/parallel.hpp"
#include "support/quantile.hpp"

namespace locbayes::scattered {
namespace {

constexpr std::size_t kFewest = 30;  // readings that can tell anything of their law

// The quantile of `of(value)` over a few thousand of the values
template <class Of>
double quantile(const std::vector<double>& values, double share, const Of& of) {
  std::vector<double> some;
  for (std::size_t i = 0; i < values.size(); i += stride_for(values.size()))
    some.push_back(of(values[i]));
  return select_quantile(some, share);
}

// Whether neighbours are often equal, as rare counts and labels are. Their rare values are no
// outliers.
bool is_coarse(const Sample& sample) {
  Index equal = 0;
  for (Index i = 1; i < sample.size(); ++i) equal += sample.y[i] == sample.y[i - 1] ? 1 : 0;
  return equal > 0.3 * sample.size();
}

class Diagnosis {
 public:
  Diagnosis(Job& job, bool coarse) : job_(job), coarse_(coarse), z_(job.size()) {}

  // Standardises the residuals. Those by a cliff are set to count for little.
  void read(double dispersion) {
    const Sample& sample = job_.sample;
    // What is left of noiseless data is the fit's own error, whose size and law say nothing.
    const double faint = 1e7 * job_.least_variance();
    noiseless_ = dispersion < faint;
    dispersion = std::max(dispersion, faint);
    checkpoint();
    calm_.clear();
    double blur = 0;
    for (Index i = 0; i < sample.size(); ++i) {
      const HeldOut others = job_.held_out(i);
      const double noise = dispersion * local_variance(i) / job_.given_weight(i);
      const double doubt = std::max(others.doubt - 0.1 * noise, 0.0);
      z_[i] = (sample.y[i] - others.mean) / std::sqrt(noise + others.variance + doubt);
      if (others.variance + doubt > noise) continue;
      calm_.push_back(i);
      blur += others.variance / (noise + others.variance);
    }
    blur_ = std::sqrt(blur / std::max<double>(calm_.size(), 1));
    centre_ = quantile(z_, 0.5, [](double z) { return z; });
    spread_ = quantile(z_, 0.75, [&](double z) { return std::abs(z - centre_); }) / 1.15;
    const std::vector<double> core = calm_within(usual_bound());
    const double skew = skewness(core);
    const bool skewed = !noiseless_ && std::abs(skew) > 0.15 + 8 / std::sqrt(core.size() + 1.0);
    long_side_ = skewed ? std::copysign(1.0, skew) : 0;
  }

  // Returns whether the outliers have changed enough to change a fit.
  bool find_outliers() {
    checkpoint();
    std::vector<std::size_t> found;
    const double bound = usual_bound();
    std::array bounds{bound, bound};
    // A long tail on one side is part of the mean.
    if (long_side_ != 0) {
      const double tail = quantile(z_, 0.98, [&](double z) { return long_side_ * (z - centre_); });
      bounds[long_side_ > 0 ? 1 : 0] = std::max(bound, 3 * std::log(z_.size()) * tail);
    }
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
    const std::size_t count = z_.size();
    checkpoint();
    std::vector<double> squares(padded(count));
    std::vector<double> weight(padded(count));
    const double cap = coarse_ ? 100 : 25 * std::max(spread_ * spread_, 1.0);
    for (const Index i : calm_) {
      squares[i] = std::min(z_[i] * z_[i], cap) + 1e-3;
      weight[i] = 1;
    }
    if (noiseless_ || calm_.size() < 2 * kFewest || !varies(squares, weight)) return false;
    for (const Index i : calm_) squares[i] *= local_variance(i);
    Backdrop surface(job_.space, count, 0.4);
    surface.fit({job_.cloud, squares.data(), weight.data()}, {Link::kLog, {0, 0, 2}, 1.5},
                job_.threads);
    surface.evaluate(job_.cloud, squares.data(), nullptr, job_.threads);
    squares.resize(count);
    const double mean = std::reduce(squares.begin(), squares.end()) / count;
    double change = 0;
    for (std::size_t i = 0; i < count; ++i) {
      squares[i] = squares[i] / mean + (coarse_ || long_side_ != 0 ? 0.3 : 1e-4);
      change += std::pow(std::log(squares[i] / local_variance(i)), 2) / count;
    }
    if (change < 0.06) return false;
    local_variances = std::move(squares);
    return true;
  }

  Noise law() const {
    const std::vector<double> kept = kept_residuals();
    if (coarse_ || noiseless_ || long_side_ != 0 || kept.size() < kFewest) return noise::Gaussian{};
    return choose_law(kept, blur_);
  }

  double skew() const { return long_side_ != 0 ? skewness(kept_residuals()) : 0; }
  double local_variance(std::size_t i) const {
    return local_variances.empty() ? 1 : local_variances[i];
  }

  std::vector<std::size_t> outliers;
  std::vector<double> local_variances;

 private:
  // Gaussian noise stays within it in all but a few samples in a thousand.
  double usual_bound() const {
    return (std::sqrt(2 * std::log(z_.size())) + 1.2) * std::max(spread_, noiseless_ ? 10 : 1e-3);
  }

  std::vector<double> calm_within(double bound) const {
    checkpoint();
    std::vector<double> kept;
    for (const Index i : calm_) {
      if (std::abs(z_[i] - centre_) < bound) kept.push_back(z_[i]);
    }
    return kept;
  }

  std::vector<double> kept_residuals() const {
    checkpoint();
    std::vector<double> kept;
    for (const Index i : calm_) {
      if (!std::binary_search(outliers.begin(), outliers.end(), i)) kept.push_back(z_[i]);
    }
    return kept;
  }

  static double skewness(const std::vector<double>& values) {
    return values.empty() ? 0 : shape_of(values).skewness;
  }

  // Analysis of variance of |z|, between bins along each axis, and between runs of the path
  bool varies(const std::vector<double>& squares, const std::vector<double>& weight) const {
    std::vector<double> sizes(squares.size());
    std::transform(squares.begin(), squares.end(), sizes.begin(),
                   [](double s) { return std::sqrt(s); });
    const auto count = static_cast<double>(calm_.size());
    const double mean = dot(sizes.data(), weight.data(), sizes.size()) / count;
    const double variance = dot(squares.data(), weight.data(), sizes.size()) / count - mean * mean;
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
    for (int axis = 0; axis < job_.cloud.axes; ++axis) {
      if (differ(4, [&](Index i) { return (job_.cloud.at[axis][i] + 1) / 2; })) return true;
    }
    return differ(32, [&](Index i) { return (i + 0.5) / z_.size(); });
  }

  Job& job_;
  bool coarse_;
  bool noiseless_ = false;
  double long_side_ = 0;  // of skewed noise
  std::vector<double> z_;
  std::vector<Index> calm_;
  double centre_ = 0;
  double spread_ = 1;
  double blur_ = 0;
};

}  // namespace

Output recognise(Job& job, Sample& sample, Fitted& fitted) {
  constexpr int kMostRounds = 5;
  fitted.law = make_law(noise::Gaussian{}, sample);
  const bool coarse = is_coarse(job.sample);
  bool stale = !coarse && clip_spikes(job, fitted.law->size());
  double dispersion = fit_unknown_dispersion(job, std::pow(fitted.law->size(), 2));
  Diagnosis diagnosis(job, coarse);
  for (int round = 0; job.size() >= kFewest || stale; ++round, stale = false) {
    diagnosis.read(dispersion);
    if (round == kMostRounds) break;
    const bool resized = round < 3 && diagnosis.find_local_size();
    if (resized) diagnosis.read(dispersion);
    if (!diagnosis.find_outliers() && !resized && !stale) break;
    for (Index i = 0; i < job.sample.size(); ++i) {
      job.y[i] = job.sample.y[i];
      job.weight[i] = job.given_weight(i) / diagnosis.local_variance(i);
    }
    for (const std::size_t i : diagnosis.outliers) job.set_aside(i);
    dispersion = fit_unknown_dispersion(job, dispersion);
  }
  fitted.law->refine_size(std::sqrt(dispersion));

  const Noise chosen = diagnosis.law();
  if (diagnosis.local_variances.empty() && std::holds_alternative<noise::Student>(chosen)) {
    fitted.law = make_law(noise::Student{}, sample);
    return fit_general(job, *fitted.law);
  }
  fitted.findings.outliers = diagnosis.outliers;
  if (diagnosis.local_variances.empty() && std::holds_alternative<noise::Uniform>(chosen)) {
    fitted.law = make_law(noise::Uniform{}, sample);
    return fit_bounded(job, *fitted.law);
  }
  fitted.findings.skewness = diagnosis.skew();
  for (const double variance : diagnosis.local_variances)
    fitted.local_size.push_back(std::sqrt(variance));
  if (!fitted.local_size.empty()) {
    const auto [least, most] =
        std::minmax_element(fitted.local_size.begin(), fitted.local_size.end());
    fitted.findings.size_ratio = *most / *least;
  }
  return {};
}

}  // namespace locbayes::scattered
