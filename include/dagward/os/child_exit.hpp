#pragma once

#include <sys/types.h>

#include <functional>

namespace dagward::os {

/// Waits for a child to exit, and leaves it to be reaped. `gives_up` is asked ten times a second, and once more after
/// the exit. Returns false as soon as that says so.
bool await_exit(pid_t child, const std::function<bool()>& gives_up);

}  // namespace dagward::os
