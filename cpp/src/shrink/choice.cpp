#include "shrink/choice.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "shrink/likelihood.hpp"
#include "support/require.hpp"
#include "support/simd.hpp"

namespace locbayes::shrinkage {
namespace {

struct Family {
  const char* name;
  // Paid once, beside the penalty per parameter: a grid offers many ways to spend each of those.
  double entry_penalty;
  bool symmetric;
};

constexpr Family kFamilies[] = {{"normal", 0, true},
                                {"point_normal", 0.5, true},
                                {"scale_mixture", 2.5, true},
                                {"unimodal", 4, false},
                                {"npmle", 4, false}};

// Fits families to one sample, with the point-normal fit shared by those that start from it.
class Fitter {
 public:
  Fitter(const WeightedPoints& sample, Centring centring) : sample_(sample), centring_(centring) {}

  FamilyFit fit(const std::string& family) {
    if (family == "normal") return fit_normal(sample_, centring_);
    if (family == "point_normal") return point_normal();
    if (family == "npmle") return fit_npmle(sample_, centring_);
    const double start = centring_.estimated ? point_normal().centre : 0;
    return (family == "unimodal" ? fit_unimodal : fit_scale_mixture)(sample_, centring_, start);
  }

 private:
  const FamilyFit& point_normal() {
    if (!point_normal_) point_normal_ = fit_point_normal(sample_, centring_);
    return *point_normal_;
  }

