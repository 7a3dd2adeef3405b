// The laws whose density has no sharp edge.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "smooth/scattered/job.hpp"

namespace locbayes::scattered {

Output fit_quadratic(Job& job, Law& law) {
  const double variance = law.scale() * law.scale();
  if (law.scale_is_estimated()) {
    law.refine_scale(std::sqrt(fit_unknown_dispersion(job, variance)));
    return {};
  }
  const double stated = std::max(variance, job.least_variance());
  do {
    job.smooth({Link::kIdentity, {1}, stated});
    job.pilot(stated);
  } while (job.enlarge_backdrop());
  return {};
}

// The backdrop is fitted through the law's link. The tiles are fitted to the readings themselves,
// weighted by the variance at the backdrop, which leaves them unbiased however rough that is.
Output fit_family(Job& job, Law& law) {
  constexpr double kLeastDispersion = 1e-9;  // as a share of the first estimate
  const Sample& sample = job.sample;
  const Range range = job.range = law.range();
  const Link link = range.high < kInfinity ? Link::kLogit : Link::kLog;
  const Variance variance = law.variance();
  for (Index i = 0; i < sample.size(); ++i) job.y[i] = std::max(job.y[i], law.lowest_reading());
  job.smooth({link, variance, law.needs_pilot() ? kLeastDispersion : 1,
              law.needs_pilot() ? kInfinity : 1});
  // Near an end of the range the variance vanishes. So it is taken farther in, by the doubt in f
  // and by the rate that would leave one event in a window.
  const double total = std::reduce(job.weight.begin(), job.weight.end());
  const double unseen = variance.linear * job.backdrop().freedom() / total;
  for (Index i = 0; i < sample.size(); ++i) {
    const double f = job.beliefs().value[i];
    const double margin = std::sqrt(job.beliefs().within[i]) + unseen;
    // A proportion's variance is the same at f and at 1 - f.
    const double room = std::min(f, range.high - f);
    job.weight[i] /= variance(std::min(std::hypot(room, margin), range.high / 2));
  }
  double dispersion = std::min(job.backdrop().dispersion(), 1.0);
  for (int round = 0; round < 4; ++round) {
    job.pilot(dispersion);
    if (!law.needs_pilot()) break;
    job.refine(law);
    const double ratio =
        std::max(law.variance().square / variance.square, kLeastDispersion) / dispersion;
    if (ratio > 0.75 && ratio < 1.33) break;
    dispersion *= ratio;
  }
  return {};
}

// Reweighted least squares: each stand-in is the f that its reading alone makes likeliest, with the
// precision that gives it the law's own score at the last fit.
Output fit_general(Job& job, Law& law) {
  constexpr int kRounds = 4;
  constexpr double kMostMisfit = 50;  // the χ² of one stand-in
  const Sample& sample = job.sample;
  const std::size_t count = job.size();
  const Range range = job.range = law.range();
  Buffer<double> storage;
  const Values likeliest = law.likeliest(job.readings(), storage);
  if (!job.has_pilot()) {
    std::copy(likeliest.begin(), likeliest.end(), job.y.begin());
    job.clip_spikes(law.scale());
    fit_unknown_dispersion(job, kInfinity);
  }
  std::vector<double> f(count), reading(count), information(count);
  double inflation = 1;
  for (int round = 0; round < kRounds; ++round) {
    job.refine(law);
    const double variance = std::max(law.scale() * law.scale(), job.least_variance());
    for (Index i = 0; i < sample.size(); ++i) {
      // A reading by a cliff may well be right, and counts as nearer than it is.
      const HeldOut others = job.held_out(i);
      const double nearer = 1 / std::sqrt(1 + others.doubt * job.given_weight(i) / variance);
      const double fit = (others.mean + job.beliefs().value[i]) / 2;
      f[i] = std::clamp(likeliest[i] + nearer * (fit - likeliest[i]), range.low, range.high);
    }
    law.linearise({job.readings(), sample.weight, f}, reading, information);
    double total = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const double reach = likeliest[i] - f[i];
      const double blind = 1e-6 / information[i];
      const double secant = ((reading[i] - f[i]) * reach + blind) / (reach * reach + blind);
      const double factor = secant > 1e-200 ? std::min(secant, 10.0) : 1e-200;
      total += factor;
      const double per_weight = information[i] / sample.weight_at(static_cast<Index>(i));
      const double precision =
          factor * std::min(per_weight, 1 / job.least_variance()) * job.given_weight(i);
      // A far reading would pass for noise everywhere. Nearer and heavier, it has the same score.
      const double nearer = std::max(1.0, precision * reach * reach / kMostMisfit);
      job.y[i] = f[i] + reach / nearer;
      job.weight[i] = precision * nearer;
    }
    inflation = std::max(total / count, 1.0);
    job.smooth({});
    job.pilot(1);
  }
  job.refine(law);
  return {false, inflation};
}

}  // namespace locbayes::scattered
