// A quick search for the period that is most worth a trial.
#pragma once

#include <optional>
#include <vector>

#include "locbayes/periods.hpp"
#include "locbayes/span.hpp"

namespace locbayes::structural {

/// The usual distance between distinct values of `x`, which rise. It is 0 if there is none.
double usual_step(Values x);

/// Which harmonic of `period` this length is, as far as the span can tell, or 0 if it is none.
int harmonic_order(double length, double period, double span);

struct PeriodCandidate {
  Period period;
  /// Whether it is one that was expected, and not one found by a scan.
  bool is_usual;
};

/// The periods of the calendar, and those that are common as numbers of steps, that fit into the
/// span.
std::vector<Period> usual_periods(const std::vector<Period>& calendar, double step, double span);

/// None, one or two rival candidates. `x` rises.
std::vector<PeriodCandidate> find_periods(Values x, Values y, double step,
                                          const std::vector<Period>& usual);

}  // namespace locbayes::structural
