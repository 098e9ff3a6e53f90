#pragma once

#include "dagward/daemon/config.hpp"
#include "dagward/dagfile/value.hpp"

namespace dagward::daemon {

/// The configuration while its file is being read.
struct ConfigDraft {
  Config config;
  os::Path base;  ///< Relative paths start here.
};

}  // namespace dagward::daemon
