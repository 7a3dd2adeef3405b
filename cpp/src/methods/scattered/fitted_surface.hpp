#pragma once

#include "methods/fitted.hpp"

namespace locbayes {

/// Fits a sample of several dimensions, which must outlive the result. The law may change it.
Fitted fit_scattered(Sample& sample, const Noise& noise, const Method& method, int threads);

}  // namespace locbayes
