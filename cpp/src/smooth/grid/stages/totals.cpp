#include "smooth/grid/stages/totals.hpp"

#include "smooth/grid/stages/means.hpp"

namespace locbayes::grid {

// f += v K(w r / K(w v)). The tent K is symmetric, so that adds Σ w r to Σ w f.
void keep_totals(const BlockReadings& readings, const VarianceCurve& variance, int doublings,
                 BoxAverage& fit, Workspace& workspace) {
  const Field& weight = readings.weight;
  const auto known = [&](std::size_t i) { return fit.variance[i] < kUnknown; };
  Field share = variance.is_flat() ? Field(weight.size(), 1) : fit.mean;
  if (!variance.is_flat()) {
    const float added = 1e-3F * variance.event * variance.event;
    workspace.each([&](std::size_t i) { share[i] = std::sqrt(variance(share[i]) + added); });
  }
  const Field room = observed_mean(weight, doublings, workspace, [&](std::size_t i) {
    return known(i) ? weight[i] * share[i] : 0;
  });
  const Field pull = observed_mean(weight, doublings, workspace, [&](std::size_t i) {
    return known(i) ? weight[i] * (readings.value[i] - fit.mean[i]) / (room[i] + 1e-30F) : 0;
  });
  workspace.each([&](std::size_t i) {
    const float shift = known(i) ? share[i] * pull[i] : 0;
    fit.mean[i] += shift;
    fit.variance[i] += shift * shift;
  });
}

}  // namespace locbayes::grid
