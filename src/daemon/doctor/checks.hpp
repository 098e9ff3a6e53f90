#pragma once

// The checks of `dagward doctor`. They may block.

#include "dagward/daemon/config.hpp"
#include "dagward/model/answers/views.hpp"
#include "dagward/store/reader.hpp"

namespace dagward::daemon {

Finding check_database(store::Reader& reader, const Config& config);

void check_deliveries(const std::vector<Incident>& open, std::vector<Finding>& findings);

/// Finds out what the tasks' account can read and write. Throws `std::runtime_error` if the task service fails.
void check_isolation(const Home& home, const Config& config, worker::TaskAccount& tasks,
                     std::vector<Finding>& findings);
/// `cgroup` is the pool's.
Finding check_memory_limits(const Home& home, const Config& config, const std::string& cgroup);

/// `dags` has the valid DAGs, and `errors` has one line for each file that is not valid.
std::vector<Finding> check_setup(const Home& home, const Config& config, const std::vector<DagPtr>& dags,
                                 const std::vector<std::string>& errors);
/// Makes the same checks, with the DAGs as they are on disk.
std::vector<Finding> check_setup(const Home& home, const Config& config);

}  // namespace dagward::daemon
