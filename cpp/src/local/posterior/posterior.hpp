// The posterior of the polynomial on one window.
#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <vector>

#include "data/neighbourhood.hpp"
#include "noise/law.hpp"
#include "support/simd.hpp"

namespace locbayes {

/// The most coefficients of a posterior that is not normal.
constexpr int kMostIntegrated = 15;

/// The density ∝ likelihood^(1/m) on the box [-bound, bound]^size of coefficients.
struct LocalModel {
  int degree = 0;
  int size = 1;
  double m = 1;
  double bound = kInfinity;
  /// Whether every posterior is a normal law.
  bool normal = false;

  bool bounded() const { return bound < kInfinity; }
};

/// What a window says of f at its centre.
struct WindowEstimate {
  double median = 0;
  double sd = 0;
  /// No polynomial keeps within the noise's bounds. The closest one stands in for the posterior.
  bool violated = false;
};

/// A rough fit. It is taken to have the median within `error`.
struct RoughEstimate {
  WindowEstimate summary;
  double error = 0;
  /// It comes from a local search, which may have missed a second mode.
  bool local = false;
  /// The sd is taken to lie between these multiples of the summary's.
  double least_sd = 0.5;
  double most_sd = 2;

  static RoughEstimate exact(const WindowEstimate& summary) { return {summary, 0, false, 1, 1}; }
};

/// What a window's rows are enough for.
enum class Determinacy { kTooFew, kNeedsBound, kOnePoint, kEnough };

/// Whether so many sd from its median hold all of a flat posterior, and so of any wider window's.
/// No point of a convex body in D dimensions is further than √(D (D + 2)) sd from its mean, and no
/// median further than 1 sd.
inline bool spans_convex_body(int size, double sds) {
  return (sds - 1) * std::abs(sds - 1) >= size * (size + 2);
}

/// Fits one window after another. It is quickest on windows of one width, from left to right, but
/// a result depends on its window alone. A window's rows must determine the polynomial.
class Posterior {
 public:
  virtual ~Posterior() = default;

  virtual WindowEstimate fit(const Neighbourhood& window) = 0;
  /// A quantile of θ₀ on the window last fitted. It must be asked for before any coefficient.
  virtual double quantile(double probability) = 0;
  /// The median of θ_p on the window last fitted, for p ≥ 1.
  virtual double coefficient(int p) = 0;

  /// The rows in the window last fitted.
  virtual Index count(const Neighbourhood& window) const { return window.count(); }
  /// For a window in several dimensions, whose rows are not known beforehand.
  virtual Determinacy support(const Neighbourhood& /*window*/) { return Determinacy::kEnough; }

  // Shortcuts, which answer for less than the cost of a fit.

  /// Whether even a window that will likely need a fit is worth a rough fit first.
  virtual bool fits_are_dear() const { return false; }
  /// Whether a fit would be violated. If so, so would be the fit of any wider window.
  virtual bool is_empty(const Neighbourhood& /*window*/) { return false; }
  /// True only if the median is not in the range.
  virtual bool lies_outside(const Neighbourhood& /*window*/, const Range& /*range*/) {
    return false;
  }
  /// What `lies_outside` has just seen of its window, if it answered true.
  virtual std::optional<RoughEstimate> last_rough_estimate() { return std::nullopt; }
  virtual std::optional<RoughEstimate> rough_fit(const Neighbourhood& /*window*/) {
    return std::nullopt;
  }
  /// True only if `wider`, the median of a wider window, is within `sds` sd of this one's.
  virtual bool surely_agrees(const Neighbourhood& /*window*/, double /*wider*/, double /*sds*/) {
    return false;
  }
};

/// Fits many windows at once, where the posterior is normal.
class BatchPosterior {
 public:
  virtual ~BatchPosterior() = default;

  /// Writes each window's median and sd, or NaN if it has too few distinct x.
  virtual void fit(const Neighbourhoods& windows, double* median, double* sd) = 0;
};

/// What the posteriors on one sample share. It may be used from several threads, and they from one.
class PosteriorFactory {
 public:
  virtual ~PosteriorFactory() = default;
  virtual std::unique_ptr<Posterior> single() const = 0;
  /// Whether the window has too few points for its posterior to have a variance without a bound.
  virtual bool needs_bound(const Neighbourhood& /*window*/) const { return false; }
  /// Null if the posterior is not normal.
  virtual std::unique_ptr<BatchPosterior> batch() const { return nullptr; }
  /// Windows in several dimensions are quickest in the order of this key of their centres.
  virtual Index locate(const double* /*point*/) const { return 0; }
};

/// For windows on a line.
std::unique_ptr<PosteriorFactory> make_posteriors(const Sample& sample, const Law& law,
                                                  const LocalModel& model, int threads);

/// For any law and dimension. A window of width w has the side w sides[a] along axis a.
std::unique_ptr<PosteriorFactory> general_posteriors(const Sample& sample, const Law& law,
                                                     const LocalModel& model,
                                                     const std::vector<double>& sides);

// Faster ones for a line.
std::unique_ptr<PosteriorFactory> normal_posteriors(const Sample& sample, const Law& law,
                                                    const LocalModel& model, int threads);
std::unique_ptr<PosteriorFactory> band_posteriors(const Sample& sample, const Law& law,
                                                  const LocalModel& model);
std::unique_ptr<PosteriorFactory> ceiling_posteriors(const Sample& sample, const Law& law,
                                                     const LocalModel& model, int threads);
/// For a degree of 1 or more, with no bound and no weights.
std::unique_ptr<PosteriorFactory> exponential_posteriors(const Sample& sample, const Law& law,
                                                         const LocalModel& model, int threads);

}  // namespace locbayes
