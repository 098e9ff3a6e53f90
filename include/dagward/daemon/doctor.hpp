#pragma once

#include <vector>

#include "dagward/daemon/config.hpp"
#include "dagward/model/answers/views.hpp"

namespace dagward::daemon {

/// What can be checked while no daemon runs.
std::vector<Finding> examine_without_daemon(const Home& named_home, const ConfigFlags& flags);

}  // namespace dagward::daemon
