#include "series/adjustment.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fit/fit.hpp"
#include "noise/registry.hpp"

namespace locbayes::series {
namespace {

using structural::StructuralFit;

// An adjusted reading y / s has the weight s^power: 1 for counts, as for an exposure, and 0 where
// the noise is in proportion to f.
struct SeasonalFactor {
  std::shared_ptr<const StructuralFit> cycles;
  double power = 0;
  /// s is relative to this, its largest value at the readings, so that no weight rises.
  double largest = 1;
};

class SeasonalVariance final : public LocalVariance {
 public:
  SeasonalVariance(SeasonalFactor seasonal, std::shared_ptr<const LocalVariance> adjusted)
      : seasonal_(std::move(seasonal)), adjusted_(std::move(adjusted)) {}

  std::vector<double> factor(Values x, Values f, Values f_sd) const override {
    std::vector<std::size_t> order(x.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [x](std::size_t a, std::size_t b) { return x[a] < x[b]; });
    std::vector<double> rising(x.size()), s(x.size()), trend(x.size()), trend_sd(x.size());
    for (std::size_t k = 0; k < x.size(); ++k) rising[k] = x[order[k]];
    const Buffer<double> log_s = seasonal_.cycles->at(rising, structural::kCycles).mean;
    for (std::size_t k = 0; k < x.size(); ++k) {
      const std::size_t i = order[k];
      s[i] = std::exp(log_s[k]) / seasonal_.largest;
      trend[i] = f[i] / s[i];
      trend_sd[i] = f_sd[i] / s[i];
    }
    std::vector<double> factor =
        adjusted_ ? adjusted_->factor(x, trend, trend_sd) : std::vector<double>(x.size(), 1);
    for (std::size_t i = 0; i < x.size(); ++i) factor[i] *= std::pow(s[i], 2 - seasonal_.power);
    return factor;
  }

 private:
  SeasonalFactor seasonal_;
  std::shared_ptr<const LocalVariance> adjusted_;
};

// Where the cycles hold f at a bound, as the night does solar power, a reading tells nothing of the
// trend or of the noise.
std::vector<std::size_t> telling_rows(const StructuralFit& fit, const Sample& rows, Values shift,
                                      const Range& piled_at) {
  constexpr double kNear = 0.03;  // of the cycles' range
  std::vector<std::size_t> kept;
  const auto [least, most] = std::minmax_element(shift.begin(), shift.end());
  const bool has_pile = piled_at.low > -kInfinity || piled_at.high < kInfinity;
  Buffer<double> f = has_pile ? fit.at(rows.x, structural::kCurve).mean : Buffer<double>{};
  undo_link(fit.link(), f);
  for (std::size_t i = 0; i < shift.size(); ++i) {
    const double range = fit.link() == Link::kLog && has_pile
                             ? f[i] * (std::exp(*most - shift[i]) - std::exp(*least - shift[i]))
                             : *most - *least;
    if (!has_pile || std::min(f[i] - piled_at.low, piled_at.high - f[i]) > kNear * range)
      kept.push_back(i);
  }
  if (10 * kept.size() > shift.size()) return kept;
  kept.resize(shift.size());
  std::iota(kept.begin(), kept.end(), 0);
  return kept;
}

// The fit's total over that of the readings. Adjusted readings need not keep it.
double excess_of_total(const FittedTrend& trend, const Sample& rows, Values shift,
                       std::vector<std::size_t> outliers) {
  std::vector<double> x(rows.x.begin(), rows.x.end());
  for (double& value : x)
    value = std::clamp(value, trend.sample->x.front(), trend.sample->x.back());
  std::vector<double> f(x.size());
  if (!trend.fitted.function->estimate_values(x, f, 1)) return 1;
  std::sort(outliers.begin(), outliers.end());
  double fitted = 0;
  double seen = 0;
  for (Index i = 0; i < rows.size(); ++i) {
    if (std::binary_search(outliers.begin(), outliers.end(), i)) continue;
    fitted += rows.weight_at(i) * f[i] / trend.factor * std::exp(shift[i]);
    seen += rows.weight_at(i) * rows.y[i];
  }
  return fitted > 0 && seen > 0 ? fitted / seen : 1;
}

}  // namespace

std::pair<FittedTrend, NoiseEstimate> fit_adjusted(
    const std::shared_ptr<const StructuralFit>& cycles, const Sample& rows, const Range& piled_at,
    const Noise& noise, const Method& method, bool is_constant, int threads) {
  const bool is_auto = std::holds_alternative<noise::Auto>(noise);
  const bool multiplies = cycles->link() == Link::kLog;
  const structural::Model& model = cycles->trial().model;
  const auto adjusted = std::make_shared<Sample>(rows);
  const Buffer<double> shift = cycles->at(rows.x, structural::kCycles).mean;
  const auto [least, most] = std::minmax_element(shift.begin(), shift.end());
  SeasonalFactor seasonal{cycles};
  if (multiplies) {
    seasonal.largest = std::exp(*most);
    seasonal.power = rules_of(noise).has_counts() ? 1
                     : is_auto ? model.counting / (model.counting + model.white + model.shared)
                               : 0;
    if (seasonal.power > 0) adjusted->weight.resize(shift.size(), 1);
  }
  for (std::size_t i = 0; i < shift.size(); ++i) {
    adjusted->y[i] = multiplies ? rows.y[i] * std::exp(*most - shift[i]) : rows.y[i] - shift[i];
    if (seasonal.power > 0) adjusted->weight[i] *= std::exp(seasonal.power * (shift[i] - *most));
  }
  adjusted->find_range_of_y();
  std::vector<std::size_t> kept = telling_rows(*cycles, rows, shift, piled_at);
  if (is_constant) {  // All the rows become one tie.
    std::fill(adjusted->x.begin(), adjusted->x.end(), rows.x.front());
    std::stable_sort(kept.begin(), kept.end(),
                     [&](std::size_t a, std::size_t b) { return adjusted->y[a] < adjusted->y[b]; });
  }
  if (is_constant || kept.size() < shift.size()) *adjusted = adjusted->pick(kept);

  FittedTrend trend{fit_sample(*adjusted, noise, method, threads), adjusted, seasonal.largest};
  NoiseEstimate found = trend.fitted.noise;
  NoiseFindings& findings = found.findings;
  for (std::size_t& row : findings.outliers) row = kept[row];
  if (is_auto) {
    const auto reported = [&](double pile) {
      return std::isfinite(pile) ? std::optional(pile * rows.y_unit) : std::nullopt;
    };
    const bool is_reached = kept.size() < shift.size();
    findings.floor = is_reached                            ? reported(piled_at.low)
                     : multiplies && findings.floor == 0.0 ? findings.floor
                                                           : std::nullopt;
    findings.ceiling = is_reached ? reported(piled_at.high) : std::nullopt;
  }
  if (cycles->trial().has_working_responses && (is_auto || seasonal.power > 0))
    trend.factor *= excess_of_total(trend, rows, shift, findings.outliers);
  if (is_auto && multiplies) {
    findings.size_ratio *= std::exp((*most - *least) * (1 - seasonal.power / 2));
    findings.follows_level = true;
    found.local_variance =
        std::make_shared<SeasonalVariance>(std::move(seasonal), found.local_variance);
  }
  return {std::move(trend), std::move(found)};
}

}  // namespace locbayes::series
