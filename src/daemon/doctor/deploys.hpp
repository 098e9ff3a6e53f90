#pragma once

#include "dagward/daemon/config.hpp"
#include "dagward/model/answers/views.hpp"

namespace dagward::daemon {

/// Checks how DAG files reach the daemon: that the repository answers, or that no `git pull` changes them under a run.
void check_deploys(const Config& config, std::vector<Finding>& findings);

/// Returns the finding for a commit that cannot be fetched, or cannot go live.
Finding git_problem(std::string text);

}  // namespace dagward::daemon
