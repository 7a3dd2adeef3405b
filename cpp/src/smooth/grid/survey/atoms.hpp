// Values that fill whole regions, as a mask, a border or a sensor's ceiling does. They say nothing
// of the noise anywhere else.
#pragma once

#include <vector>

#include "smooth/grid/survey/patch.hpp"

namespace locbayes::grid {

/// Takes such values out of the patches, if noisy readings remain. Returns the codes among them,
/// which mark cells that have no reading. The others are ends at which readings were clipped.
std::vector<double> remove_atoms(std::vector<SurveyPatch>& patches);

}  // namespace locbayes::grid
