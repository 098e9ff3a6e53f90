#include "engine/cursors/cursor_commands.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "dagward/model/cursor.hpp"
#include "dagward/model/definition/instances.hpp"

namespace dagward::engine {
namespace {

std::span<const Task> tasks_of(const DagEntry& dag) {
  return dag.definition ? std::span(dag.definition->tasks) : std::span<const Task>();
}

/// The task that has the cursor of this name, or null.
const Task* owner_of(const DagEntry& dag, std::string_view family) {
  const auto tasks = tasks_of(dag);
  const auto found = std::ranges::find_if(
      tasks, [&](const Task& task) { return task.extras->cursor && task.extras->cursor->name == family; });
  return found == tasks.end() ? nullptr : &*found;
}

CursorView view_of(const CursorStore& cursors, const DagEntry& dag, const Task& task, const std::string& part) {
  CursorView view{task.extras->cursor->name + part, task.extras->cursor->initial, task.id + part,
                  task.extras->cursor->order};
  const CursorRecord stored = cursors.get(dag.id(), view.name);
  view.value = stored.value.value_or(view.value);
  view.stored = stored.value.has_value();
  // A cursor that was reset has no value, but it has moved.
  if (stored.value || stored.revision > 0) view.changed_at = stored.changed_at;
  return view;
}

/// The cursors that `name` stands for. A task's name stands for those of all its instances, earlier ones included.
Answer<std::vector<CursorView>> cursors_named(const CursorStore& cursors, const TaskBaselines& baselines,
                                              const DagEntry& dag, std::string name, bool clears) {
  const std::vector<CursorView> all = list_cursors(cursors, baselines, dag);
  // Clearing what a task left behind when it gained a matrix must not take its instances' cursors along.
  const auto exact = std::ranges::find(all, name, &CursorView::name);
  if (clears && exact != all.end() && !cursors.shard_conflict(dag)) return std::vector{*exact};
  const auto is_of = [&](const CursorView& each) { return family_of(each.name) == name; };
  if (name.empty() && !all.empty()) {
    name = family_of(all.front().name);
    if (!std::ranges::all_of(all, is_of)) name.clear();
  }
  std::vector<CursorView> family;
  std::ranges::copy_if(all, std::back_inserter(family), is_of);
  if (!family.empty()) return family;
  // A matrix that is made at run time may come to have any instance, so an instance's cursor can be set before its
  // first run.
  const Task* owner = owner_of(dag, family_of(name));
  if (owner != nullptr && is_made_at_run_time(*owner) && name.ends_with(']') && name.size() <= 2 * kLongestInstanceName)
    return std::vector{view_of(cursors, dag, *owner, part_of_name(name))};
  const auto one = find_cursor(all, dag.id(), name);
  if (!one) return std::unexpected(one.error());
  return std::vector{*one};
}

}  // namespace

std::vector<CursorView> list_cursors(const CursorStore& cursors, const TaskBaselines& baselines, const DagEntry& dag) {
  std::vector<CursorView> views;
  std::set<std::string> used;
  for (const Task& task : tasks_of(dag)) {
    if (!task.extras->cursor) continue;
    for (const std::string& part : baselines.parts_of(dag.id(), task))
      used.insert(views.emplace_back(view_of(cursors, dag, task, part)).name);
  }
  for (const auto& [name, cursor] : cursors.of_dag(dag.id())) {
    if (cursor.value && !used.contains(name))
      views.push_back({.name = name, .value = *cursor.value, .stored = true, .changed_at = cursor.changed_at});
  }
  return views;
}

Answer<CursorView> move_cursors_by_hand(CursorStore& cursors, const TaskBaselines& baselines, const DagEntry& dag,
                                        CursorChange change) {
  const auto named = cursors_named(cursors, baselines, dag, change.name, !change.value);
  if (!named) return std::unexpected(named.error());
  const bool is_one = named->size() == 1;
  const std::string name(is_one ? named->front().name : family_of(named->front().name));
  const Task* owner = owner_of(dag, family_of(name));
  const auto order = owner != nullptr ? owner->extras->cursor->order : std::nullopt;
  const std::optional<std::string> value = change.value;
  if (const auto problem = value ? cursor_problem(order, *value) : std::nullopt)
    return std::unexpected(argument_refusal("value", *problem));
  for (const CursorView& cursor : *named) {
    change.name = cursor.name;
    // When all of a task's cursors are set at once, those that no instance has any more are cleared instead.
    change.value = is_one || cursor.task ? value : std::nullopt;
    cursors.move(change, owner != nullptr ? owner->shards : 0);
  }
  return CursorView{.name = name,
                    .value = value.value_or(owner != nullptr ? owner->extras->cursor->initial : ""),
                    .task = owner != nullptr ? std::optional(owner->id + part_of_name(name)) : std::nullopt,
                    .order = order,
                    .stored = value.has_value(),
                    .changed_at = cursors.get(dag.id(), named->front().name).changed_at};
}

}  // namespace dagward::engine
