// y = f + scale t, where t has Student's law
#include <algorithm>
#include <cmath>
#include <vector>

#include "noise/additive.hpp"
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

class StudentLaw : public AdditiveLaw {
 public:
  StudentLaw(double df, double scale, const Sample& sample, const noise::Student& given)
      : AdditiveLaw(scale, sample), given_(given), df_(df), least_scale_(sample.y_rounding()) {}

  Noise own_parameters() const override {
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

std::unique_ptr<Law> fit_law(const noise::Student& noise, Sample& sample) {
  const double df = noise.df.value_or(4);
  require(df >= 0.1 && df <= 1e6, "df must lie between 0.1 and 1e6, got ", df,
          ": leave it out to have it estimated, or choose gaussian noise");
  const double scale = noise.scale ? AdditiveLaw::given_scale(*noise.scale, "scale", sample)
                                   : residual_sd(sample) / (1 + 1 / df);
  return std::make_unique<StudentLaw>(df, std::max(scale, sample.y_rounding()), sample, noise);
}

}  // namespace locbayes
