#pragma once

// The DAGs that a run may call, which it keeps as they were in the deploy that it began with.
//
// A run files each callee under that DAG's present id. The callee's definition has the id that it had in the deploy,
// which is the one that the run's `dag` tasks name.

#include <functional>

#include "dagward/model/records.hpp"

namespace dagward::engine {

struct CalledDag {
  std::string id;  ///< The DAG's present id.
  Callee callee;
  DagPtr definition;
};

/// Gives the DAG that a `dag` key names, if there is one.
using FindCallee = std::function<std::optional<CalledDag>(const std::string&)>;

/// Replaces the run's callees with those that its definition leads to, at any depth.
void give_callees(StoredRun& run, const FindCallee& find);

/// Returns the one of a run's callees that a `dag` key names.
std::optional<CalledDag> find_kept_callee(const RunRecord& run, const std::map<VersionId, DagPtr>& definitions,
                                          const std::string& name);

}  // namespace dagward::engine
