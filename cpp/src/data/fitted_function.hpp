// What every method makes of a sample.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "data/queries.hpp"
#include "data/sample.hpp"
#include "locbayes/methods.hpp"
#include "locbayes/regress.hpp"
#include "support/require.hpp"

namespace locbayes {

/// Where a curve writes what it knows of f: one value of each kind for every point.
struct Estimates {
  Span<double> value;
  Span<double> sd;
  Span<double> bandwidth;
  Span<std::uint8_t> violated;
};

/// A fitted curve, in the sample's unit of y. Its points `x` rise, and lie inside the data.
///
/// In several dimensions the points come in any order, each with its coordinates in turn, and lie
/// inside the box that holds the data. Each has a bandwidth for every coordinate, and the
/// derivative of order 1 is the gradient.
class FittedFunction {
 public:
  virtual ~FittedFunction() = default;

  /// The method as it runs, with its automatic choices filled in.
  virtual Method method() const = 0;

  virtual void estimate(Values x, const Estimates& out, int threads) const = 0;
  /// Writes f alone and returns true, if that costs far less than `estimate`.
  virtual bool estimate_values(Values /*x*/, Span<double> /*out*/, int /*threads*/) const {
    return false;
  }
  /// Lends the curve its results at the inputs, in the caller's order and units, for as long as it
  /// is used. It need not then choose their windows again.
  virtual void remember(const Queries& /*inputs*/, const Estimates& /*results*/) {}
  /// `order` is at least 1.
  virtual void derivative(Values x, int order, Span<double> out, int threads) const = 0;
  virtual void interval(Values x, double level, Span<double> low, Span<double> high,
                        int threads) const = 0;
  /// The coefficients of the local polynomial, for each point in turn.
  virtual std::vector<double> coefficients(Values x, int threads) const = 0;
  virtual std::vector<Jump> jumps() const {
    refuse("only Tilings looks for jumps: fit again with it, as the default does");
  }
};

}  // namespace locbayes
