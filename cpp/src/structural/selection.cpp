#include "structural/selection.hpp"

#include <algorithm>
#include <cmath>

#include "structural/parameters.hpp"
#include "structural/tuning.hpp"

namespace locbayes::structural {
namespace {

constexpr int kMostCycles = 5;
constexpr double kClearGain = 50;

// The logarithm hardly differs from the identity over a narrow range.
bool may_multiply(const Sample& sample) {
  return sample.lowest_y >= 0 && sample.highest_y > 1.2 * sample.lowest_y;
}

// Enough rows of a long series to choose its model
std::optional<Sample> some_runs(const Sample& sample) {
  std::vector<std::size_t> rows =
      runs_of_rows(sample.y.size(), std::max<std::size_t>(3072, sample.y.size() / 64), 512);
  if (rows.size() == sample.y.size()) return std::nullopt;
  return sample.pick(rows);
}

// Whether an innovation is larger than normal noise would make one
bool has_surprise(Values innovations) {
  const double limit = 2 * std::log(innovations.size()) + tuning::kOutlierMargin;
  return std::any_of(innovations.begin(), innovations.end(),
                     [limit](double z) { return z * z > limit; });
}

class ModelSelection {
 public:
  ModelSelection(const Sample& sample, const ModelRequest& request, int threads)
      : whole_(sample),
        some_(some_runs(sample)),
        sample_(some_ ? *some_ : sample),
        request_(request),
        best_(sample_, request.step, request.link.value_or(Link::kIdentity), request.are_coarse,
              threads) {}

  std::optional<ModelTrial> run(bool needs_cycle) {
    for (const Period& period : request_.given) best_.add(period, true, false);
    if (is_periodic(whole_, request_.given)) best_.flatten();
    if (!add_one_of(request_.candidates)) {
      if (needs_cycle && request_.given.empty()) return std::nullopt;
      best_.settle();
    }
    choose_link();
    ModelTrial chosen = for_all_rows();
    Buffer<double> left = chosen.standardised_innovations();
    for (int tries = 1;
         tries < kMostCycles && request_.given.empty() && !best_.model.cycles.empty(); ++tries) {
      if (!add_one_of(find_periods(whole_.x, left, request_.step, request_.usual))) break;
      chosen = for_all_rows();
      left = chosen.standardised_innovations();
    }
    if (some_ && has_surprise(left)) {
      chosen.renew();
      left = chosen.standardised_innovations();
    }
    if (chosen.offset > 0) {
      chosen.fit_mean();
    } else {
      if (chosen.link == Link::kLog) {
        chosen.fit_counting_noise();
        left = chosen.standardised_innovations();
      }
      chosen.fit_volatility(std::move(left));
    }
    // Noise that grows with the level, or comes in bursts, can pass for a faint cycle until now.
    if (last_gain_ > kClearGain) return chosen;
    ModelTrial rival = chosen;
    rival.model.cycles.pop_back();
    rival.refit();
    return chosen.score() - last_penalty_ > rival.score() ? chosen : rival;
  }

 private:
  struct CycleTrial {
    ModelTrial trial;
    int divisor;
    bool has_room;
    double score;

    const Period& period() const { return trial.model.cycles.back().period; }
  };

  ModelTrial for_all_rows() const { return some_ ? best_.with_sample(whole_) : best_; }

  void choose_link() {
    if (request_.link || !may_multiply(whole_)) return;
    ModelTrial other = best_.with_link(Link::kLog);
    other.settle();
    if (other.score() > best_.score()) best_ = std::move(other);
  }

  static CycleTrial with_cycle(ModelTrial trial, const Period& period, bool is_exact) {
    // Jumps may have stood in for the cycle, and would go on doing so.
    for (Observation& row : trial.rows) row.jump = 0;
    const bool has_room = trial.add(period, is_exact);
    const int divisor = trial.settle();
    const double score = trial.score();
    return {std::move(trial), divisor, has_room, score};
  }

  // The usual period that the span cannot tell from this length, or else a whole number of steps
  PeriodCandidate rounded(double length) const {
    const double reach = length * std::min(length / sample_.span(), 0.1) / 2;
    const Period* nearest = nullptr;
    for (const Period& period : request_.usual) {
      if (std::abs(period.length - length) <
          (nearest == nullptr ? reach : std::abs(nearest->length - length)))
        nearest = &period;
    }
    if (nearest != nullptr) return {*nearest, true};
    return {{std::max(std::rint(length / request_.step), 2.0) * request_.step}, false};
  }

  bool divides(const Period& part, const Period& period) const {
    return harmonic_order(part.length, period.length,
                          std::min(whole_.span(), 4096 * request_.step)) > 0;
  }

  // Of the longest cycle so far
  bool is_low_multiple(const Period& period) const {
    Period longest;
    for (const Cycle& cycle : best_.model.cycles) {
      if (cycle.period.length > longest.length) longest.length = cycle.period.length;
    }
    return period.length > 1.5 * longest.length && period.length < 13 * longest.length &&
           divides(longest, period);
  }

