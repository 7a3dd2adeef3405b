#pragma once

#include "fit/noise_estimate.hpp"
#include "smooth/smoother.hpp"

namespace locbayes {

/// The smoother for the sample's geometry. The sample must outlive it. Kriging is only for
/// noise that may be Gaussian, since it would follow any other too closely.
std::unique_ptr<Smoother> make_smoother(const Sample& sample, const Tilings& method, int threads,
                                        bool may_krige = false);

/// Fits by Tilings under a law, whose missing parameters it estimates.
Fitted fit_named(const Sample& sample, std::shared_ptr<Law> law, const Tilings& method,
                 int threads);

}  // namespace locbayes
