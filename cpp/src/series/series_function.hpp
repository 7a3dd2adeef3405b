// A fit along one axis: a trend with its cycles, which goes on past the data.
#pragma once

#include <optional>

#include "fit/noise_estimate.hpp"
#include "structural/structural_fit.hpp"

namespace locbayes::series {

/// Every `x` rises, and may lie anywhere.
class SeriesFunction : public FittedFunction {
 public:
  /// Where f can be
  const Range& bounds() const { return bounds_; }
  /// Rising
  std::vector<double> periods() const;
  /// The trend, with the first so many cycles.
  virtual Buffer<double> partial_sum(Values x, std::size_t cycles) const = 0;

  /// Takes the cycles out of the readings.
  void adjust(Sample& sample) const;

  /// `count` curves from the posterior, one after the other.
  virtual std::vector<double> draws(Values x, std::size_t count, std::uint64_t seed) const = 0;
  virtual std::vector<double> derivative_sd(Values x, int order) const = 0;
  /// Where that derivative can be
  virtual Range derivative_bounds(int /*order*/) const { return {}; }
  /// The level of the pointwise band that holds the whole curve with the probability `level`.
  virtual double pointwise_level(double level) const = 0;

  /// These are empty unless neighbours share noise, so that f is not the best guess at a reading.
  std::optional<std::vector<double>> guess_readings(Values x) const;
  /// `weight` holds the sample's for each point.
  std::optional<Interval> reading_interval(Values x, Values weight, double level) const;

 protected:
  explicit SeriesFunction(const Range& bounds) : bounds_(bounds) {}

  /// Null if there are none.
  virtual const structural::StructuralFit* cycle_model() const = 0;
  /// Null unless it is the better guide to a new reading.
  virtual const structural::StructuralFit* reading_model() const = 0;

  /// Keeps values of f finite, and where the readings can be.
  void hold_in(Span<double> values) const;
  /// Takes values from the model's scale to that of f.
  void undo(const structural::StructuralFit& fit, Span<double> values) const;
  /// The tube formula's length for these terms of the model
  static double tube_length(const structural::StructuralFit& fit, const structural::Terms& terms);

 private:
  Range bounds_;
};

struct FittedSeries {
  NoiseEstimate noise;
  std::unique_ptr<SeriesFunction> function;
};

}  // namespace locbayes::series
