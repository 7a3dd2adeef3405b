#pragma once

/// Makes one call of operator new throw, on whichever thread: the one after `allocations` more.
/// A negative number calls it off. Returns how many were still to go, or a negative number.
long fail_after(long allocations);
