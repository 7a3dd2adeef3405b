// Follows long calls, and stops them.
#pragma once

#include <functional>
#include <memory>

namespace locbayes {

/// A fit sweeps over its data until it settles, so the number of passes is not known in advance.
struct Progress {
  int pass = 1;     ///< counts the passes that have lasted long enough to be reported
  double done = 0;  ///< the share of this pass, from 0 to 1
};

/// While it lives, a call into the library from this thread runs `report` about every 50 ms, on
/// this thread. If `report` throws, the call stops, and the exception reaches the caller.
class Watch {
 public:
  struct WatchState;
  explicit Watch(std::function<void(const Progress&)> report);
  ~Watch();
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

 private:
  std::unique_ptr<WatchState> state_;
};

}  // namespace locbayes
