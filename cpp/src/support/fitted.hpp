// Declares the entries of a table of fitted constants, which bench/tuning reads and writes: see
// docs/tuning.md. In an entry's comment, "Off at" gives the value that disables a correction.
#pragma once

// NOLINTBEGIN(bugprone-macro-parentheses): a name is being declared
#ifdef LOCBAYES_TUNING
#include <cstdlib>

namespace locbayes {

inline double from_environment(const char* name, double otherwise) noexcept {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): read once, on loading
  return text == nullptr ? otherwise : std::strtod(text, nullptr);
}

}  // namespace locbayes

#define LOCBAYES_FITTED(name, value) const double name = from_environment("LOCBAYES_" #name, value)
#define LOCBAYES_SWITCH(name) const bool name = from_environment("LOCBAYES_" #name, 1) != 0
#else
#define LOCBAYES_FITTED(name, value) constexpr double name = value
#define LOCBAYES_SWITCH(name) constexpr bool name = true
#endif
// NOLINTEND(bugprone-macro-parentheses)
