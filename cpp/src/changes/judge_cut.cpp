#include "changes/judge_cut.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "changes/segment_moments.hpp"
#include "changes/shape_evidence.hpp"
#include "changes/tuning.hpp"

namespace locbayes::changes {
namespace {

constexpr double kRoundingVariance = 1e-20;

/// Bins of equal width on both sides of a cut.
struct CutWindow {
  Index first;
  Index cut;
  Index last;
  Index width;
};

CutWindow window_around(Index first, Index cut, Index last) {
  const double longest = tuning::kMostImbalance * std::min(cut - first, last - cut);
  const auto left = static_cast<Index>(std::min<double>(cut - first, longest));
  const auto right = static_cast<Index>(std::min<double>(last - cut, longest));
  const auto width = static_cast<Index>(std::ceil((left + right) / tuning::kBins));
  return {cut - left / width * width, cut, cut + right / width * width, width};
}

/// Appends the innovations of the rows [first, last) under their own fit, as of unit weight.
void append_innovations(const StandardSeries& series, Index first, Index last,
                        std::vector<double>& innovations) {
  const SegmentFit fit = SegmentMoments(series, first, last).fit();
  const auto filtered = [&](Index i) {
    const auto detrended = [&](Index row) { return series.y[row] - fit.slope * series.x[row]; };
    return detrended(i) - fit.correlation * detrended(i - 1);
  };
  double sum = 0;
  double weight = 0;
  for (Index i = first + 1; i < last; ++i) {
    sum += series.weight[i] * filtered(i);
    weight += series.weight[i];
  }
  for (Index i = first; i < last; ++i) {
    // The first row has no innovation, and borrows the second's.
    const Index row = std::max(i, first + 1);
    innovations.push_back((filtered(row) - sum / weight) * std::sqrt(series.weight[row]));
  }
}

double cut_location(const StandardSeries& series, Index cut) {
  return (series.x[cut - 1] + series.x[cut]) / 2;
}

/// The means of `value(row)` and of x, under `weight(row)`.
template <class Value, class Weight>
CutBins binned(const StandardSeries& series, const CutWindow& window, const Value& value,
               const Weight& weight, double least_variance) {
  const Eigen::ArrayXd zero = Eigen::ArrayXd::Zero((window.last - window.first) / window.width);
  CutBins bins{zero, zero, zero, least_variance};
  const double origin = cut_location(series, window.cut);
  for (Index row = window.first; row < window.last; ++row) {
    const Index bin = (row - window.first) / window.width;
    const double w = weight(row);
    bins.x[bin] += w * (series.x[row] - origin);
    bins.y[bin] += w * value(row);
    bins.weight[bin] += w;
  }
  bins.x /= bins.weight;
  bins.y /= bins.weight;
  return bins;
}

CutBins bins_of_mean(const StandardSeries& series, const CutWindow& window,
                     const std::vector<double>& innovations) {
  const Eigen::Map<const Eigen::ArrayXd> y(&series.y[window.first], window.last - window.first);
  const double least_variance =
      tuning::kMeanResolution * tuning::kMeanResolution * (y - y.mean()).square().mean() +
      series.discrete_variance / window.width + kRoundingVariance;
  // Each side is weighted by its own variance, which a few rows of the whole window steady.
  constexpr double kPooledRows = 8;
  const Eigen::Map<const Eigen::ArrayXd> all(innovations.data(), window.last - window.first);
  const auto precision = [&](const auto& side) {
    const double variance = (side.square().sum() + kPooledRows * all.square().mean()) /
                            (static_cast<double>(side.size()) + kPooledRows);
    return 1 / (variance / window.width + least_variance);
  };
  const double left = precision(all.head(window.cut - window.first));
  const double right = precision(all.tail(window.last - window.cut));
  return binned(
      series, window, [&](Index row) { return series.y[row]; },
      [&](Index row) { return series.weight[row] * (row < window.cut ? left : right); },
      least_variance);
}

/// The root of an innovation's size is nearly Gaussian, and its mean steps where the spread does.
CutBins bins_of_spread(const StandardSeries& series, const CutWindow& window,
                       const std::vector<double>& innovations) {
  const double least_square = tuning::kSpreadResolution * tuning::kSpreadResolution;
  const auto root_size = [&](Index row) {
    const double innovation = innovations[row - window.first];
    return std::sqrt(std::sqrt(innovation * innovation + least_square + series.discrete_variance));
  };
  CutBins bins = binned(series, window, root_size, [](Index) { return 1.0; }, 0);
  // In a long series even a few percent would be significant.
  constexpr double kRelativeResolution = 0.04;
  bins.least_variance = std::pow(kRelativeResolution * bins.y.mean(), 2);
  return bins;
}

/// The first row at or after `x`, and inside the window.
Index row_after(const StandardSeries& series, const CutWindow& window, double x) {
  const auto begin = series.x.begin();
  const auto second =
      std::upper_bound(begin + window.first, begin + window.cut, series.x[window.first]);
  return static_cast<Index>(std::lower_bound(second, begin + window.last - 1, x) - begin);
}

}  // namespace

JudgedCut judge_cut(const StandardSeries& series, Index first, Index cut, Index last) {
  const CutWindow window = window_around(first, cut, last);
  std::vector<double> innovations;
  append_innovations(series, window.first, cut, innovations);
  append_innovations(series, cut, window.last, innovations);
  CutBins bins = bins_of_mean(series, window, innovations);
  const SegmentEvidence mean = weigh_shapes(bins);

  // The prior favours what stands out on a plot of the whole series.
  const double rows = series.size();
  const double penalty = tuning::kShortPenalty * std::log(rows / std::min(cut - first, last - cut));
  const double share = variance_explained(bins) * (window.last - window.first) / rows;
  const double prior = tuning::kProminenceGain * std::sqrt(share) - penalty;

  JudgedCut judged{cut, Change::kLevel, mean.step - tuning::kStepPenalty + prior};
  if (mean.kink - tuning::kKinkPenalty > mean.step - tuning::kStepPenalty) {
    // A knot on a row is between it and the next, whatever the rounding.
    constexpr double kMargin = 1e-12;
    const Index row = row_after(series, window, cut_location(series, cut) + mean.knot + kMargin);
    bins.least_variance += tuning::kKinkResolution * tuning::kKinkResolution;
    judged = {row, Change::kSlope, weigh_shapes(bins).kink - tuning::kKinkPenalty + prior};
  }

  const double spread = weigh_shapes(bins_of_spread(series, window, innovations)).step -
                        tuning::kSpreadPenalty - penalty;
  if (spread <= judged.log_odds) return judged;
  // The spread of counts and amounts follows their mean, so a clear change of that gives the kind.
  if (judged.log_odds - prior > tuning::kClearEvidence) return {judged.row, judged.kind, spread};
  return {cut, Change::kSpread, spread};
}

}  // namespace locbayes::changes
