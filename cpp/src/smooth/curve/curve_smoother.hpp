// The smoother for curves: the average over all tilings of x by polynomials.
#pragma once

#include <memory>

#include "smooth/curve/search/gaussian_fit.hpp"
#include "smooth/smoother.hpp"

namespace locbayes::curve {

class CurveSmoother final : public Smoother {
 public:
  CurveSmoother(const Sample& sample, const Tilings& method, int threads)
      : problem_{sample, method, threads} {}

  WeightedRows rows() const override { return {problem_.sample.y, problem_.sample.weight}; }
  Buffer<double> winsorised(const Responses& responses) const override;
  double smooth(const Responses& responses, Effort effort) override;
  void read(std::size_t first, std::size_t stride, Span<double> mean,
            Span<double> sd) const override;
  std::unique_ptr<FittedFunction> finish(Link link, double inflation) override;
  std::optional<SharpEdgeFit> fit_sharp_edge(const Edge& edge) override;

 private:
  std::unique_ptr<FittedFunction> make_curve(TilingPosterior tiled, Link link) const;

  CurveProblem problem_;
  TilingPosterior tiled_;
};

}  // namespace locbayes::curve
