// The curve that takes each point's polynomial from one window, as Window and Lepski do.
#pragma once

#include <memory>
#include <optional>

#include "methods/curve.hpp"
#include "methods/ladder.hpp"

namespace locbayes {

/// Checks the parameters that these methods share, and that the sample can support the degree.
LocalModel local_model(int degree, double m, std::optional<double> bound, const Sample& sample);

/// `method` is what the curve reports that it runs.
std::unique_ptr<Curve> local_curve(const Method& method, const LadderPlan& plan,
                                   const Sample& sample, const Law& law, int threads);

}  // namespace locbayes
