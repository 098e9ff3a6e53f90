#pragma once

#include "engine/cursors/baselines.hpp"
#include "engine/cursors/cursor_store.hpp"
#include "engine/incidents/incident_tracker.hpp"

namespace dagward::engine {

/// Opens and resolves the `frozen` incidents. Each cursor or output that stands still has one incident, which covers
/// all instances of its task. Each is checked on its own, so a change to one value costs no check of the DAG's others.
class FrozenValueDetector {
 public:
  FrozenValueDetector(Context& context, const DagRegistry& dags, const CursorStore& cursors,
                      const TaskBaselines& baselines, IncidentTracker& incidents)
      : context_(context), dags_(dags), cursors_(cursors), baselines_(baselines), incidents_(incidents) {}

  /// Rebuilds the list of the cursors and outputs that can be frozen, from the DAG's present definition.
  void list_values(const DagEntry& dag);
  void note_moved_cursor(const CursorMoved& cursor);
  /// Schedules a check of the task's cursor and outputs. While instances still run, it waits a moment for more changes.
  void note_task_change(const std::string& dag, const Task& task, bool is_final);

  /// Opens or resolves the incident of one cursor or output, and sets the time of its next check.
  void check(const IncidentKey& key);
  void check_all(const std::string& dag);
  void check_due();
  [[nodiscard]] std::optional<Time> next_due() const { return checks_.next(); }

 private:
  /// A cursor, or an output with `changes_within`.
  struct WatchedValue {
    DagPtr definition;  ///< It keeps alive what `task` and `output` point to.
    const Task* task = nullptr;
    const Expectation* output = nullptr;  ///< It is null for the task's cursor.
  };

  /// The result of checking the value of one instance.
  struct Finding {
    std::optional<std::string> cause;  ///< Why the value counts as frozen, if it does.
    std::optional<Time> frozen_at;     ///< When the value will be frozen unless it changes.
  };

  [[nodiscard]] const WatchedValue* find(const std::string& dag, const std::string& subject) const;
  [[nodiscard]] Duration pause_between_checks(const std::string& dag, const Task& task) const;
  void check_soon(const std::string& dag, std::string subject, bool at_once);
  [[nodiscard]] Finding look_at_cursor(const DagEntry& dag, const CursorSpec& spec, const std::string& name) const;
  [[nodiscard]] Finding look_at_output(const DagEntry& dag, const Expectation& output, const std::string& task) const;
  [[nodiscard]] Finding look_at_age(const DagEntry& dag, std::string_view what, std::string_view value, Time changed_at,
                                    Duration limit) const;

  Context& context_;
  const DagRegistry& dags_;
  const CursorStore& cursors_;
  const TaskBaselines& baselines_;
  IncidentTracker& incidents_;
  std::map<std::string, std::map<std::string, WatchedValue>> values_;  ///< By DAG, and by the incident's subject.
  DueTimes<Time, IncidentKey> checks_;
};

}  // namespace dagward::engine
