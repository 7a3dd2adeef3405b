#pragma once

#include "fit/auto/diagnosis.hpp"

namespace locbayes::recognise {

/// Gaussian, Student or uniform, with no parameters. A method that takes the uniform law literally
/// does not bear outliers.
Noise centred_law(const Diagnosis& found, bool bears_outliers);

}  // namespace locbayes::recognise
