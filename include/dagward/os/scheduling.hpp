#pragma once

#include <cstdint>

namespace dagward::os {

/// Asks the kernel for short time slices for this thread, or for the default again. From Linux 6.12, such a thread gets
/// a busy core sooner after it wakes, but no larger share of it. Threads and processes that it starts inherit the
/// setting. Earlier kernels ignore it.
void request_short_time_slices(bool are_short);

/// Raises this process's soft limit on open files to the hard one, and returns what it was.
std::uint64_t raise_limit_on_open_files();

}  // namespace dagward::os
