#pragma once

#include <sstream>
#include <stdexcept>

namespace locbayes {

/// Refuses bad input. The message names the argument, the cause and the remedy.
template <class... Parts>
[[noreturn]] void refuse(const Parts&... message) {
  std::ostringstream text;
  (text << ... << message);
  throw std::invalid_argument(text.str());
}

template <class... Parts>
void require(bool condition, const Parts&... message) {
  if (!condition) refuse(message...);
}

inline void require_level(double level) {
  require(level > 0 && level < 1, "level must lie between 0 and 1, such as 0.95, got ", level);
}

}  // namespace locbayes
