// The search for tiles runs from one end of x. Where the data leave a jump in doubt, the other end
// may give another answer. So the readings choose the end, and the direction of x has no say.
#pragma once

#include "fit/noise_estimate.hpp"

namespace locbayes {

/// Whether a curve is to be fitted from its last row to its first. A long one never is, since the
/// copy would add half to its time.
bool runs_backward(const Sample& sample);

/// The sample with -x for x.
Sample mirrored(const Sample& sample);

/// Takes a fit to a mirrored sample back to the original.
Fitted mirrored_back(Fitted fitted, const Sample& mirrored);

}  // namespace locbayes
