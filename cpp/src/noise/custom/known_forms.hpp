#pragma once

#include <optional>

#include "data/sample.hpp"
#include "locbayes/noise.hpp"

namespace locbayes::custom {

/// The built-in law whose likelihood is the caller's at every row, if there is one. Its algorithms
/// are exact where those for any density are approximate, and far faster. `sd` is the rough size of
/// the noise.
std::optional<Noise> known_form(const noise::Custom& custom, const Sample& sample, double sd);

}  // namespace locbayes::custom
