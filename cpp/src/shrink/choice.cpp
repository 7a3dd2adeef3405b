#include "shrink/choice.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <tuple>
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
  bool counts_only = false;  // and only as a part of "auto"
};

constexpr Family kFamilies[] = {{"normal", 0, true},          {"point_normal", 0.5, true},
                                {"scale_mixture", 2.5, true}, {"unimodal", 4, false},
                                {"npmle", 4, false},          {"two_clusters", 2.5, false, true}};

// As Stein showed, x itself cannot be beaten with fewer, so the prior is then all but flat.
double fewest_rows(Centring centring) { return centring.parameters() + 3; }

// Fits families to one sample, and keeps the fits that others start from.
class Fitter {
 public:
  Fitter(const WeightedPoints& sample, Centring centring) : sample_(sample), centring_(centring) {}

  FamilyFit fit(const std::string& family) {
    if (family == "normal") return fit_normal(sample_, centring_);
    if (family == "point_normal") return point_normal();
    if (family == "npmle") return npmle();
    if (family == "two_clusters") return fit_two_clusters(sample_, npmle().best);
    const double start = centring_.estimated ? point_normal().centre : 0;
    return (family == "unimodal" ? fit_unimodal : fit_scale_mixture)(sample_, centring_, start);
  }

 private:
  const FamilyFit& point_normal() {
    if (!point_normal_) point_normal_ = fit_point_normal(sample_, centring_);
    return *point_normal_;
  }

  const FamilyFit& npmle() {
    if (!npmle_) npmle_ = fit_npmle(sample_, centring_);
    return *npmle_;
  }

  const WeightedPoints& sample_;
  Centring centring_;
  std::optional<FamilyFit> point_normal_, npmle_;
};

void add_share(PriorMixture& total, double share, const PriorMixture& part) {
  for (PriorComponent component : part) {
    component.weight *= share;
    if (component.weight > 0) total.push_back(component);
  }
}

