// Channels that the caller did not name.
#pragma once

#include <optional>

#include "smooth/grid/source.hpp"

namespace locbayes::grid {

/// Whether a picture is a colour mosaic, of four planes that take turns along both axes.
bool is_mosaic(const Source& source);

/// The axis of a volume along which the slices are blends of a few pictures, as the frames of a
/// still scene and the bands of a spectral cube are.
std::optional<std::size_t> axis_of_low_rank(const Source& source);

}  // namespace locbayes::grid
