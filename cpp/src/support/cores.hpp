#pragma once

#include <thread>

namespace locbayes {

/// Moves a new thread to another core, and leaves it free to move again. Linux may otherwise queue
/// it behind its maker for milliseconds, which is as long as many calls last.
void start_elsewhere(std::thread& thread);

}  // namespace locbayes
