// y = f + scale t, where t has Student's law
#include <algorithm>
#include <cmath>
#include <vector>

#include "noise/additive.hpp"
#include "noise/registry.hpp"
#include "noise/residual_sd.hpp"
#include "noise/student_fit.hpp"

namespace locbayes {
namespace {

// -(df + 1) / 2 ln(1 + z² / df), where z = √w (y - f) / scale
LOCBAYES_VECTORISED void student(const Batch& batch, double df, double scale, Span<double> out) {
  const double factor = 1 / (df * scale * scale);
  for_readings(batch, out, [=](double y, double weight, double f) LOCBAYES_INLINE_LAMBDA {
    return -(df + 1) / 2 * simd::log(1 + factor * weight * (y - f) * (y - f));
  });
}

// In z the score is (df + 1) z / (df + z²), and the information (df + 1) / (df + 3).
LOCBAYES_VECTORISED void fisher_step(const Batch& batch, double df, double scale,
                                     Span<double> reading, Span<double> precision) {
  const double factor = 1 / (scale * scale);
  const double information = factor * (df + 1) / (df + 3);
  for_readings(batch, precision,
               [=](double /*y*/, double weight, double /*f*/)
                   LOCBAYES_INLINE_LAMBDA { return weight * information; });
  for_readings(batch, reading, [=](double y, double weight, double f) LOCBAYES_INLINE_LAMBDA {
    return f + (df + 3) * (y - f) / (df + factor * weight * (y - f) * (y - f));
  });
}

// Reweighted least squares: each reading stands for itself, with the precision (df + 1) / (df +
// z²). One by a cliff may well be right, and counts as nearer than it is.
LOCBAYES_VECTORISED void reweight(double df, double scale, const ScoringBlock& block) {
  const double* y = block.rows.y.data();
  const double* weight = block.rows.weight.data();
  const double* pilot = block.pilot.mean.data();
  const double* bias = block.pilot.bias.data();
  double* response = block.response.data();
  double* precision = block.precision.data();
  const std::size_t count = block.rows.size();
  LOCBAYES_INDEPENDENT
  for (std::size_t i = 0; i < count; ++i) {
    const double variance = scale * scale / weight[i];
    const double residual = y[i] - pilot[i];
    const double square = residual * residual / (variance + bias[i] * bias[i]);
    const double own = (df + 1) / (df + square) / variance;
    // A far reading would win a window of its own. Nearer and heavier, it has the same pull.
    const double nearer =
        simd::max(simd::max(std::sqrt(square) / 1000, own * residual * residual / 50), 1.0);
    response[i] = pilot[i] + residual / nearer;
    precision[i] = own * nearer;
  }
}

class StudentLaw : public AdditiveLaw {
 public:
  StudentLaw(double df, double scale, const Sample& sample, const noise::Student& given)
      : AdditiveLaw(scale, sample), given_(given), df_(df), least_scale_(sample.y_rounding()) {}

  Noise parameters() const override {
    return noise::Student{df_, given_.scale.value_or(caller_scale())};
  }
  bool needs_pilot() const override { return !given_.df || !given_.scale; }
  Likelihood likelihood() const override { return Likelihood::kGeneral; }
  std::optional<double> degrees_of_freedom() const override { return df_; }
  double largest_scale() const override { return scale() * std::sqrt((df_ + 3) / (df_ + 1)); }

  Variance variance() const override {
    return {df_ > 2 ? scale() * scale() * df_ / (df_ - 2) : kInfinity};
  }

  void log_likelihood(const Batch& batch, Span<double> out) const override {
    student(batch, df_, scale(), out);
  }

  void linearise(const Batch& batch, Span<double> reading, Span<double> precision) const override {
    fisher_step(batch, df_, scale(), reading, precision);
  }

  void working_responses(const ScoringBlock& block) const override {
    reweight(df_, scale(), block);
  }
  // The precisions have the mean 1, and Fisher's information is (df + 1) / (df + 3).
  ScoringPlan scoring_plan() const override { return {1, (df_ + 3) / (df_ + 1), 2}; }

  void refine(const Batch& batch, double spent) override {
    if (!needs_pilot() || spent > 0.9) return;
    const std::size_t stride = stride_for(batch.size());
    std::vector<double> squares;
    for (std::size_t i = 0; i < batch.size(); i += stride) {
      squares.push_back(batch.weight_at(i) * std::pow(batch.y[i] - batch.f[i], 2) / (1 - spent));
    }
    const StudentFit fit = fit_student(squares, {df_, scale()}, !given_.df, !given_.scale);
    df_ = fit.df;
    if (!given_.scale) refine_scale(std::max(fit.scale, least_scale_));
  }

 private:
  noise::Student given_;
  double df_;
  double least_scale_;
};

}  // namespace

RowRules row_rules(const noise::Student& /*noise*/) {
  RowRules rules{"student", Support::kAdditive};
  rules.ignores_low_outliers = rules.ignores_high_outliers = true;
  return rules;
}

std::unique_ptr<Law> fit_law(const noise::Student& noise, const Sample& sample) {
  const double df = noise.df.value_or(4);
  require(df >= 0.1 && df <= 1e6, "df must lie between 0.1 and 1e6, got ", df,
          ": leave it out to have it estimated, or choose gaussian noise");
  const double scale = noise.scale ? AdditiveLaw::given_scale(*noise.scale, "scale", sample)
                                   : residual_sd(sample) / (1 + 1 / df);
  return std::make_unique<StudentLaw>(df, std::max(scale, sample.y_rounding()), sample, noise);
}

}  // namespace locbayes
