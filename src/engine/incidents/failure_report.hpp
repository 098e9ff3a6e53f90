#pragma once

// The words for a failed run, as its alert and `dagward why` have them. src/alert lays them out for each channel.

#include "dagward/model/records.hpp"

namespace dagward::engine {

/// The run's tasks and instances that have failed and were not allowed to.
std::vector<const TaskRecord*> failed_tasks(const StoredRun& run);

/// What went wrong in a run that has failed or is certain to. The first of the `failed` tasks leads the report.
IncidentDetails describe_failure(const StoredRun& run, const std::vector<const TaskRecord*>& failed);

/// Adds the failed run's commit, and those that have come between the DAG's last success and it. `history` is newest
/// first.
void add_commits(IncidentDetails& trouble, const std::string& failed, const std::string& succeeded,
                 const std::vector<Commit>& history);

}  // namespace dagward::engine
