#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "dagward/model/records.hpp"
#include "dagward/schedule/schedule.hpp"

namespace dagward::engine {

/// A DAG as the engine knows it. An entry is never removed, so its address stays valid for the engine's life.
struct DagEntry {
  DagRecord record;
  DagPtr definition;  ///< The last good one. It is null if the DAG has never had a valid file, or was renamed.
  std::optional<schedule::Schedule> schedule;
  std::vector<TaskIndex> watched_tasks;  ///< The tasks that have a `cursor` or an `expect`.
  RunId renamed_up_to = 0;               ///< The DAG's runs up to this one have gone to another id.
  bool is_being_renamed = false;         ///< Its `DagRenamed` event has not been handled yet.

  [[nodiscard]] const std::string& id() const { return record.id; }
  [[nodiscard]] bool is_retired() const { return record.retired_at.has_value(); }
};

inline bool has_cursors(const Dag& dag) {
  return std::ranges::any_of(dag.tasks, [](const Task& task) { return task.cursor.has_value(); });
}

/// The zone was found when the file was checked. If it has left the machine since, times are shown in UTC.
inline schedule::Zone zone_of(const Dag& dag) { return schedule::find_zone(dag.timezone).value_or(schedule::Zone()); }

}  // namespace dagward::engine
