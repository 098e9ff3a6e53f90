#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/catalog/dag_entry.hpp"

namespace dagward::engine {

/// Finds the new DAGs that may be retired ones under other ids, and so would load everything again. `changed` has the
/// DAGs that have just got their first definition or have just retired. The result maps each such new DAG to the
/// retired DAGs with which it shares the name of a cursor.
std::map<std::string, std::vector<std::string>> find_likely_renames(const std::map<std::string, DagEntry>& dags,
                                                                    const std::set<std::string>& changed, Time now);

}  // namespace dagward::engine
