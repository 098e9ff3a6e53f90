#pragma once

#include <cstdint>

namespace dagward::os {

/// Asks the kernel for short time slices for this thread. From Linux 6.12, such a thread gets a busy core sooner after
/// it wakes, but no larger share of it. With `is_inherited`, the threads and processes that it starts get them too.
/// Earlier kernels ignore it.
void request_short_time_slices(bool is_inherited);

/// Raises this process's soft limit on open files to the hard one, and returns what it was.
std::uint64_t raise_limit_on_open_files();

}  // namespace dagward::os
