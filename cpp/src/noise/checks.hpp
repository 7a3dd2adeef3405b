// What the laws that are not additive ask of a sample. `law` is the name for the message.
#pragma once

#include "data/sample.hpp"

namespace locbayes {

/// Refuses weights other than 0 and 1.
void require_plain_weights(const Sample& sample, const char* law);

void require_not_negative(const Sample& sample, const char* law);

/// Refuses readings that are negative or not whole.
void require_counts(const Sample& sample, const char* law, const char* remedy);

/// What a reading of exactly 0 stands for under a law that scales with f. Taken literally it would
/// make the posterior improper, so it is read as a value rounded down.
double half_of_least_positive(const Sample& sample);

}  // namespace locbayes
