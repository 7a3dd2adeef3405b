// With M(a, k) = Γ(a + k) / (Γ(a) k!), k events in n have the probability
//   M(a, k) M(b, n - k) / M(a + b, n)   or   M(a, k) (1 + r/n)^-k (1 + n/r)^-a.
#include "shrink/count_likelihood.hpp"

#include <algorithm>
#include <cmath>

#include "shrink/columns.hpp"
#include "shrink/two_points.hpp"
#include "support/gamma.hpp"
#include "support/parallel.hpp"
#include "support/simd.hpp"

namespace locbayes::shrinkage {
namespace {

template <class Use>
void each_informative_row(Values events, Values exposure, const Use& use) {
  for (std::size_t row = 0; row < events.size(); ++row) {
    if (row % 4096 == 0) checkpoint();
    const double k = events[row], n = at(exposure, row);
    if (is_informative(k, n)) use(k, n);
  }
}

// ln M(a, k), in the form that keeps the most digits. `log_factorial` gives ln k!.
class Multisets {
 public:
  explicit Multisets(double a) : a_(a), log_gamma_(log_gamma(a + 1)) {}

  template <class LogFactorial>
  double at(double k, const LogFactorial& log_factorial) const {
    if (k < a_) return log_rising(a_, k) - log_factorial();
    return log_rising(k + 1, a_) + std::log(a_ / (a_ + k)) - log_gamma_;
  }

 private:
  double a_, log_gamma_;
};

// The same, remembered for the small whole k.
class KnownMultisets {
 public:
  KnownMultisets(double a, std::size_t rows)
      : multisets_(a), known_(std::min<std::size_t>(rows, 1U << 16U), NAN) {}

  double operator()(double k) {
    const auto compute = [&] { return multisets_.at(k, [k] { return log_gamma(k + 1); }); };
    const auto index = static_cast<std::size_t>(k);
    if (index >= known_.size() || static_cast<double>(index) != k) return compute();
    if (std::isnan(known_[index])) known_[index] = compute();
    return known_[index];
  }

 private:
  Multisets multisets_;
  std::vector<double> known_;
};

// Cells along one column, each of which becomes two terms of a tally.
class TallyCells {
 public:
  void add(double place, double value, double times = 1) {
    const auto index = static_cast<std::size_t>(place);
    if (index >= cells_.size()) cells_.resize(index + 1);
    cells_[index].add(value, times);
  }

  // The fourth derivative of ln Γ(a + k) is below 2/k³, so cells k^¾/8 wide all err alike.
  void add_count(double count) { add(32 * std::sqrt(std::sqrt(count)), count); }

  Tally tally() const {
    Tally tally;
    for (const TwoPoints& cell : cells_) {
      if (cell.weight == 0) continue;
      cell.each(1e-20, [&](double step, double weight) {
        tally.value.push_back(std::max(cell.origin + cell.shift() + step, 0.0));
        tally.weight.push_back(weight);
      });
    }
    return tally;
  }

 private:
  std::vector<TwoPoints> cells_;
};

Tally with_factorials(Tally tally) {
  for (const double k : tally.value) tally.log_factorial.push_back(log_gamma(k + 1));
  return tally;
}

double sum_multisets(const Tally& tally, double a) {
  const Multisets multisets(a);
  double sum = 0;
  for (std::size_t i = 0; i < tally.value.size(); ++i)
    sum += tally.weight[i] * multisets.at(tally.value[i], [&] { return tally.log_factorial[i]; });
  return sum;
}

LOCBAYES_INLINE double log_one_plus(double ratio) {
  const double x = simd::min(ratio, 1e300);
  const double rounded = 1 + x;
  return simd::log(rounded) + (x - (rounded - 1)) / rounded;
}

// Σ weight · ln(1 + n/r), or else Σ weight · ln(1 + r/n)
LOCBAYES_VECTORISED double sum_dilution(Values n, Values weight, double r, bool inverse) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < n.size(); ++i) {
    const double own = n[i];
    sum += weight[i] * log_one_plus((inverse ? r : own) / (inverse ? own : r));
  }
  return sum;
}

// Cells in ln n. A row's error grows with its events, and with the fourth power of their width.
void tally_exposures(Values events, Values exposure, CountSummary& summary) {
  double least = kInfinity, most = 0, most_events = 0;
  each_informative_row(events, exposure, [&](double k, double n) {
    least = std::min(least, n), most = std::max(most, n), most_events = std::max(most_events, k);
  });
  const double origin = simd::log(least);
  const double density = 4 * std::sqrt(std::sqrt(most_events + 1));
  if (density * (simd::log(most) - origin) >= summary.rows) {
    each_informative_row(events, exposure, [&](double k, double n) {
      summary.exposures.value.push_back(n);
      summary.events_by_exposure.weight.push_back(k);
    });
    summary.events_by_exposure.value = summary.exposures.value;
    summary.exposures.weight.assign(summary.exposures.value.size(), 1);
    return;
  }
  TallyCells plain, weighted;
  each_informative_row(events, exposure, [&](double k, double n) {
    const double log_ratio = std::max(simd::log(n) - origin, 0.0);
    plain.add(density * log_ratio, log_ratio);
    weighted.add(density * log_ratio, log_ratio, k);
  });
  summary.exposures = plain.tally();
  summary.events_by_exposure = weighted.tally();
  for (Tally* tally : {&summary.exposures, &summary.events_by_exposure}) {
    for (double& value : tally->value) value = std::exp(origin + value);
  }
}

}  // namespace

double log_likelihood(CountModel model, const PseudoCounts& prior, Values events, Values exposure) {
  double sum = 0;
  KnownMultisets of_events(prior.events, events.size());
  if (model == CountModel::kBetaBinomial) {
    KnownMultisets of_failures(prior.exposure - prior.events, events.size());
    KnownMultisets of_trials(prior.exposure, events.size());
    each_informative_row(events, exposure, [&](double k, double n) {
      sum += of_events(k) + of_failures(n - k) - of_trials(n);
    });
  } else {
    each_informative_row(events, exposure, [&](double k, double n) {
      sum += of_events(k) - prior.events * log_one_plus(n / prior.exposure) -
             k * log_one_plus(prior.exposure / n);
    });
  }
  return sum;
}

CountSummary::CountSummary(CountModel model, Values row_events, Values row_exposure)
    : binomial(model == CountModel::kBetaBinomial) {
  TallyCells event_cells, failure_cells, trial_cells;
  each_informative_row(row_events, row_exposure, [&](double k, double n) {
    rows += 1, total_events += k, total_exposure += n;
    event_cells.add_count(k);
    if (!binomial) return;
    failure_cells.add_count(n - k);
    trial_cells.add_count(n);
  });
  events = with_factorials(event_cells.tally());
  failures = with_factorials(failure_cells.tally());
  exposures = with_factorials(trial_cells.tally());
  if (!binomial && rows > 0) tally_exposures(row_events, row_exposure, *this);
}

double CountSummary::log_likelihood(const PseudoCounts& prior) const {
  checkpoint();
  const double shared = sum_multisets(events, prior.events);
  if (binomial) {
    return shared + sum_multisets(failures, prior.exposure - prior.events) -
           sum_multisets(exposures, prior.exposure);
  }
  const double rate = prior.exposure;
  return shared - prior.events * sum_dilution(exposures.value, exposures.weight, rate, false) -
         sum_dilution(events_by_exposure.value, events_by_exposure.weight, rate, true);
}

}  // namespace locbayes::shrinkage
