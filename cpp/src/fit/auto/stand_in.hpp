// Copies of a sample under which a plain law is right.
#pragma once

#include <memory>

#include "fit/auto/diagnosis.hpp"

namespace locbayes::recognise {

/// With weights that even out the noise's size.
std::unique_ptr<Sample> evened(const Sample& sample, const Diagnosis& found);

/// With readings and weights that suit a Gaussian fit, whatever has been found.
std::unique_ptr<Sample> gaussian_stand_in(const Sample& sample, const Diagnosis& found);

}  // namespace locbayes::recognise
