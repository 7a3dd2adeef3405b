#include "fit/auto/recognise.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "fit/auto/centred_law.hpp"
#include "fit/auto/stand_in.hpp"
#include "fit/named.hpp"
#include "noise/evidence.hpp"
#include "noise/registry.hpp"

namespace locbayes::recognise {
namespace {

class Recogniser {
 public:
  Recogniser(const Sample& sample, const Tilings& method, bool is_pilot, int threads)
      : sample_(sample),
        tilings_(method),
        is_pilot_(is_pilot),
        threads_(threads),
        first_law_(make_law(noise::Gaussian{}, sample)),
        found_(sample, first_law_->scale(), threads) {}

  Fitted run() {
    const Noise chosen = diagnose();
    if (found_.events) fit_as_events(*found_.events);
    const bool is_gaussian = std::holds_alternative<noise::Gaussian>(chosen);
    const Noise law = is_gaussian ? finish_gaussian() : finish_under(chosen);
    NoiseEstimate& found = fitted_.noise;
    if (is_pilot_) {
      found.working_law = is_gaussian ? make_law(law_of_rows(), rows()) : found.law;
      found.working_sample = std::move(stand_in_);
    }
    found.law = make_law(law, sample_);
    found.local_scale = std::move(found_.size.local);
    found.findings.size_ratio = ratio_of_sizes(found.local_scale);
    return std::move(fitted_);
  }

 private:
  const Sample& rows() { return stand_in_ ? *stand_in_ : sample_; }

  // A Gaussian fit makes its own estimate of the size where it can, as under the named law.
  noise::Gaussian law_of_rows() const {
    if (!found_.fixes_sd()) return {};
    return {sample_.caller_scale(found_.size.sd * std::sqrt(long_run_factor(found_.phi)))};
  }

  // Each round fits a Gaussian curve under what is known of the noise, and learns more from what
  // the curve leaves. Plain Gaussian noise takes one round.
  Noise diagnose() {
    constexpr int kMostRounds = 7;
    for (int round = 1;; ++round) {
      stand_in_ = found_.is_plain() ? nullptr : gaussian_stand_in(sample_, found_);
      fitted_ =
          fit_named(rows(), stand_in_ || round > 1 ? make_law(law_of_rows(), rows()) : first_law_,
                    tilings_, threads_);
      found_.read(*fitted_.function,
                  fitted_.noise.law->scale() * std::sqrt(rows().weight_unit / sample_.weight_unit));
      const Change change = round < kMostRounds ? found_.learn() : Change::kNone;
      if (change == Change::kStructure) continue;
      Noise law = centred_law(found_, !is_pilot_);
      if (change == Change::kNone || !std::holds_alternative<noise::Gaussian>(law)) return law;
    }
  }

  void fit_as_events(const Events& found) {
    EventFit events = fit_events(found, *gaussian_stand_in(sample_, found_), tilings_, threads_);
    found_.set_local_size(std::move(events.sd));
    fitted_.function = std::move(events.curve);
    if (is_pilot_) stand_in_ = gaussian_stand_in(sample_, found_);
  }

  // These two return the law to report.
  Noise finish_gaussian() {
    NoiseFindings& findings = fitted_.noise.findings;
    findings.correlation = found_.phi;
    findings.skewness = found_.long_tail != 0 ? skewness(found_.residuals) : 0;
    findings.rounding = found_.plateaus.empty() ? 0 : found_.coarse.step * sample_.y_unit;
    for (const std::size_t place : found_.outliers)
      findings.outliers.push_back(found_.series.row(place));
    return noise::Gaussian{sample_.caller_scale(found_.size.sd)};
  }

  Noise finish_under(const Noise& law) {
    stand_in_ = found_.size.local.empty() ? nullptr : evened(sample_, found_);
    const std::shared_ptr<Law> made = make_law(law, rows());
    fitted_ = is_pilot_ && !made->needs_pilot() ? Fitted{{made}, nullptr}
                                                : fit_named(rows(), made, tilings_, threads_);
    return fitted_.noise.law->parameters();
  }

  const Sample& sample_;
  Tilings tilings_;
  bool is_pilot_;
  int threads_;
  std::shared_ptr<Law> first_law_;
  Fitted fitted_;
  Diagnosis found_;
  std::unique_ptr<Sample> stand_in_;
};

}  // namespace

Fitted fit_curve(const Sample& sample, const Tilings& method, bool is_pilot, int threads) {
  return Recogniser(sample, method, is_pilot, threads).run();
}

}  // namespace locbayes::recognise
