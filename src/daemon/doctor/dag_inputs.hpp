#pragma once

#include "dagward/model/answers/views.hpp"
#include "dagward/worker/task_account.hpp"

namespace dagward::daemon {

/// Checks what DAGs depend on from outside: that their lists of holidays have not run out, and that the daemon and the
/// tasks can read the folders that they watch. Throws `std::runtime_error` if the task service fails.
void check_dag_inputs(const std::vector<DagPtr>& dags, worker::TaskAccount& tasks, std::vector<Finding>& findings);

}  // namespace dagward::daemon
