#pragma once

namespace dagward::os {

/// Keeps other processes of this account from reading this process's memory, tracing it and taking its descriptors.
/// They also lose sight of its `fd` and `root` in `/proc`. A program that it starts is not closed in this way. Throws
/// `std::system_error`.
void make_memory_private();

}  // namespace dagward::os
