#pragma once

#include <map>

#include "dagward/model/views.hpp"
#include "engine/catalog/dag_entry.hpp"
#include "engine/core/context.hpp"

namespace dagward::engine {

/// Owns the values of all cursors. Every change goes through `move`, which also writes the cursor's history.
/// When a task's value is due is decided in run/task_cursors.hpp.
class CursorStore {
 public:
  CursorStore(Context& context, std::vector<CursorRecord> stored);

  /// A cursor that was never stored comes back with no value and the revision 0.
  [[nodiscard]] CursorRecord get(const std::string& dag, const std::string& name) const;
  /// The DAG's cursors by name, including those that have no value.
  [[nodiscard]] const std::map<std::string, CursorRecord>& of_dag(const std::string& dag) const;
  /// The cursor of this name and the cursors of its instances, as far as they have a value.
  [[nodiscard]] std::vector<const CursorRecord*> family(const std::string& dag, const std::string& name) const;
  /// A shard's cursor says nothing about another split of the keys. So a DAG whose `shards` no longer fit its stored
  /// cursors must start nothing, and this says why. It gives nothing if they fit.
  [[nodiscard]] std::optional<Trouble> shard_conflict(const DagEntry& dag) const;

  /// Gives a cursor a new value, and returns its new revision. It fills in the revision and the time of `change`.
  std::int64_t move(CursorChange change, int shards);
  /// Counts one more run in a row that has held the cursor back, or ends that count.
  void count_hold(const std::string& dag, const std::string& name, bool was_held_back);
  /// Has `changes_within` count from now for a cursor that is new, and not from when its DAG was first seen.
  void watch_from_now(const std::string& dag, const std::string& name);
  void rename(const DagRenamed& rename);
  /// Sets back to the present each time that lies in the future.
  void set_times_back(const std::string& dag);

 private:
  Context& context_;
  std::map<std::string, std::map<std::string, CursorRecord>> by_dag_;
};

/// `no shards`, `1 shard` or `2 shards`.
std::string shards_in_words(int shards);

}  // namespace dagward::engine
