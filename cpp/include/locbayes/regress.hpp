// Recovers a curve or a surface from noisy points. Bad input throws std::invalid_argument.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <vector>

#include "locbayes/methods.hpp"
#include "locbayes/noise.hpp"
#include "locbayes/periods.hpp"
#include "locbayes/span.hpp"

namespace locbayes {

/// The most columns of a surface, and of a table
constexpr int kMaxDimensions = 32;
constexpr int kMaxColumns = 200;

/// What is known of f. None of these is strict: f may be flat or straight in places.
enum class Shape { kIncreasing, kDecreasing, kConvex, kConcave };

struct RegressOptions {
  Noise noise{};
  Method method{};
  /// Relative precisions, one a row. Weight w divides an additive law's scale by √w.
  Values weights{};
  /// 0 uses every core that the process may use. The result does not depend on it.
  int threads = 0;
  /// The cycles of a curve. They are found unless they are given, and an empty list means none.
  std::optional<std::vector<Period>> periods{};
  /// Periods that the search should expect, such as a day, a week and a year.
  std::vector<Period> calendar{};
  /// A curve obeys all of these, past the data too, and has no cycles.
  std::vector<Shape> shape{};
  /// The columns of x that hold categories, whose levels are numbered from 0. With several columns,
  /// NaN in x is a missing value.
  std::vector<int> categories{};
  /// Among several columns, those along which f never falls, and those along which it never rises
  std::vector<int> increasing{};
  std::vector<int> decreasing{};
};

struct Interval {
  std::vector<double> low;
  std::vector<double> high;
};

struct Points {
  std::vector<double> x;
  std::vector<double> y;
};

struct Jump {
  double location;  // halfway between the two points that it most likely separates
  double size;      // f just after, less f just before
  double probability;
};

struct Change {
  enum Kind { kLevel, kSlope, kSpread };

  double location;  // halfway between the two points that it most likely separates
  Kind kind;
  double probability;
};

/// What one column adds to f, or two do together.
struct Effect {
  /// A grid or the levels, among which NaN is the missing one. For two columns, each pair in turn.
  std::vector<double> x;
  std::vector<double> estimate;
  std::vector<double> std;
};

/// A fitted curve. It is immutable, cheap to copy, and safe to use from several threads.
/// The views that it returns are in the caller's order, and live as long as any copy of it.
/// With several dimensions, every `x` holds each point's coordinates in turn.
class Fit {
 public:
  struct State;
  explicit Fit(std::shared_ptr<const State> state);

  /// The number of coordinates of a point.
  int dimensions() const;

  /// f at the inputs.
  Values estimate() const;
  /// The posterior standard deviation of f at the inputs.
  Values std() const;
  /// The width of the window used at each input, in the units of x: one for each coordinate.
  Values bandwidth() const;
  /// 1 where no polynomial keeps within the noise's bounds, and the closest one stands in.
  Span<const std::uint8_t> violated() const;

  /// The law with every parameter filled in.
  const Noise& noise() const;
  /// What else the fit found in the noise.
  const NoiseFindings& findings() const;
  /// The standard deviation of the noise at each input.
  std::vector<double> noise_sd() const;
  /// The same at any points, for a reading of weight 1.
  std::vector<double> noise_sd(Values x) const;
  /// y less the estimate, or NaN where y was. A count is first divided by its exposure or trials.
  std::vector<double> residuals() const;
  /// The method as it ran: Minimax as its Window, Lepski with h_max and a theoretical rho filled
  /// in.
  const Method& method() const;
  /// x and y, exactly as they were given.
  Points inputs() const;
  /// The observed rows, by rising x if it has one dimension.
  Points data() const;

  /// f or a derivative at any points. A curve goes on past the data, and a surface keeps its
  /// value at the edge.
  /// With several dimensions, derivative 1 is the gradient, and there is none higher.
  std::vector<double> predict(Values x, int derivative = 0) const;
  /// The best guess at a new reading. It differs from f where neighbours share noise.
  std::vector<double> predict_reading(Values x) const;
  /// The central posterior interval of f, at the inputs or at any points.
  Interval interval(double level = 0.95) const;
  Interval interval(Values x, double level = 0.95) const;
  /// The central interval of a new reading, in the units of f. At an input the reading has that
  /// row's weight, and elsewhere the weight 1.
  Interval reading_interval(double level = 0.95) const;
  Interval reading_interval(Values x, double level = 0.95) const;
  /// The local polynomials: degree + 1 values for each point in turn, constant term first.
  std::vector<double> coefficients(Values x) const;
  /// The jumps that are more likely than not, by rising x. Only Tilings looks for them.
  std::vector<Jump> jumps() const;

  /// The lengths of the cycles, rising.
  std::vector<double> periods() const;
  /// The estimate without its cycles, at the inputs.
  std::vector<double> trend() const;
  /// What the cycle of `periods()[index]` adds to the trend, at the inputs.
  std::vector<double> cycle(std::size_t index) const;

  // These are for several columns.

  /// A column's main effect on f, with the mean 0 over the rows.
  Effect effect(int column) const;
  /// The interaction of two columns, with the mean 0 along each.
  Effect effect(int column, int other) const;
  /// For each column, the share of f's variance that involves it.
  std::vector<double> importance() const;

  // The rest is for curves alone.

  /// The changes that are more likely than not, by rising x.
  std::vector<Change> changes() const;
  /// The central interval of a derivative, whose `order` is at least 1.
  Interval derivative_interval(Values x, int order, double level = 0.95) const;
  /// A band that holds the whole of f, over the span of the data, with the probability `level`.
  Interval simultaneous_interval(Values x, double level = 0.95) const;
  /// `count` curves from the posterior, one after the other.
  std::vector<double> draws(Values x, std::size_t count, std::uint64_t seed = 0) const;

 private:
  std::shared_ptr<const State> state_;
};

/// `x` may be in any order and hold ties. NaN in `y` marks a row that was not observed: like a row
/// of weight 0, it gets an estimate and has no say in it. The inputs are copied.
Fit regress(Values x, Values y, const RegressOptions& options = {});

/// The same for scattered points. `x` holds the `dimensions` coordinates of each point in turn, as
/// a row-major matrix does. The coordinates may have unrelated units.
Fit regress(Values x, int dimensions, Values y, const RegressOptions& options = {});

}  // namespace locbayes
