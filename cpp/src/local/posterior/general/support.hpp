#pragma once

#include "noise/law.hpp"

namespace locbayes {

/// Finds the lowest and highest f that can produce each reading, from the law's values alone. A
/// side on which no reading has a limit is left empty.
void find_support(const Law& law, Values y, Values weight, Buffer<double>& floor,
                  Buffer<double>& ceiling);

/// The k for which the likelihood of the reading y falls as f^-k far above it, from the law's
/// values alone. It is enormous if the fall is faster than any power, and 0 if there is none.
double find_tail_power(const Law& law, double y);

/// The γ for which a window of N points errs by N^(-1/γ). For a law that is known by its values, it
/// is 1 if the density jumps to 0 at a limit on f that moves with the reading.
int find_gamma(const Law& law, const Sample& sample);

}  // namespace locbayes
