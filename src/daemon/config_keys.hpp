#pragma once

#include <span>

#include "dagward/daemon/config.hpp"
#include "dagward/dagfile/value.hpp"

namespace dagward::daemon {

struct ConfigDraft {
  Config config;
  os::Path base;  ///< Relative paths start here.
};

std::span<const dagfile::Key<ConfigDraft>> config_keys();

}  // namespace dagward::daemon
