#include "fit/auto/recognise.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "fit/auto/centred_law.hpp"
#include "fit/auto/stand_in.hpp"
#include "fit/named.hpp"
#include "noise/evidence.hpp"

namespace locbayes::recognise {
namespace {

class Recogniser {
 public:
  Recogniser(Sample& sample, const Method& method, int threads)
      : sample_(sample),
        method_(method),
        is_tilings_(std::holds_alternative<Tilings>(method)),
        tilings_(is_tilings_ ? std::get<Tilings>(method) : Tilings{}),
        threads_(threads),
        fitted_{make_law(noise::Gaussian{}, sample), nullptr},
        found_(sample, fitted_.law->scale(), threads) {}

  Fitted run() {
    const Noise chosen = diagnose();
    if (found_.events) fit_as_events(*found_.events);
    const Noise law =
        std::holds_alternative<noise::Gaussian>(chosen) ? finish_gaussian() : finish_under(chosen);
    if (!is_tilings_) fitted_.stand_in = std::move(stand_in_);
    fitted_.stand_in_law = std::exchange(fitted_.law, make_law(law, sample_));
    fitted_.local_size = std::move(found_.size.local);
    fitted_.findings.size_ratio = ratio_of_sizes(fitted_.local_size);
    return std::move(fitted_);
  }

 private:
  Sample& rows() { return stand_in_ ? *stand_in_ : sample_; }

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
      if (stand_in_ || round > 1) fitted_.law = make_law(law_of_rows(), rows());
      fitted_.curve = fit_curve(tilings_, rows(), *fitted_.law, threads_);
      found_.read(*fitted_.curve,
                  fitted_.law->scale() * std::sqrt(rows().weight_unit / sample_.weight_unit));
      const Change change = round < kMostRounds ? found_.learn() : Change::kNone;
      if (change == Change::kStructure) continue;
      Noise law = centred_law(found_, is_tilings_);
      if (change == Change::kNone || !std::holds_alternative<noise::Gaussian>(law)) return law;
    }
  }

  void fit_as_events(const Events& found) {
    EventFit events = fit_events(found, *gaussian_stand_in(sample_, found_), tilings_, threads_);
    found_.set_local_size(std::move(events.sd));
    fitted_.curve = std::move(events.curve);
    if (!is_tilings_) stand_in_ = gaussian_stand_in(sample_, found_);
  }

  // These two return the law to report.
  Noise finish_gaussian() {
    if (!is_tilings_) fitted_ = fit_named(rows(), law_of_rows(), method_, threads_);
    NoiseFindings& findings = fitted_.findings;
    findings.correlation = found_.phi;
    findings.skewness = found_.long_tail != 0 ? skewness(found_.residuals) : 0;
    findings.rounding = found_.plateaus.empty() ? 0 : found_.coarse.step * sample_.y_unit;
    for (const std::size_t place : found_.outliers)
      findings.outliers.push_back(found_.series.row(place));
    return is_tilings_ || found_.fixes_sd() ? noise::Gaussian{sample_.caller_scale(found_.size.sd)}
                                            : fitted_.law->parameters();
  }

  Noise finish_under(const Noise& law) {
    stand_in_ = found_.size.local.empty() ? nullptr : evened(sample_, found_);
    fitted_ = fit_named(rows(), law, method_, threads_);
    return fitted_.law->parameters();
  }

  Sample& sample_;
  const Method& method_;
  bool is_tilings_;
  Tilings tilings_;
  int threads_;
  Fitted fitted_;
  Diagnosis found_;
  std::unique_ptr<Sample> stand_in_;
};

}  // namespace

Fitted fit(Sample& sample, const Method& method, int threads) {
  return Recogniser(sample, method, threads).run();
}

}  // namespace locbayes::recognise
