#include "fit/auto/describe.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "noise/registry.hpp"
#include "noise/sample_moments.hpp"
#include "support/quantile.hpp"

namespace locbayes::automatic {
namespace {

class LearnedVariance final : public LocalVariance {
 public:
  // `unit` is the law's own variance at weight 1.
  LearnedVariance(NoiseParameters noise, const Range& bounds, double unit)
      : noise_(std::move(noise)), bounds_(bounds), unit_(unit) {}

  std::vector<double> factor(Values x, Values f, Values f_sd) const override {
    std::vector<double> factor = noise_.slow.at(x, f.size());
    for (std::size_t i = 0; i < f.size(); ++i) {
      factor[i] *= noise_.scale / unit_ * noise_.by_level(inner_level(bounds_, f[i], f_sd[i]));
    }
    return factor;
  }

 private:
  NoiseParameters noise_;
  Range bounds_;
  double unit_;
};

NoiseFindings findings_of(const Sample& whole, const Atoms& atoms, const NoiseParameters& noise,
                          const std::vector<std::size_t>& outliers) {
  NoiseFindings findings;
  findings.correlation = noise.dependence.correlation;
  findings.tie_variance_ratio = noise.dependence.shared;
  findings.rounding = atoms.rounding * whole.y_unit;
  findings.copies = atoms.copies;
  for (const double code : atoms.codes) findings.codes.push_back(code * whole.y_unit);
  findings.outliers = atoms.coded_rows;
  for (const std::size_t row : outliers) {
    findings.outliers.push_back(atoms.distinct ? atoms.distinct->caller_row(static_cast<Index>(row))
                                               : row);
  }
  return findings;
}

}  // namespace

std::vector<std::size_t> every_nth_row(const Sample& sample, std::size_t stride) {
  std::vector<std::size_t> rows;
  for (std::size_t i = 0; i < sample.y.size(); i += stride) rows.push_back(i);
  return rows;
}

FitAtRows::FitAtRows(const FittedFunction& function, const Sample& sample, std::size_t stride)
    : FitAtRows(function, sample, every_nth_row(sample, stride)) {}

FitAtRows::FitAtRows(const FittedFunction& function, const Sample& sample,
                     const std::vector<std::size_t>& rows)
    : f(rows.size()), sd(rows.size()) {
  for (const std::size_t row : rows) {
    const double* point = &sample.coordinates()[row * sample.dimensions];
    x.insert(x.end(), point, point + sample.dimensions);
  }
  std::vector<double> width(x.size());
  std::vector<std::uint8_t> violated(rows.size());
  function.estimate(x, {f, sd, width, violated}, 1);
}

NoiseEstimate describe(const Sample& whole, const Atoms& atoms, NoiseParameters noise,
                       const FittedFunction& mean, const std::vector<std::size_t>& outliers,
                       bool is_for_other_law) {
  constexpr double kLeastSizeRatio = 1.25;
  constexpr double kQuietShare = 1e-4;  // of the mean variance: f is then at a bound
  const Sample& sample = atoms.distinct ? *atoms.distinct : whole;
  noise.scale *= sample.weight_unit / whole.weight_unit;
  if (atoms.rounding > 0) {
    noise = {std::max(noise.scale, atoms.rounding * atoms.rounding / 12), {}, {}, {}, {}};
  }
  NoiseEstimate found{nullptr, findings_of(whole, atoms, noise, outliers), nullptr, atoms.bounds};
  NoiseFindings& findings = found.findings;
  double variance = noise.scale;

  const auto [floor, ceiling] = atoms.piled_at;
  if (!noise.is_steady() || floor > -kInfinity || ceiling < kInfinity) {
    const FitAtRows fit(mean, sample, 1 + sample.y.size() / 1024);
    const std::vector<double> local =
        LearnedVariance(noise, atoms.bounds, 1).factor(fit.x, fit.f, fit.sd);
    variance = std::reduce(local.begin(), local.end()) / local.size();
    const auto [least, most] = std::minmax_element(local.begin(), local.end());
    const double ratio = std::sqrt(*most / std::max(*least, kQuietShare * variance));
    if (ratio > kLeastSizeRatio || (is_for_other_law && ratio > 1)) {
      found.local_variance = std::make_shared<LearnedVariance>(
          noise, atoms.bounds, is_for_other_law ? noise.scale : variance);
      findings.size_ratio = ratio;
      findings.follows_level = !noise.by_level.is_flat();
    }
    // A repeated extreme that f keeps far from is only the end of a coarse scale.
    const auto [lowest, highest] = std::minmax_element(fit.f.begin(), fit.f.end());
    const double sd = std::sqrt(variance);
    const bool is_noisy = sd > 1e-4 * (sample.highest_y - sample.lowest_y) && floor < ceiling;
    if (is_noisy && *lowest - floor < sd) findings.floor = floor * whole.y_unit;
    if (is_noisy && ceiling - *highest < sd) findings.ceiling = ceiling * whole.y_unit;
  }
  const std::shared_ptr<Law> law = make_law(noise::Gaussian{}, whole);
  law->refine_scale(std::sqrt(variance));
  found.law = law;
  return found;
}

double evident_skewness(const Residuals& rows) {
  std::vector<double> residuals;
  sample_by_weight(rows.reliability, [&](std::size_t i) { residuals.push_back(rows.pearson[i]); });
  if (residuals.empty()) return 0;
  const double skewness = sample_moments(residuals).skewness;
  return std::abs(skewness) > 0.5 + 5 / std::sqrt(residuals.size()) ? skewness : 0;
}

}  // namespace locbayes::automatic
