#pragma once

#include "dagward/model/answers/dag_links.hpp"
#include "dagward/model/answers/summaries.hpp"

namespace dagward::daemon {

/// Links the DAGs, and traces each wait back to the DAG at which to begin. `awaited` has, by DAG, the upstreams that it
/// waits for.
DagLinks link_dags(const std::vector<ListedDag>& dags, const std::map<std::string, std::set<std::string>>& awaited);

}  // namespace dagward::daemon
