#include "engine/cursors/cursor_store.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/definition/instances.hpp"
#include "dagward/model/text.hpp"

namespace dagward::engine {

std::string shards_in_words(int shards) { return shards == 0 ? "no shards" : count_of(shards, "shard"); }

CursorStore::CursorStore(Context& context, std::vector<CursorRecord> stored) : context_(context) {
  for (CursorRecord& cursor : stored) by_dag_[cursor.dag].emplace(cursor.name, std::move(cursor));
}

const std::map<std::string, CursorRecord>& CursorStore::of_dag(const std::string& dag) const {
  static const std::map<std::string, CursorRecord> none;
  const auto found = by_dag_.find(dag);
  return found == by_dag_.end() ? none : found->second;
}

CursorRecord CursorStore::get(const std::string& dag, const std::string& name) const {
  const auto& cursors = of_dag(dag);
  const auto found = cursors.find(name);
  return found == cursors.end() ? CursorRecord{dag, name} : found->second;
}

std::vector<const CursorRecord*> CursorStore::family(const std::string& dag, const std::string& name) const {
  const auto& cursors = of_dag(dag);
  std::vector<const CursorRecord*> found;
  const auto add = [&](const CursorRecord& cursor) {
    if (cursor.value) found.push_back(&cursor);
  };
  if (const auto plain = cursors.find(name); plain != cursors.end()) add(plain->second);
  for (auto each = cursors.lower_bound(name + '['); each != cursors.end() && family_of(each->first) == name; ++each)
    add(each->second);
  return found;
}

std::optional<IncidentDetails> CursorStore::shard_conflict(const DagEntry& dag) const {
  // A retired DAG has no incidents, so nobody would learn why its queued runs wait. They start instead, and fail with
  // the reason.
  if (dag.is_retired()) return std::nullopt;
  for (const TaskIndex index : dag.watched_tasks) {
    const Task& task = dag.definition->tasks[index];
    if (!task.extras->cursor) continue;
    const auto stored = family(dag.id(), task.extras->cursor->name);
    const auto other =
        std::ranges::find_if(stored, [&](const CursorRecord* each) { return each->shards != task.shards; });
    if (other == stored.end()) continue;
    const std::string& id = dag.id();
    const std::string reset = fmt::format("dagward cursor reset {} {}", id, task.extras->cursor->name);
    return IncidentDetails{
        .summary = id + " starts nothing, as its shards have changed",
        .cause =
            fmt::format("{} has {}, but its cursors were stored with {}, so going on would skip data; put 'shards' "
                        "back, or run '{} [VALUE]'",
                        task.id, shards_in_words(task.shards), shards_in_words((*other)->shards), reset),
        .notes = {"A VALUE must be one that every earlier shard had reached. Without one, all start from 'initial'."},
        .steps = {{"See where they stand", "dagward cursor list " + id}, {"Start them afresh", reset}}};
  }
  return std::nullopt;
}

std::int64_t CursorStore::move(CursorChange change, int shards) {
  const std::int64_t revision = change.revision = context_.batch.next_serial();
  change.at = context_.now.wall;
  context_.batch.save(
      by_dag_[change.dag][change.name] = {change.dag, change.name, change.value, revision, change.at, 0, shards});
  context_.emit(CursorMoved{change.dag, change.name});
  context_.batch.add(std::move(change));
  return revision;
}

void CursorStore::count_hold(const std::string& dag, const std::string& name, bool was_held_back) {
  CursorRecord cursor = get(dag, name);
  if (!was_held_back && cursor.held_back == 0) return;
  cursor.held_back = was_held_back ? cursor.held_back + 1 : 0;
  context_.batch.save(by_dag_[dag][name] = cursor);
}

void CursorStore::watch_from_now(const std::string& dag, const std::string& name) {
  const CursorRecord unset{.dag = dag, .name = name, .changed_at = context_.now.wall};
  if (by_dag_[dag].try_emplace(name, unset).second) context_.batch.save(unset);
}

void CursorStore::rename(const DagRenamed& rename) {
  for (auto& [name, cursor] : by_dag_[rename.from]) {
    // A cursor that was reset has no value, but its revision still keeps an older run from writing to it.
    if (!cursor.value && cursor.revision <= get(rename.to, name).revision) continue;
    // If the new id has a value already, it may have begun at the present and left a gap. Going back to the old id's
    // value at worst repeats work.
    CursorRecord& heir = by_dag_[rename.to][name];
    if (heir.value && !cursor.value) continue;
    if (heir.value) {
      move(
          {.dag = rename.to, .name = name, .value = cursor.value, .source = CursorSource::Set, .actor = "renamed_from"},
          cursor.shards);
    } else {
      heir = cursor;
      heir.dag = rename.to;
      context_.batch.save(heir);
    }
    cursor.value.reset();
    context_.batch.save(cursor);
  }
}

void CursorStore::set_times_back(const std::string& dag) {
  for (auto& [name, cursor] : by_dag_[dag]) {
    if (cursor.changed_at <= context_.now.wall) continue;
    cursor.changed_at = context_.now.wall;
    context_.batch.save(cursor);
  }
}

}  // namespace dagward::engine
