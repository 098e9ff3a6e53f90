#pragma once

#include <string>

namespace dagward::daemon {

/// A task's `run` text, made to stop at a mistake in `$((...))`. After such a mistake, bash gives up the command that
/// it is at, which may be a whole loop, and goes on with the next line even under `-e`.
std::string stopping_at_bad_arithmetic(const std::string& script);

}  // namespace dagward::daemon
