// What the rest of the core needs to know of a noise law.
#pragma once

#include <memory>
#include <optional>

#include "data/sample.hpp"
#include "locbayes/noise.hpp"
#include "support/range.hpp"
#include "support/simd.hpp"

namespace locbayes {

/// The form of one point's likelihood as a function of f. It decides how a posterior is computed.
enum class Likelihood {
  kQuadratic,  // exp(-w (y - f)² / 2 size²)
  kBand,       // 1 where |y - f| ≤ size / √w
  kCeiling,    // 1/f where f ≥ y
  kEdge,       // exp(-√w |y - f| / size) where y lies on the law's side of f
  kFamily,     // ln L has the slope w (y - f) / V(f), so readings at one f merge into their mean
  kGeneral,    // known by its values alone
};

/// V(f), the variance of a reading of weight 1.
struct Variance {
  double constant = 0;
  double linear = 0;
  double square = 0;

  LOCBAYES_INLINE double operator()(double f) const { return constant + f * (linear + f * square); }
};

/// Readings, each with a weight and a value of f. `weight` may be empty, which means 1.
struct Batch {
  Values y;
  Values weight;
  Values f;

  std::size_t size() const { return y.size(); }
  LOCBAYES_INLINE double weight_at(std::size_t i) const { return weight.empty() ? 1 : weight[i]; }
};

/// Writes `of(y, weight, f)` for each reading, in loops that vectorise.
template <class Function>
LOCBAYES_INLINE void for_readings(const Batch& batch, Span<double> out, Function of) {
  const double* y = batch.y.data();
  const double* weight = batch.weight.data();
  const double* f = batch.f.data();
  const std::size_t count = batch.size();
  if (batch.weight.empty()) {  // NOLINT(bugprone-branch-clone): the loops differ in their weights
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) out[i] = of(y[i], 1.0, f[i]);
  } else {
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) out[i] = of(y[i], weight[i], f[i]);
  }
}

/// A few thousand residuals fix the shape of a law closely enough. This step leaves that many.
inline std::size_t stride_for(std::size_t rows) { return 1 + rows / 8193; }

/// A law fitted to one sample, in that sample's units of y and of weight.
class Law {
 public:
  virtual ~Law() = default;

  /// The parameters, in the caller's units.
  Noise parameters() const { return stands_for_ ? *stands_for_ : own_parameters(); }
  /// Makes a built-in law report the custom density that it has been found to equal.
  void stand_for(const noise::Custom& custom) { stands_for_ = custom; }

  virtual Likelihood likelihood() const = 0;

  /// ln g(y, f) for each reading, up to a term that f does not enter. -∞ where f cannot produce y.
  virtual void log_likelihood(const Batch& batch, Span<double> out) const = 0;

  /// A step of Fisher scoring: a Gaussian fit to these readings, with these precisions, moves f
  /// toward the most likely one. Not for the forms with a sharp edge.
  virtual void linearise(const Batch& batch, Span<double> reading, Span<double> precision) const;

  /// The f that each reading alone makes likeliest: `y` itself, or values kept in `storage`.
  virtual Values likeliest(Values y, Buffer<double>& /*storage*/) const { return y; }

  virtual Variance variance() const = 0;
  /// The values that f may take.
  virtual Range range() const { return {}; }
  /// The same, less the ends at which a reading would have no variance and count without limit.
  virtual Range inner_range() const { return range(); }

  /// 1 if every reading lies above f, -1 if below, and 0 otherwise.
  virtual int side() const { return 0; }

  /// The error of a window of N points falls as N^(-1/γ).
  virtual int gamma() const { return 2; }

  /// The size of the noise at weight 1, or its mean size where that follows f.
  virtual double scale() const = 0;

  /// The size of the noise where it is largest, at weight 1.
  virtual double largest_scale() const { return scale(); }

  /// The same, or a rougher estimate that costs far less.
  virtual double rough_scale() const { return scale(); }

  /// Whether the size is a first estimate, which a method may replace by a better one.
  virtual bool scale_is_estimated() const { return false; }
  virtual void refine_scale(double /*size*/) {}

  /// Whether a parameter is a mere guess until `refine` has seen a fit.
  virtual bool needs_pilot() const { return false; }
  /// Estimates the missing parameters from a fit that has spent this share of the batch's degrees
  /// of freedom.
  virtual void refine(const Batch& /*batch*/, double /*spent*/) {}

  /// ν, if ln g is Student's -(ν + 1)/2 ln(1 + w (y - f)² / ν size²). Products of such terms need
  /// few logarithms.
  virtual std::optional<double> degrees_of_freedom() const { return std::nullopt; }

  /// Readings below this count as this.
  virtual double lowest_reading() const { return -kInfinity; }

  /// The c₃ of a constant in E Z(u)^(1/m) ≤ exp(-c₃ |u|^γ), where |f| ≤ `bound`. 0 if none exists.
  virtual double separation(double m, double bound) const;

  /// Lepski's threshold in posterior standard deviations, as bench/calibrate.py finds it.
  virtual double calibrated_rho(int degree, double m) const;

 private:
  virtual Noise own_parameters() const = 0;

  std::optional<Noise> stands_for_;
};

/// Checks the sample against the law and estimates the parameters that are missing. A law whose
/// scale differs by row folds that into the sample's weights. Counts become rates or proportions.
std::unique_ptr<Law> make_law(const Noise& noise, Sample& sample);

// One for each law.
std::unique_ptr<Law> fit_law(const noise::Gaussian& noise, Sample& sample);
std::unique_ptr<Law> fit_law(const noise::Uniform& noise, Sample& sample);
std::unique_ptr<Law> fit_law(const noise::MultiplicativeUniform& noise, Sample& sample);
std::unique_ptr<Law> fit_law(const noise::Student& noise, Sample& sample);
std::unique_ptr<Law> fit_law(const noise::Exponential& noise, Sample& sample);
std::unique_ptr<Law> fit_law(const noise::Poisson& noise, Sample& sample);
std::unique_ptr<Law> fit_law(const noise::Gamma& noise, Sample& sample);
std::unique_ptr<Law> fit_law(const noise::Binomial& noise, Sample& sample);
std::unique_ptr<Law> fit_law(const noise::Custom& noise, Sample& sample);

}  // namespace locbayes
