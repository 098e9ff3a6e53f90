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
  DagPtr definition;  ///< The last valid definition. It is null if the DAG never had a valid file, or was renamed.
  std::optional<schedule::Schedule> schedule;
  std::vector<TaskIndex> watched_tasks;  ///< The tasks that have a `cursor` or an `expect`.
  RunId renamed_up_to = 0;               ///< The DAG's runs up to this one have gone to another id.
  bool is_being_renamed = false;         ///< Whether the DAG's `DagRenamed` event is still to be handled.

  [[nodiscard]] const std::string& id() const { return record.id; }
  [[nodiscard]] bool is_retired() const { return record.retired_at.has_value(); }
};

/// Whether a param has another value than its default. Such a run does other work than the DAG's ordinary runs.
inline bool overrides_param(const Variables& params, const Dag& dag) {
  return std::ranges::any_of(dag.params, [&](const Param& param) {
    const auto value = params.find(param.name);
    return param.fallback && value != params.end() && value->second != param.fallback;
  });
}

/// Returns the DAG's time zone. If the zone was removed from the machine after the file was checked, it returns UTC.
inline schedule::Zone zone_of(const Dag& dag) { return schedule::find_zone(dag.timezone).value_or(schedule::Zone()); }

}  // namespace dagward::engine
