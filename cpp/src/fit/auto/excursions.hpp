#pragma once

#include <vector>

#include "fit/auto/diagnosis.hpp"

namespace locbayes::recognise {

/// The spikes that the readings alone did not show, by rising place. The last fit has left its
/// course for a few places to reach them, and is a steadier guide to that course than the
/// neighbours are.
std::vector<Spike> spikes_in_excursions(const Diagnosis& found);

/// Whether the place is an end so far from the other readings that the curve itself, bending as it
/// does elsewhere, could reach the reading there.
bool curve_may_reach(const Diagnosis& found, std::size_t place);

}  // namespace locbayes::recognise
