// What the smoothers have in common that give a mean and a variance at any point, and no more.
#pragma once

#include <functional>

#include "data/table_coding.hpp"
#include "smooth/smoother.hpp"

namespace locbayes {

/// Of g at each row
struct RowFits {
  Buffer<double> mean, held_out, leverage;
};

struct Predictor {
  /// Writes g and its variance at some points.
  std::function<void(Values x, Span<double> mean, Span<double> variance)> predict;
  /// On that variance
  double factor;
  std::shared_ptr<const TableCoding> coding;
  /// As shares of each column's span: the window's width, and the step of a central difference
  double width, step;
};

std::unique_ptr<FittedFunction> predicted_function(Predictor predictor, const Tilings& method,
                                                   Link link);

class PredictorSmoother : public Smoother {
 public:
  explicit PredictorSmoother(const Sample& sample) : sample_(sample) {}

  bool holds_rows_out() const override { return true; }
  WeightedRows rows() const override { return {sample_.y, sample_.weight}; }
  Buffer<double> winsorised(const Responses& responses) const override;
  double smooth(const Responses& responses, Effort effort) override;
  void read(std::size_t first, std::size_t stride, Span<double> mean,
            Span<double> sd) const override;
  void read_held_out(std::size_t first, std::size_t stride, const PilotStorage& out) const override;

 protected:
  /// Fits `responses()`, whose variance at the weight 1 is at least `least_variance`.
  virtual void fit(double least_variance) = 0;
  virtual const RowFits& fits() const = 0;

  const Sample& sample() const { return sample_; }
  /// They always have weights.
  WeightedRows responses() const { return {responses_.y, responses_.weight}; }
  double noise() const { return noise_; }

 private:
  const Sample& sample_;
  ResponseStorage responses_;
  double noise_ = 1;
};

}  // namespace locbayes
