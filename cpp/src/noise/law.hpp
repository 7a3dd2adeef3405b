// What the rest of the core knows of a noise law.
#pragma once

#include <memory>
#include <optional>

#include "data/responses.hpp"
#include "data/sample.hpp"
#include "locbayes/noise.hpp"
#include "noise/link.hpp"
#include "support/range.hpp"
#include "support/simd.hpp"

namespace locbayes {

/// The form of one point's likelihood as a function of f. It decides how a posterior is computed.
enum class Likelihood {
  kQuadratic,  // exp(-w (y - f)² / 2 scale²)
  kBand,       // 1 where |y - f| ≤ scale / √w
  kCeiling,    // 1/f where f ≥ y
  kEdge,       // exp(-√w |y - f| / scale) where y lies on the law's side of f
  kFamily,     // ln L has the slope w (y - f) / V(f), so readings at one f merge into their mean
  kGeneral,    // known by its values alone
};

/// V(f), the variance of a reading of weight 1.
struct Variance {
  double constant = 0;
  double linear = 0;
  double square = 0;
  /// The parts of `square` and of `linear` that a reading's weight does not divide.
  double overdispersion = 0;
  double linear_overdispersion = 0;

  LOCBAYES_INLINE double operator()(double f) const { return constant + f * (linear + f * square); }
  /// For a reading of any weight.
  LOCBAYES_INLINE double operator()(double f, double weight) const {
    const double divided = linear - linear_overdispersion + f * (square - overdispersion);
    return (constant + f * divided) / weight + f * (linear_overdispersion + f * overdispersion);
  }
};

/// Readings, each with a weight and a value of f. `weight` may be empty, which means 1.
struct Batch {
  Values y;
  Values weight;
  Values f;
  /// The standard deviation of each f, where it comes from a smoother.
  Values f_sd{};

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

/// Consecutive rows, few enough to stay in the cache, and where their working responses go. Every
/// array has a value for each row.
struct ScoringBlock {
  static constexpr std::size_t kMostRows = 1024;

  WeightedRows rows;
  Link link;
  Pilot pilot;
  Span<double> response;
  Span<double> precision;
  /// Where the block starts among the sample's rows.
  std::size_t first_row = 0;
};

/// Responses for a first fit, which need no pilot.
struct FirstResponses {
  Responses responses;
  /// Whether some may lie so far out that they must be winsorised.
  bool have_long_tails = false;
  /// Whether no pilot would change them, so that the first fit is also the last.
  bool are_final = false;
};

struct ScoringPlan {
  /// The factors on the working responses' variance as the smoother chooses its windows, and in
  /// the bands.
  double variance_for_windows = 1;
  double variance_for_bands = 1;
  int least_passes = 1;
};

/// Noise that is additive on the link's scale, and has a sharp edge there: uniform, or exponential.
struct Edge {
  /// 1 if the readings lie above f, -1 if below, and 0 if within `scale` on either side.
  int side;
  double scale;
  bool scale_is_estimated;
  Link link;
  double lowest_reading;
};

/// A law fitted to one sample, in that sample's units of y and of weight.
class Law {
 public:
  virtual ~Law() = default;

  /// The parameters, in the caller's units.
  virtual Noise parameters() const = 0;

  virtual Likelihood likelihood() const = 0;
  /// ln g(y, f) for each reading, up to a term that f does not enter. -∞ where f cannot produce y.
  virtual void log_likelihood(const Batch& batch, Span<double> out) const = 0;

  /// The f that each reading alone makes likeliest: `y` itself, or values kept in `storage`.
  virtual Values likeliest(Values y, Buffer<double>& /*storage*/) const { return y; }
  /// Readings below this count as this.
  virtual double lowest_reading() const { return -kInfinity; }

  virtual Variance variance() const = 0;
  /// The values that f may take.
  virtual Range range() const { return {}; }
  /// The same, less the ends at which a reading would have no variance and count without limit.
  virtual Range inner_range() const { return range(); }