// Averages the families, each in proportion to e^score. Returns the penalty of the best.
double blend_families(const WeightedPoints& sample, Centring centring, Prior& prior) {
  // A family with less would cost time on every row and change nothing. The more rows, the more
  // alike are the families that fit them.
  const double least_odds = std::clamp(sample.rows / 2e5, 0.01, 0.5);
  Fitter fitter(sample, centring);
  std::vector<FamilyFit> fits;
  std::vector<double> odds;
  for (const Family& family : kFamilies) {
    if (centring.symmetric && !family.symmetric) break;
    if (family.counts_only && !is_count(sample.law)) break;
    fits.push_back(fitter.fit(family.name));
    odds.push_back(score(sample, fits.back()) - family.entry_penalty);
  }
  const auto best = std::max_element(odds.begin(), odds.end());
  const double top = *best;
  const double penalty = log_likelihood(sample, fits[best - odds.begin()].best) - top;
  for (double& value : odds) value = std::max(0.0, std::exp(value - top) - least_odds);
  const double total = std::accumulate(odds.begin(), odds.end(), 0.0);
  for (std::size_t f = 0; f < fits.size(); ++f) {
    if (odds[f] == 0) continue;
    prior.families[kFamilies[f].name] = odds[f] / total;
    add_share(prior.best, odds[f] / total, fits[f].best);
    add_share(prior.averaged, odds[f] / total, fits[f].averaged);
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
    const double sds = std::abs(point.x) / std::sqrt(std::max(sd * sd, point.variance));
    // The log-likelihood of a count falls only linearly, far from its own rate.
    return is_count(sample.law) ? std::min(sds, std::sqrt(2 * std::abs(point.x) / point.variance))
                                : sds;
  };
  std::vector<WeightedPoint> points;
  points.reserve(sample.size());
  for (std::size_t i = 0; i < sample.size(); ++i) {
    points.push_back(sample.point(i));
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
  return {make_sample(sample.law, {points.begin() + outliers, points.end()}),
          {points.begin(), points.begin() + outliers}};
}

void fit_one_family(const WeightedPoints& sample, Centring centring, const std::string& family,
                    Prior& prior) {
  FamilyFit fit = Fitter(sample, centring).fit(family);
  prior.families = {{family, 1}};
  prior.best = std::move(fit.best);
  prior.averaged = std::move(fit.averaged);
}

// For "auto", and for "point_normal", whose one slab would otherwise serve the outliers alone.
double fit_around_outliers(const WeightedPoints& sample, Centring centring,
                           const std::string& family, Prior& prior) {
  const auto [bulk, outliers] = split_outliers(sample, fewest_rows(centring));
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
  // A wide beta or gamma law lies mostly near 0, so for counts each sits further out instead.
  const bool counts = is_count(sample.law);
  PriorMixture tails;
  for (const WeightedPoint& outlier : outliers) {
    tails.push_back(
        {outlier.count / sample.rows, counts ? outlier.x : mean, counts ? 1 : std::abs(outlier.x)});
  }
  if (family == "auto")
    tails.push_back({1e-16, counts ? mean + 3 : mean, counts ? 2 : 1e3 * bulk.reach(0, 4)});
  for (PriorMixture* mixture : {&prior.best, &prior.averaged}) {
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
  std::sort(normals, mixture.end(), [](const auto& a, const auto& b) {
    return std::tie(a.rival, a.sd) < std::tie(b.rival, b.sd);
  });
  PriorMixture kept(mixture.begin(), normals);
  for (auto part = normals; part != mixture.end();) {
    const PriorComponent first = *part;
    const auto last = std::find_if(part, mixture.end(), [&](const PriorComponent& next) {
      return next.rival != first.rival || next.sd > kWidestRatioOfSds * first.sd ||
             std::abs(next.mean - first.mean) > kFurthestMean * first.sd;
    });
    kept.push_back(merged({&*part, static_cast<std::size_t>(last - part)}));
    part = last;
  }
  return kept;
}

bool is_distribution(const PriorMixture& mixture) {
  double total = 0;
  for (const PriorComponent& part : mixture) {
    if (!(part.weight >= 0 && part.sd >= 0 && std::isfinite(part.mean + part.sd))) return false;
    total += part.weight;
  }
  return std::abs(total - 1) < 1e-6;
}

}  // namespace

void check_family(const std::string& family, const std::string& normal_name) {
  const auto named = [&](const Family& known) {
    return family == known.name && !known.counts_only;
  };
  require(family == "auto" || std::any_of(std::begin(kFamilies), std::end(kFamilies), named),
          "prior is \"", family, "\": give \"auto\", \"", normal_name,
          "\", \"point_normal\", \"scale_mixture\", \"unimodal\", "
          "\"npmle\" or a fitted prior");
}

void check_fitted(const Prior& prior, std::size_t columns) {
  const std::size_t fitted = prior.trend.coefficients.size();
  const VariancePrior& variances = prior.variances;
  require(is_distribution(prior.best) && is_distribution(prior.averaged) && prior.unit > 0 &&
              std::isfinite(prior.unit + prior.target.value_or(0) + prior.target_sd) &&
              std::abs(prior.se_power) <= 2 && prior.trend.origin.size() == fitted &&
              prior.trend.covariance_root.size() == fitted * fitted && variances.df >= 0 &&
              variances.se > 0 && std::isfinite(variances.df + variances.se + variances.df_power),
          "prior is not a distribution: pass the prior of an earlier result, unchanged");
  require(columns == fitted, "prior was fitted with ", fitted, " covariates, and these data have ",
          columns, ": give the same columns");
}

PriorMixture robust_normal(const WeightedPoints& sample, Centring centring) {
  Prior prior;
  fit_around_outliers(sample, centring, "normal", prior);
  return prior.best;
}

double fit_mixtures(const WeightedPoints& sample, Centring centring, const std::string& family,
                    Prior& prior) {
  double penalty = 0;
  if (sample.rows < fewest_rows(centring) && is_count(sample.law)) {
    fit_one_family(sample, centring, "normal", prior);
  } else if (sample.rows < fewest_rows(centring)) {
    const double mean =
        std::inner_product(sample.x.begin(), sample.x.end(), sample.count.begin(), 0.0) /
        sample.rows;
    const double widest = *std::max_element(sample.variance.begin(), sample.variance.end());
    const double sd = 1e8 * std::max(sample.reach(0, 1), std::sqrt(widest));
    prior.families = {{"flat", 1}};
    prior.best = prior.averaged = {{1, centring.estimated ? mean : 0, sd}};
  } else if (family == "auto" || family == "point_normal") {
    penalty = fit_around_outliers(sample, centring, family, prior);
  } else {
    fit_one_family(sample, centring, family, prior);
  }
  prior.averaged = thinned(std::move(prior.averaged));
  return penalty;
}

}  // namespace locbayes::shrinkage
