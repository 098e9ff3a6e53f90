#pragma once

#include "dagward/daemon/home.hpp"

namespace dagward::daemon {

/// The start-up file for a task's `PSQLRC`, which has psql stop and fail at the first error of a script. Without it,
/// psql goes on and exits with 0. The file is written if it is missing or differs. Throws `std::system_error`.
os::Path provide_psqlrc(const Home& home);

}  // namespace dagward::daemon
