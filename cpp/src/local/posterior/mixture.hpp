// The marginal law of one coefficient: a mixture with one simple part for each node of a
// quadrature.
#pragma once

#include <algorithm>
#include <cmath>

#include "locbayes/span.hpp"
#include "support/buffer.hpp"
#include "support/root.hpp"
#include "support/simd.hpp"

namespace locbayes {

struct Spread {
  double mean = 0;
  double sd = 0;
  /// The share of the variance that lies within the parts. The less, the more steps the CDF has.
  double smoothness = 1;

  /// Whether the mixture needs many more parts than usual.
  bool grainy() const { return smoothness < 0.02; }
};

/// The spread of a mixture whose parts have these means and variances.
Spread spread_of(Values mass, const double* means, const double* variances);

struct Cumulative {
  double probability;
  double density;
};

/// Inverts `cumulative`. Unless it is `exact`, the result need only be better than the quadrature
/// behind it.
template <class Function>
double invert(const Function& cumulative, double probability, const Spread& spread, bool exact) {
  // Where the density is smooth, the last step squares this error.
  const double tolerance = (exact ? 1e-8 : std::clamp(0.05 * spread.smoothness, 1e-3, 0.03)) *
                           std::min(probability, 1 - probability);
  // Cantelli's inequality
  const Range range{spread.mean - spread.sd * std::sqrt((1 - probability) / probability),
                    spread.mean + spread.sd * std::sqrt(probability / (1 - probability))};
  const auto excess = [&](double value) {
    const Cumulative at = cumulative(value);
    return std::pair{at.probability - probability, at.density};
  };
  return find_root(excess, spread.mean, range, tolerance);
}

/// A mixture of uniform laws.
class UniformMixture {
 public:
  /// Part k is uniform on shift[k] + [low[k], high[k]], or a point if those are null. It takes
  /// over the contents of `shift`.
  void assign(Values mass, Buffer<double>& shift, const double* low = nullptr,
              const double* high = nullptr);
  const Spread& spread() const { return spread_; }
  double quantile(double probability) const;

 private:
  Values mass_;
  Buffer<double> middle_;
  // First each part's variance, then its density.
  Buffer<double> steepness_;
  Spread spread_;
};

}  // namespace locbayes
