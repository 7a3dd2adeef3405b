#pragma once

#include "fit/fitted.hpp"
#include "smooth/scattered/job.hpp"

namespace locbayes::scattered {

/// Finds out what noise the job's sample has, and leaves the job with a pilot under it. Sets the
/// law, the findings and the local size of `fitted`. The outliers are rows of the job's sample,
/// which is `sample` or a part of it.
Output recognise(Job& job, Sample& sample, Fitted& fitted);

}  // namespace locbayes::scattered
