// y = f + scale t, where t has Student's law
#include <algorithm>
#include <cmath>
#include <vector>

#include "noise/additive.hpp"
#include "noise/residual_sd.hpp"
#include "noise/student_fit.hpp"

namespace locbayes {
namespace {

class StudentLaw : public AdditiveLaw {
 public:
  StudentLaw(double df, double scale, const Sample& sample, const noise::Student& given)
      : AdditiveLaw(scale, sample), given_(given), df_(df), least_scale_(sample.y_rounding()) {}

  Noise parameters() const override {
    return noise::Student{df_, given_.scale.value_or(caller_size())};
  }
  bool needs_pilot() const override { return !given_.df || !given_.scale; }
  Likelihood likelihood() const override { return Likelihood::kGeneral; }
  double largest_size() const override { return size() / std::sqrt(information()); }

  Variance variance() const override {
    return {df_ > 2 ? size() * size() * df_ / (df_ - 2) : kInfinity};
  }

  // -(df + 1) / 2 ln(1 + z² / df)
  void log_likelihood(const Batch& batch, Span<double> out) const override {
    for_residuals(batch, out, [df = df_](double z) { return z * z / df; });
    log_kernel(-(df_ + 1) / 2, out);
  }

  // The score is (df + 1) z / (df + z²), in units of √w / scale.
  void linearise(const Batch& batch, Span<double> reading, Span<double> precision) const override {
    const double inverse_square = 1 / (size() * size());
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const double residual = batch.y[i] - batch.f[i];
      const double weight = batch.weight_at(i) * inverse_square;
      reading[i] = batch.f[i] + (df_ + 3) * residual / (df_ + weight * residual * residual);
      precision[i] = weight * information();
    }
  }

  void refine(const Batch& batch, double spent) override {
    if (!needs_pilot() || spent > 0.9) return;
    const std::size_t stride = 1 + batch.size() / kMostResiduals;
    std::vector<double> squares;
    for (std::size_t i = 0; i < batch.size(); i += stride) {
      squares.push_back(batch.weight_at(i) * std::pow(batch.y[i] - batch.f[i], 2) / (1 - spent));
    }
    const StudentFit fit = fit_student(squares, {df_, size()}, !given_.df, !given_.scale);
    df_ = fit.df;
    if (!given_.scale) refine_size(std::max(fit.scale, least_scale_));
  }

 private:
  LOCBAYES_VECTORISED static void log_kernel(double power, Span<double> values) {
#pragma omp simd
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = power * simd::log(1 + values[i]);
  }

  double information() const { return (df_ + 1) / (df_ + 3); }

  noise::Student given_;
  double df_;
  double least_scale_;
};

}  // namespace

std::unique_ptr<Law> fit_law(const noise::Student& noise, Sample& sample) {
  const double df = noise.df.value_or(4);
  require(df >= 0.1 && df <= 1e6, "df must lie between 0.1 and 1e6, got ", df,
          ": leave it out to have it estimated, or choose gaussian noise");
  const double scale = noise.scale ? AdditiveLaw::given_size(*noise.scale, "scale", sample)
                                   : residual_sd(sample) / (1 + 1 / df);
  return std::make_unique<StudentLaw>(df, scale, sample, noise);
}

}  // namespace locbayes
