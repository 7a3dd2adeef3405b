// A series whose trend, too, comes from the structural model.
#pragma once

#include "series/series_function.hpp"

namespace locbayes::series {

/// `fit` is to `rows`. The outliers are among those, and the law is Gaussian.
FittedSeries structural_series(std::shared_ptr<const structural::StructuralFit> fit,
                               const Sample& rows, const Range& bounds, const Tilings& method);

}  // namespace locbayes::series
