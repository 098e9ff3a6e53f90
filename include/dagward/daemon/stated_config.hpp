#pragma once

#include "dagward/dagfile/surroundings.hpp"
#include "dagward/os/file.hpp"

namespace dagward::daemon {

/// The part of a configuration that decides whether a DAG file is right.
struct StatedConfig {
  std::string timezone;
  dagfile::Offers offers;
};

/// Reads that part on any machine. It looks up no secret and no folder, and takes no default from the machine.
Result<StatedConfig> read_stated_config(const os::Path& path);

}  // namespace dagward::daemon
