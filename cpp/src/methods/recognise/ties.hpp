// Rows that share an x often share more, as cars with one engine do, and with it a part of their
// noise.
#pragma once

#include <vector>

#include "data/sample.hpp"

namespace locbayes::recognise {

/// The factor on each row's variance that allows for that part, or nothing unless the means of the
/// ties clearly scatter about any curve by more than their rows explain.
std::vector<double> tie_inflation(const Sample& sample);

}  // namespace locbayes::recognise
