#pragma once

// Work on a home's database while no daemon runs. Each takes the home's lock, and throws if it cannot be done.

#include "dagward/daemon/config.hpp"
#include "dagward/store/backup.hpp"

namespace dagward::daemon {

void back_up(const Home& home, const Config& config, const os::Path& file);

struct RestoreResult {
  store::Restored restored;
  std::optional<os::Path> safety_copy;  ///< A backup of what the database held before.
};
RestoreResult restore(const Home& home, const Config& config, const os::Path& file, bool adopt);

}  // namespace dagward::daemon
