#pragma once

#include "noise/law.hpp"

namespace locbayes {

/// Finds the lowest and highest f that can produce each reading, from the law's values alone. A
/// side on which no reading has a limit is left empty.
void find_support(const Law& law, Values y, Values weight, Buffer<double>& floor,
                  Buffer<double>& ceiling);

}  // namespace locbayes
