// The smoother for scattered points: a Gaussian process, and a forest of tiles over it.
#pragma once

#include <memory>
#include <vector>

#include "smooth/scattered/forest.hpp"
#include "smooth/smoother.hpp"

namespace locbayes::scattered {

/// What the other responses say of the function at one of them.
struct HeldOut {
  double mean;
  double variance;
  /// Large near a cliff, where the function may be far from the mean.
  double squared_bias;
};

class SurfaceSmoother final : public Smoother {
 public:
  /// A smoother that `is_coarse` has a small Gaussian process, and no trees.
  SurfaceSmoother(const Sample& sample, const Tilings& method, int threads, bool is_coarse = false);

  bool holds_rows_out() const override { return true; }
  WeightedRows rows() const override;
  Buffer<double> winsorised(const Responses& responses) const override;
  double smooth(const Responses& responses, Effort effort) override;
  void read(std::size_t first, std::size_t stride, Span<double> mean,
            Span<double> sd) const override;
  void read_held_out(std::size_t first, std::size_t stride, const PilotStorage& out) const override;
  std::unique_ptr<FittedFunction> finish(Link link, double inflation) override;

  const PointSet& locations() const { return locations_; }
  HeldOut held_out(std::size_t i) const;
  /// No variance of the noise is taken to be below this.
  double least_variance() const { return least_variance_; }

 private:
  std::size_t size() const { return locations_.count; }
  void take(const WeightedRows& rows);
  void fit_process(const ResponseVariance& noise);
  void grow_trees(double dispersion);
  bool enlarge_process();
  double fit_unknown_dispersion(double guess);
  double residual_dispersion() const;
  double leverage(std::size_t i) const;
  bool is_set_aside(std::size_t i) const;

  const Sample& sample_;
  Tilings method_;
  int threads_;
  bool is_coarse_;
  Space space_;
  PointSet locations_;
  ResponseStorage bearable_;  // each part is empty if the sample's will do

  // The responses, padded with zeros
  std::vector<double> y_;
  std::vector<double> weight_;
  std::vector<double> precision_;
  double typical_share_ = 1;  // of a row's own weight that its response has
  Range seen_;                // of the responses that are not set aside
  double least_variance_ = 0;

  GaussianProcess process_;
  double dispersion_ = 1;  // at which `smooth_` is taken
  std::unique_ptr<Forest> forest_;
  PointMoments smooth_{0};
  PointMoments moments_{0};
};

}  // namespace locbayes::scattered
