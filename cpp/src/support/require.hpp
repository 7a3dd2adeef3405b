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

}  // namespace locbayes