  /// 1 if every reading lies above f, -1 if below, and 0 otherwise.
  virtual int side() const { return 0; }
  /// Unless the density is smooth.
  std::optional<Edge> edge() const;

  /// The scale of the noise at weight 1, or its mean scale where that follows f.
  virtual double scale() const = 0;
  /// The same, or a rougher estimate that costs far less.
  virtual double rough_scale() const { return scale(); }
  /// The scale of the noise where it is largest, at weight 1.
  virtual double largest_scale() const { return scale(); }

  // Fisher scoring. The defaults serve any smooth density that has `linearise`.

  /// The scale on which a smoother fits f. It keeps f in range, and the noise about steady.
  virtual Link link() const { return link_for(range()); }
  /// Another, on which the effects of several columns may add up instead.
  virtual Link rival_link() const { return link(); }
  /// `rows` are the sample's, or differ from them in a few values.
  virtual FirstResponses first_responses(const Sample& sample, const WeightedRows& rows, Link link,
                                         ResponseStorage& storage, int threads) const;
  /// Writes, for each row, the Gaussian on the link's scale that takes its likelihood's place. It
  /// has the true slope at the pilot, so that the passes settle where the true likelihood would.
  /// Its precision is Fisher's information near the pilot. Further out it is such that a window
  /// gains about what it would under the true law. May be called from several threads at once.
  virtual void working_responses(const ScoringBlock& block) const;
  virtual ScoringPlan scoring_plan() const;
  /// Fisher's plain step, on the scale of f.
  virtual void linearise(const Batch& batch, Span<double> response, Span<double> precision) const;

  // Parameters that the caller left out.

  /// Whether the scale is a first estimate, which a method may replace by a better one.
  virtual bool scale_is_estimated() const { return false; }
  virtual void refine_scale(double /*scale*/) {}
  /// Takes the variance that a fit to the first responses has left. Returns whether they would now
  /// be so different that the fit should be repeated.
  virtual bool learn_variance(double /*variance*/) { return false; }
  /// Whether a parameter is a mere guess until `refine` has seen a fit.
  virtual bool needs_pilot() const { return false; }
  /// Estimates the missing parameters from a fit that has spent this share of the batch's degrees
  /// of freedom.
  virtual void refine(const Batch& /*batch*/, double /*spent*/) {}
  /// The law as it stands, with nothing left to estimate. `sample` is the one it was fitted to.
  virtual std::unique_ptr<Law> settled(const Sample& sample) const;

  // The theory of the local methods.

  /// The error of a window of N points falls as N^(-1/γ).
  int gamma() const { return edge() ? 1 : 2; }
  /// ν, if ln g is Student's -(ν + 1)/2 ln(1 + w (y - f)² / ν scale²). Products of such terms need
  /// few logarithms.
  virtual std::optional<double> degrees_of_freedom() const { return std::nullopt; }
  /// The c₃ of a constant in E Z(u)^(1/m) ≤ exp(-c₃ |u|^γ), where |f| ≤ `bound`. 0 if none exists.
  virtual double separation(double m, double bound) const;
  /// Lepski's threshold in posterior standard deviations, as bench/calibrate.py finds it.
  virtual double calibrated_rho(int degree, double m) const;

 protected:
  explicit Law(const Sample& sample) : readings_{sample.lowest_y, sample.highest_y} {}

 private:
  Range readings_;
};

/// Passes from `near` to `far` as the deviance passes `turn`.
LOCBAYES_INLINE double blend(double near, double far, double deviance, double turn) {
  return far + (near - far) * turn / (turn + deviance);
}

/// What a reading of exactly 0 stands for under a law that scales with f. Taken literally it would
/// make the posterior improper, so it is read as a value rounded down.
double half_of_least_positive(const Sample& sample);

}  // namespace locbayes
