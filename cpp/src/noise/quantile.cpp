// P(y < f) = q. The pinball loss has a step for its slope, and a logistic curve takes that step's
// place. Centring it on the residuals' own quantile removes the bias, wherever the noise differs
// along x only in scale. What bias is left fades as the curve narrows with more rows.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "noise/additive.hpp"
#include "noise/registry.hpp"
#include "noise/residual_sd.hpp"
#include "support/normal.hpp"

namespace locbayes {
namespace {

// The rows [first, last) share one x.
struct TiedRows {
  std::size_t first, last;
};

// For each row that `refine` sees
std::vector<TiedRows> thinned_ties(const Sample& sample) {
  std::vector<double> x;
  for (std::size_t i = 0; i < sample.x.size(); i += stride_for(sample.x.size()))
    x.push_back(sample.x[i]);
  std::vector<TiedRows> ties;
  for (std::size_t i = 1; i <= x.size(); ++i) {
    if (i == x.size() || x[i] != x[i - 1]) ties.resize(i, {ties.size(), i});
  }
  return ties;
}

// The lowest and the highest reading, where many rows share them
Range find_piles(const Sample& sample) {
  const auto is_pile = [&](double y) {
    return std::count(sample.y.begin(), sample.y.end(), y) > std::sqrt(sample.size());
  };
  return {is_pile(sample.lowest_y) ? sample.lowest_y : -kInfinity,
          is_pile(sample.highest_y) ? sample.highest_y : kInfinity};
}

// Running means of `sizes`, over the window that best predicts each from the others as an
// exponential variable. Tied rows are sorted by y, so a window takes all of them or none.
std::vector<double> running_scale(const std::vector<double>& sizes,
                                  const std::vector<TiedRows>& ties) {
  constexpr std::size_t kLeastReach = 8;
  const std::size_t count = sizes.size();
  std::vector<double> sums{0}, best(count, sizes[0]), means(count);
  for (const double size : sizes) sums.push_back(sums.back() + size);
  const double least = 1e-6 * sums.back() / count;
  double least_loss = kInfinity;
  for (std::size_t reach = std::max(count, kLeastReach); reach >= kLeastReach && count > 1;
       reach = 2 * reach / 3) {
    double loss = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t first = ties[ties[i].first - std::min(reach, ties[i].first)].first;
      const std::size_t last = ties[std::min(ties[i].last + reach, count) - 1].last;
      const double sum = sums[last] - sums[first];
      const double others = std::max((sum - sizes[i]) / (last - first - 1), least);
      loss += simd::log(others) + sizes[i] / others;
      means[i] = std::max(sum / (last - first), least);
    }
    if (loss >= least_loss) continue;
    least_loss = loss;
    best = means;
  }
  return best;
}

// A new value lies below the k-th of m with the probability k / (m + 1).
double quantile_of(const std::vector<double>& sorted, double share) {
  const double rank = std::clamp(share * (sorted.size() + 1) - 1, 0.0, sorted.size() - 1.0);
  const auto below = static_cast<std::size_t>(rank);
  const std::size_t above = std::min(below + 1, sorted.size() - 1);
  return sorted[below] + (rank - below) * (sorted[above] - sorted[below]);
}

// ψ(u) = Λ((u - centre) / width) - mean, for a residual u in units of the local scale
struct QuantileScore {
  double centre = 0;
  double width = 1;
  double mean = 0.5;
  double slope = 0.25;     // E ψ′
  double variance = 0.25;  // E ψ²

  double operator()(double u) const {
    return 1 / (1 + simd::exp(std::min((centre - u) / width, 700.0))) - mean;
  }
};

QuantileScore fit_score(std::vector<double> residuals, double q, double rows) {
  std::sort(residuals.begin(), residuals.end());
  // A normal law stands in near q. It has the residuals' spread over one unit of its own scores,
  // and goes on where they end.
  constexpr double kLeastSpread = 0.1;  // where readings pile up
  const auto at = [&](double z) { return quantile_of(residuals, normal::cdf(z)); };
  const double z = normal::quantile(q);
  const double last = std::max(-normal::quantile(1 / (residuals.size() + 1.0)), 0.5);
  const double seen = std::clamp(z, -last, last);
  const double middle = std::clamp(z, 0.5 - last, last - 0.5);
  const double spread = at(middle + 0.5) - at(middle - 0.5);
  QuantileScore score{at(seen) + (z - seen) * spread,
                      std::max(spread, kLeastSpread) * std::pow(rows, -0.2), 0};
  double sum = 0;
  double squares = 0;
  for (const double u : residuals) {
    const double step = score(u);
    sum += step / residuals.size();
    squares += step * step / residuals.size();
  }
  score.mean = sum;
  score.slope = (sum - squares + 0.25 / residuals.size()) / score.width;
  score.variance = squares - sum * sum + 0.25 / residuals.size();
  return score;
}

class QuantileLaw : public AdditiveLaw {
 public:
  QuantileLaw(double q, const Sample& sample)
      : AdditiveLaw(residual_sd(sample), sample),
        q_(q),
        rows_(sample.y.size()),
        least_scale_(sample.y_rounding()),
        has_floor_(sample.lowest_y >= 0),
        piles_(find_piles(sample)),
        ties_(thinned_ties(sample)),
        local_scale_(ties_.size(), scale()) {}