  const WeightedPoints& sample_;
  Centring centring_;
  std::optional<FamilyFit> point_normal_;
};

void add_share(PriorMixture& total, double share, const PriorMixture& part) {
  for (PriorComponent component : part) {
    component.weight *= share;
    if (component.weight > 0) total.push_back(component);
  }
}

// Averages the families, each in proportion to e^score. Returns the penalty of the best.
double blend_families(const WeightedPoints& sample, Centring centring, Prior& prior) {
  // A family with less would cost time on every row and change nothing.
  constexpr double kLeastOdds = 0.01;
  Fitter fitter(sample, centring);
  std::vector<FamilyFit> fits;
  std::vector<double> odds;
  for (const Family& family : kFamilies) {
    if (centring.symmetric && !family.symmetric) break;
    fits.push_back(fitter.fit(family.name));
    odds.push_back(score(sample, fits.back()) - family.entry_penalty);
  }
  const auto best = std::max_element(odds.begin(), odds.end());
  const double top = *best;
  const double penalty = log_likelihood(sample, fits[best - odds.begin()].best) - top;
  for (double& value : odds) value = std::max(0.0, std::exp(value - top) - kLeastOdds);
  const double total = std::accumulate(odds.begin(), odds.end(), 0.0);
  for (std::size_t f = 0; f < fits.size(); ++f) {
    if (odds[f] == 0) continue;
    prior.families[kFamilies[f].name] = odds[f] / total;
    add_share(prior.best, odds[f] / total, fits[f].best);
    add_share(prior.cautious, odds[f] / total, fits[f].cautious);
  }
  return penalty;
}

// Splits off the few points that lie far beyond all others, which no family should be distorted to
// fit.
std::pair<WeightedPoints, std::vector<WeightedPoint>> split_outliers(const WeightedPoints& sample,
                                                                     double fewest_left) {
  constexpr double kFar = 8;  // standard deviations
  constexpr double kGap = 2;  // times as far as the next point
  const double most = std::min({5.0, sample.rows / 4, sample.rows - fewest_left});
  const double sd = sample.robust_sd();
  const auto distance = [&](const WeightedPoint& point) {
    return std::abs(point.x) / std::sqrt(std::max(sd * sd, point.variance));
  };
  std::vector<WeightedPoint> points;
  points.reserve(sample.size());
  for (std::size_t i = 0; i < sample.size(); ++i) {
    points.push_back({sample.x[i], sample.variance[i], sample.count[i], sample.blur[i]});
  }
  const auto ranked = std::min<std::ptrdiff_t>(points.size(), 8);
  std::partial_sort(
      points.begin(), points.begin() + ranked, points.end(),
      [&](const WeightedPoint& a, const WeightedPoint& b) { return distance(a) > distance(b); });
  std::ptrdiff_t outliers = 0;
  double rows = 0;
  for (std::ptrdiff_t i = 0; i + 1 < ranked; ++i) {
    rows += points[i].count;
    if (rows > most + 0.01) break;
    if (distance(points[i]) > std::max(kFar, kGap * distance(points[i + 1]))) outliers = i + 1;
  }
  if (outliers == 0) return {sample, {}};
  return {make_sample({points.begin() + outliers, points.end()}),
          {points.begin(), points.begin() + outliers}};
}

void fit_one_family(const WeightedPoints& sample, Centring centring, const std::string& family,
                    Prior& prior) {
  FamilyFit fit = Fitter(sample, centring).fit(family);
  prior.families = {{family, 1}};
  prior.best = std::move(fit.best);
  prior.cautious = std::move(fit.cautious);
}

// For "auto", and for "point_normal", whose one slab would otherwise serve the outliers alone.
double fit_around_outliers(const WeightedPoints& sample, Centring centring,
                           const std::string& family, double fewest_rows, Prior& prior) {
  const auto [bulk, outliers] = split_outliers(sample, fewest_rows);
  double penalty = kPenaltyPerParameter * outliers.size();
  if (family == "auto") {
    penalty += blend_families(bulk, centring, prior);
  } else {
    fit_one_family(bulk, centring, family, prior);
  }
  double mean = 0;
  for (const PriorComponent& component : prior.best) mean += component.weight * component.mean;
  // Each outlier gets a normal law as wide as it is far. The last component does that for an
  // outlier in new data: it takes over about 9 sd out, and adds nothing to the prior's variance.
  PriorMixture tails;
  for (const WeightedPoint& outlier : outliers)
    tails.push_back({outlier.count / sample.rows, mean, std::abs(outlier.x)});
  if (family == "auto") tails.push_back({1e-16, mean, 1e3 * bulk.reach(0, 4)});
  for (PriorMixture* mixture : {&prior.best, &prior.cautious}) {
    for (PriorComponent& component : *mixture) component.weight *= bulk.rows / sample.rows;
    add_share(*mixture, 1, tails);
  }
  return penalty;
}

// Every component costs time on every row. So normal laws that are as alike as neighbours on the
// coarsest ladder become one, with their moments.
PriorMixture thinned(PriorMixture mixture) {
  constexpr double kWidestRatioOfSds = 1.35;
  constexpr double kFurthestMean = 0.3;
  const auto normals = std::stable_partition(mixture.begin(), mixture.end(), [](const auto& part) {
    return part.uniform || part.blurred_atom || part.sd == 0 || part.weight == 0;
  });
  std::sort(normals, mixture.end(), [](const auto& a, const auto& b) { return a.sd < b.sd; });
  PriorMixture kept(mixture.begin(), normals);
  for (auto part = normals; part != mixture.end();) {
    const PriorComponent first = *part;
    double weight = 0, shift = 0, square = 0;
    for (; part != mixture.end() && part->sd <= kWidestRatioOfSds * first.sd; ++part) {
      const double gap = part->mean - first.mean;
      if (std::abs(gap) > kFurthestMean * first.sd) break;
      weight += part->weight;
      shift += part->weight * gap;
      square += part->weight * (part->sd * part->sd + gap * gap);
    }
    shift /= weight;
    kept.push_back({weight, first.mean + shift, std::sqrt(square / weight - shift * shift)});
  }
  return kept;
}

}  // namespace

void check_family(const std::string& family) {
  const auto named = [&](const Family& known) { return family == known.name; };
  require(family == "auto" || std::any_of(std::begin(kFamilies), std::end(kFamilies), named),
          "prior is \"", family,
          "\": give \"auto\", \"normal\", \"point_normal\", \"scale_mixture\", \"unimodal\", "
          "\"npmle\" or a fitted prior");
}

double fit_mixtures(const WeightedPoints& sample, Centring centring, const std::string& family,
                    Prior& prior) {
  // As Stein showed, x itself cannot be beaten with fewer, so the prior is then all but flat.
  const double fewest_rows = centring.parameters() + 3;
  double penalty = 0;
  if (sample.rows < fewest_rows) {
    const double mean =
        std::inner_product(sample.x.begin(), sample.x.end(), sample.count.begin(), 0.0) /
        sample.rows;
    const double widest = *std::max_element(sample.variance.begin(), sample.variance.end());
    const double sd = 1e8 * std::max(sample.reach(0, 1), std::sqrt(widest));
    prior.families = {{"flat", 1}};
    prior.best = prior.cautious = {{1, centring.estimated ? mean : 0, sd}};
  } else if (family == "auto" || family == "point_normal") {
    penalty = fit_around_outliers(sample, centring, family, fewest_rows, prior);
  } else {
    fit_one_family(sample, centring, family, prior);
  }
  prior.cautious = thinned(std::move(prior.cautious));
  return penalty;
}

}  // namespace locbayes::shrinkage
