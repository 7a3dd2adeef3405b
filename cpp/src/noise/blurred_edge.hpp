#pragma once

#include <vector>

#include "noise/law.hpp"

namespace locbayes {

/// A bounded law whose edge is blurred, by the noise itself and by the error of the fit that it is
/// seen from. That is a regular law, whose information grows as the blur shrinks. So each pass of
/// Fisher scoring leaves a sharper edge for the next.
///
/// At the depth d within the edge, in units of the scale, the density is about
/// exp(-|side| d) Λ(d / b) + a little room for outliers, where Λ is the logistic function.
class BlurredEdgeLaw final : public Law {
 public:
  /// `sharp` must outlive it.
  BlurredEdgeLaw(const Law& sharp, const Edge& edge, const Sample& sample);

  /// The noise's own blur: its standard deviation as a share of the scale, or 0 if the error of
  /// the last fit explains it.
  double blur() const;

  Noise parameters() const override { return sharp_.parameters(); }
  Likelihood likelihood() const override { return Likelihood::kGeneral; }
  void log_likelihood(const Batch& batch, Span<double> out) const override;
  Variance variance() const override { return sharp_.variance(); }
  /// On the link's scale.
  double scale() const override { return edge_.scale; }

  Link link() const override { return edge_.link; }
  FirstResponses first_responses(const Sample& sample, const WeightedRows& rows, Link link,
                                 ResponseStorage& storage, int threads) const override;
  void working_responses(const ScoringBlock& block) const override;
  ScoringPlan scoring_plan() const override;

  bool learn_variance(double variance) override;
  bool needs_pilot() const override { return true; }
  void refine(const Batch& batch, double spent) override;

  /// A reading less the fit, and the fit's variance, both on the link's scale and at weight 1.
  struct EdgeResidual {
    double value;
    double variance;
  };

 private:
  double linked(double y) const;
  EdgeResidual residual(const Batch& batch, std::size_t i) const;

  const Law& sharp_;
  Edge edge_;
  double least_scale_;
  double own_blur_ = 0.04;               // b without the fit's error
  std::vector<EdgeResidual> residuals_;  // of the last fit
};

}  // namespace locbayes