  // A harmonic of one of the model's cycles is a reason to renew that. A harmonic of a usual
  // multiple of one, as a week is of a day, is a reason to try the multiple.
  PeriodCandidate with_family(const PeriodCandidate& candidate) const {
    for (const Cycle& cycle : best_.model.cycles) {
      if (divides(candidate.period, cycle.period)) return {cycle.period, cycle.is_exact};
    }
    for (const Period& usual : request_.usual) {
      if (is_low_multiple(usual) && divides(candidate.period, usual)) return {usual, true};
    }
    return candidate;
  }

  bool add_one_of(const std::vector<PeriodCandidate>& candidates) {
    std::optional<CycleTrial> winner;
    double last_length = 0;
    for (PeriodCandidate candidate : candidates) {
      candidate = with_family(candidate);
      if (candidate.period.length == last_length) continue;
      last_length = candidate.period.length;
      std::optional<CycleTrial> found = try_cycle(candidate);
      if (found && (!winner || found->score > winner->score)) winner = std::move(found);
    }
    if (!winner) return false;
    // The rival has the same outliers and jumps, lest it take the cycle's peaks for some.
    ModelTrial rival = best_;
    rival.rows = winner->trial.rows;
    rival.refit();
    const double gain = winner->score - std::max(rival.score(), best_.score());
    if (!(gain > 0)) return false;
    last_gain_ = winner->trial.model.cycles.size() > best_.model.cycles.size() ? gain : kInfinity;
    last_penalty_ = winner->trial.score() - winner->score;
    best_ = std::move(winner->trial);
    return true;
  }

  // The score bears the cycle's penalty.
  std::optional<CycleTrial> try_cycle(PeriodCandidate candidate) const {
    if (candidate.period.length < 1.9 * request_.step) return std::nullopt;
    // The parameters are good enough for a first look, unless they have bent to follow a longer
    // cycle.
    if (!best_.model.cycles.empty() && !(candidate.is_usual && is_low_multiple(candidate.period))) {
      ModelTrial first = best_;
      first.add(candidate.period, true);
      if (first.score() < best_.score() + tuning::kPeriodPenalty) return std::nullopt;
    }
    CycleTrial found = with_cycle(best_, candidate.period, candidate.is_usual);
    if (found.divisor > 1) {
      candidate = {{found.period().length / found.divisor}, false};
      CycleTrial shorter = with_cycle(best_, candidate.period, false);
      if (shorter.score > found.score - tuning::kOddLengthPenalty) found = std::move(shorter);
    } else if (candidate.is_usual && gain_from_free_length(found.trial.model, found.trial.rows) >
                                         tuning::kUnusualLengthPenalty) {
      found = with_cycle(found.trial, {candidate.period.length}, false);
    }
    candidate.is_usual = found.trial.model.cycles.back().is_exact;
    if (!candidate.is_usual) {
      const PeriodCandidate round = rounded(found.period().length);
      ModelTrial base = found.trial;
      base.model.cycles.back().period = round.period;
      // A length that is far off needs no fit to tell.
      if (base.score() > found.score - 10 * tuning::kOddLengthPenalty) {
        CycleTrial exact = with_cycle(std::move(base), round.period, true);
        if (exact.score > found.score - (round.is_usual ? tuning::kUnusualLengthPenalty
                                                        : tuning::kOddLengthPenalty / 2)) {
          found = std::move(exact);
          candidate = round;
        }
      }
    }
    // A long, sharp shape is better left to the tiles than cut short.
    if (!found.has_room && !candidate.is_usual) return std::nullopt;
    if (found.period().length < 2 * request_.min_width) return std::nullopt;
    // Where the noise's size follows the cycle, chance gains are larger.
    double squares = 0;
    double fourths = 0;
    for (const double z : found.trial.standardised_innovations()) {
      squares += z * z;
      fourths += std::pow(std::min(z * z, 16.0), 2);
    }
    const double kurtosis = std::clamp(fourths * sample_.size() / (squares * squares), 3.0, 9.0);
    found.score -=
        kurtosis / 3 *
        (tuning::kPeriodPenalty + (candidate.is_usual ? 0.75 : 1.75) * std::log(sample_.size()));
    return found;
  }

  const Sample& whole_;
  std::optional<Sample> some_;
  const Sample& sample_;
  const ModelRequest& request_;
  ModelTrial best_;
  /// Of the cycle that was found last
  double last_gain_ = kInfinity;
  double last_penalty_ = 0;
};

}  // namespace

bool is_periodic(const Sample& sample, const std::vector<Period>& given) {
  return std::any_of(given.begin(), given.end(),
                     [&](const Period& period) { return sample.span() < 1.25 * period.length; });
}

std::optional<ModelTrial> select_model(const Sample& sample, const ModelRequest& request,
                                       bool needs_cycle, int threads) {
  return ModelSelection(sample, request, threads).run(needs_cycle);
}

}  // namespace locbayes::structural
