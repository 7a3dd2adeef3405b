// Values that readings take exactly, again and again: a floor or a ceiling, codes for missing
// values, and copies. Noise does not do that, so they say nothing of its scale.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "data/series.hpp"
#include "support/range.hpp"

namespace locbayes::automatic {

struct Atoms {
  /// The sample without its codes, and with one row for each run of copies. Its `rows` are rows of
  /// the whole sample. Null if that leaves it as it was.
  std::shared_ptr<const Sample> distinct;

  std::vector<double> codes;
  std::vector<std::size_t> coded_rows;
  std::size_t copies = 0;
  /// The step, if the readings are a rounded curve that climbs a level at a time.
  double rounding = 0;
  /// Then `distinct` holds the borders between levels, and this all the rows but the codes.
  std::shared_ptr<const Sample> staircase;
  /// The sd of the noise before rounding, in steps.
  double dither = 0;

  /// Where the readings can be.
  Range bounds;
  /// The ends of that range at which they pile up.
  Range piled_at;
  bool has_two_values = false;
  /// The least difference between neighbours, where many are equal. Otherwise 0.
  double resolution = 0;
};

Atoms find_atoms(const Sample& sample);

/// 0 at each place within a long run of equal readings that lies inside the bounds, and else 1.
Buffer<double> outside_constant_stretches(Values y, const Range& bounds);

/// Whether a place, or one beside it, is within such a run.
bool touches_constant_stretch(Values y, std::size_t place, const Range& bounds);

/// How often the readings turn back within a few places, as noise does and steps do not. The count
/// stops at `enough`.
std::size_t count_turns(Values y, std::size_t enough);

}  // namespace locbayes::automatic