  Noise parameters() const override { return noise::Quantile{q_}; }
  Likelihood likelihood() const override { return Likelihood::kGeneral; }
  Variance variance() const override { return {scale() * scale()}; }
  Range range() const override { return {has_floor_ ? 0 : -kInfinity, kInfinity}; }
  Link link() const override { return has_floor_ ? Link::kFloored : Link::kIdentity; }
  bool needs_pilot() const override { return true; }

  void log_likelihood(const Batch& batch, Span<double> out) const override {
    for_residuals(batch, out, [this](double z) { return -z * (z < 0 ? q_ - 1 : q_); });
  }

  // The first fit is to the middle of the readings, which shows the most of f's course.
  FirstResponses first_responses(const Sample& /*sample*/, const WeightedRows& rows, Link /*link*/,
                                 ResponseStorage& /*storage*/, int /*threads*/) const override {
    return {{rows, scale() * scale(), false}, true};
  }

  // The step is ψ / E ψ′, with the precision (E ψ′)² / E ψ².
  void working_responses(const ScoringBlock& block) const override {
    const std::size_t stride = stride_for(rows_);
    for (std::size_t i = 0; i < block.rows.size(); ++i) {
      const double unit =
          local_scale_[(block.first_row + i) / stride] / std::sqrt(block.rows.weight[i]);
      const double f = std::max(block.pilot.mean[i], range().low);
      const double psi = score_((block.rows.y[i] - f) / unit);
      const double nearer = shortening(psi);
      block.response[i] = f + unit * (score_.centre + psi / (score_.slope * nearer));
      block.precision[i] = nearer * std::pow(score_.slope / unit, 2) / score_.variance;
    }
  }

  ScoringPlan scoring_plan() const override { return {1, inflation_, 3}; }

  void refine(const Batch& batch, double /*spent*/) override {
    std::vector<double> residuals(batch.size());
    for (std::size_t i = 0; i < batch.size(); ++i)
      residuals[i] = (batch.y[i] - batch.f[i]) * std::sqrt(batch.weight_at(i));
    refine_scales(residuals);
    for (std::size_t i = 0; i < batch.size(); ++i) residuals[i] /= local_scale_[i];
    drop_piles(batch, residuals);
    score_ = fit_score(residuals, q_, rows_);
    inflation_ = 0;
    for (const double u : residuals) inflation_ += shortening(score_(u)) / residuals.size();
  }

 private:
  // A reading on the rare side would win a window of its own. Nearer and heavier, it has the same
  // pull, and offers no more than the deviance of an event so rare.
  double shortening(double psi) const {
    const double deviance = -2 * std::log(std::min(q_, 1 - q_));
    return std::max(psi * psi / (score_.variance * deviance), 1.0);
  }

  // Readings pile up on f where it lies at a floor or a ceiling, or where the noise stops. Such
  // rows say nothing of the noise's law elsewhere.
  void drop_piles(const Batch& batch, std::vector<double>& residuals) const {
    constexpr double kQuiet = 0.1;  // of the mean scale
    const double quiet =
        kQuiet * std::accumulate(local_scale_.begin(), local_scale_.end(), 0.0) / batch.size();
    std::vector<double> kept;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const double room = std::min(batch.f[i] - piles_.low, piles_.high - batch.f[i]);
      if (room > 2 * batch.f_sd[i] && local_scale_[i] > quiet) kept.push_back(residuals[i]);
    }
    if (!kept.empty()) residuals.swap(kept);
  }

  void refine_scales(const std::vector<double>& residuals) {
    constexpr double kMostSize = 5;  // in local scales, so that an outlier does not set them
    std::vector<double> sizes(residuals.size());
    for (std::size_t i = 0; i < sizes.size(); ++i)
      sizes[i] = std::clamp(std::abs(residuals[i]), least_scale_, kMostSize * local_scale_[i]);
    local_scale_ = running_scale(sizes, ties_);
    double sum = 0;
    double squares = 0;
    for (const double residual : residuals) sum += residual / residuals.size();
    for (const double residual : residuals) squares += (residual - sum) * (residual - sum);
    refine_scale(std::max(std::sqrt(squares / residuals.size()), least_scale_));
  }

  double q_;
  std::size_t rows_;
  double least_scale_;
  bool has_floor_;
  Range piles_;
  std::vector<TiedRows> ties_;
  std::vector<double> local_scale_;
  QuantileScore score_;
  double inflation_ = 1;  // the precisions' mean, over the information
};

}  // namespace

RowRules row_rules(const noise::Quantile& /*noise*/) { return {"quantile", Support::kAdditive}; }

std::unique_ptr<Law> fit_law(const noise::Quantile& noise, const Sample& sample) {
  require(noise.q > 0 && noise.q < 1, "q must lie strictly between 0 and 1, got ", noise.q,
          ": the 97th centile is Quantile(0.97)");
  return std::make_unique<QuantileLaw>(noise.q, sample);
}

}  // namespace locbayes
