#pragma once

#include <map>
#include <unordered_map>

#include "dagward/model/answers/views.hpp"
#include "engine/catalog/dag_entry.hpp"
#include "engine/core/context.hpp"

namespace dagward::engine {

/// Owns the values of all cursors. Except when a DAG is renamed, every change of a value goes through `move`, which
/// also writes the cursor's history. `TaskCursors` decides when a value that a task has reported is written here.
class CursorStore {
 public:
  CursorStore(Context& context, std::vector<CursorRecord> stored);

  /// A cursor that was never stored comes back with no value and the revision 0.
  [[nodiscard]] CursorRecord get(const std::string& dag, const std::string& name) const;
  /// The DAG's cursors by name, including those that have no value.
  [[nodiscard]] const std::map<std::string, CursorRecord>& of_dag(const std::string& dag) const;
  /// Returns the cursor of this name and the cursors of its instances, leaving out those that have no value.
  [[nodiscard]] std::vector<const CursorRecord*> family(const std::string& dag, const std::string& name) const;
  /// Describes the conflict if the DAG's `shards` differ from those that its cursors were stored with. Such a DAG must
  /// start nothing, because a shard's cursor says nothing about another split of the keys.
  [[nodiscard]] std::optional<IncidentDetails> shard_conflict(const DagEntry& dag) const;

  /// Gives a cursor a new value, and returns its new revision. It fills in the revision and the time of `change`.
  std::int64_t move(CursorChange change, int shards);
  /// Adds one to the count of runs in a row that have held the cursor back, or resets that count.
  void count_hold(const std::string& dag, const std::string& name, bool was_held_back);
  /// Makes `changes_within` count from now for a cursor that is new, and not from when its DAG was first seen.
  void watch_from_now(const std::string& dag, const std::string& name);
  void rename(const DagRenamed& rename);
  /// Sets back to the present each time that lies in the future.
  void set_times_back(const std::string& dag);

 private:
  Context& context_;
  std::unordered_map<std::string, std::map<std::string, CursorRecord>> by_dag_;
};

/// Returns `no shards`, `1 shard`, `2 shards` and so on.
std::string shards_in_words(int shards);

}  // namespace dagward::engine
