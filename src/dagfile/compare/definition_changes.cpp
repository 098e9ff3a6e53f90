#include "dagfile/compare/definition_changes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "dagward/model/definition/instances.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

using Texts = std::vector<std::string>;

std::string quoted_or_none(const Texts& items) {
  Texts quoted;
  for (const std::string& item : items) quoted.push_back(in_quotes(item));
  return quoted.empty() ? "none" : fmt::to_string(fmt::join(quoted, " and "));
}

Texts missing_from(const Texts& all, const Texts& others) {
  const std::set<std::string_view> present(others.begin(), others.end());
  Texts missing;
  std::ranges::copy_if(all, std::back_inserter(missing), [&](const auto& each) { return !present.contains(each); });
  return missing;
}

/// The two folders lie in different places here, but take turns in one place under the daemon.
os::Path watch_from_root(const DagVersion& version) {
  return os::Path(version.dag.watch).lexically_relative(version.root);
}

Texts shown_watch(const DagVersion& version) {
  if (version.dag.watch.empty()) return {};
  const os::Path relative = watch_from_root(version);
  return {relative.native().starts_with("../") ? version.dag.watch : relative.native()};
}

void add_watch_change(const DagVersion& before, const DagVersion& after, std::vector<DagChange>& changes) {
  const os::Path old_watch = before.dag.watch;
  const os::Path new_watch = after.dag.watch;
  if (old_watch == new_watch || watch_from_root(before) == watch_from_root(after)) return;
  const bool keeps_folder = old_watch.parent_path() == new_watch.parent_path() ||
                            watch_from_root(before).parent_path() == watch_from_root(after).parent_path();
  changes.push_back(
      {.kind = DagChange::Kind::Watch,
       .message = fmt::format("'watch' changes from {} to {}", quoted_or_none(shown_watch(before)),
                              quoted_or_none(shown_watch(after))),
       .remedy = new_watch.empty() || (keeps_folder && !old_watch.empty())
                     ? ""
                     : "Every file that is in that folder already will run. Move away those that should not."});
}

void add_calendar_changes(const Dag& before, const Dag& after, std::vector<DagChange>& changes) {
  using enum DagChange::Kind;
  const auto add_if_changed = [&](DagChange::Kind kind, const Texts& from, const Texts& to) {
    if (from == to) return;
    changes.push_back({.kind = kind,
                       .message = fmt::format("'{}' changes from {} to {}", name_of(kind), quoted_or_none(from),
                                              quoted_or_none(to))});
  };
  add_if_changed(Schedule, before.schedules, after.schedules);
  add_if_changed(Timezone, {before.timezone}, {after.timezone});
  add_if_changed(After, before.after, after.after);
  Texts edits;
  if (const Texts added = missing_from(after.holidays, before.holidays); !added.empty())
    edits.push_back("gains " + some_of(added));
  if (const Texts removed = missing_from(before.holidays, after.holidays); !removed.empty())
    edits.push_back("loses " + some_of(removed));
  if (!edits.empty())
    changes.push_back({.kind = Holidays, .message = fmt::format("'holidays' {}", fmt::join(edits, ", and "))});
}

/// Returns the names of the task's cursors. A `*` stands for the values of an axis that is made at run time, in this
/// task or in `successor`.
Texts cursor_names(const Task& task, const Task& successor) {
  if (task.extras->matrix.empty()) return {task.extras->cursor->name};
  std::vector<Axis> axes = task.extras->matrix;
  for (Axis& axis : axes) {
    const auto later = std::ranges::find(successor.extras->matrix, axis.name, &Axis::name);
    if (!axis.source.empty() || (later != successor.extras->matrix.end() && !later->source.empty()))
      axis = {.values = {"*"}};
  }
  Texts names;
  each_instance(axes, [&](const std::string& part, const auto&) { names.push_back(task.extras->cursor->name + part); });
  return names;
}

/// An instance's name lists its values in the order of the axes, which two `*` would not show.
bool moves_an_axis(const Task& before, const Task& after) {
  for (std::size_t place = 0; place < before.extras->matrix.size(); ++place) {
    const auto later = std::ranges::find(after.extras->matrix, before.extras->matrix[place].name, &Axis::name);
    if (later != after.extras->matrix.end() && std::cmp_not_equal(later - after.extras->matrix.begin(), place))
      return true;
  }
  return false;
}

void add_changes_of_kept_cursor(const std::string& dag, const Task& before, const Task& after,
                                std::vector<DagChange>& changes) {
  const std::string& name = after.extras->cursor->name;
  if (after.extras->cursor->order && before.extras->cursor->order != after.extras->cursor->order) {
    changes.push_back({.kind = DagChange::Kind::Order,
                       .message = fmt::format("the cursor {} gets 'order: {}', and keeps its value", name,
                                              name_of(*after.extras->cursor->order)),
                       .remedy = fmt::format(
                           "If that value does not fit the order, run 'dagward cursor set {} {} VALUE'.", dag, name)});
  }
  if (before.shards != after.shards) {
    const auto shown = [](int shards) { return shards == 0 ? "none" : std::to_string(shards); };
    changes.push_back(
        {.kind = DagChange::Kind::Shards,
         .message = fmt::format("'shards' of {} changes from {} to {}, so its cursors no longer fit and the DAG starts "
                                "nothing",
                                after.id, shown(before.shards), shown(after.shards)),
         .remedy =
             fmt::format("Put 'shards' back, or run 'dagward cursor reset {} {} [VALUE]' after the deploy.", dag, name),
         .accept_line = fmt::format("shards {} {}", dag, name)});
    return;
  }
  if (before.extras->matrix == after.extras->matrix) return;
  const Texts earlier = cursor_names(before, after);
  const bool renames_all = is_made_at_run_time(after) && moves_an_axis(before, after);
  Texts lost = renames_all ? earlier : missing_from(earlier, cursor_names(after, after));
  if (lost.empty()) return;
  for (std::string& each : lost) each = one_line(each);
  changes.push_back(
      {.kind = DagChange::Kind::Cursor,
       .message = fmt::format("the matrix of {} changes, and leaves behind the cursor of {}", after.id, some_of(lost)),
       .remedy = fmt::format("Put the matrix back, or give an instance with a new name the old value: 'dagward cursor "
                             "set {} NAME VALUE'.",
                             dag),
       .accept_line = fmt::format("cursor {} {}", dag, name)});
}

std::map<std::string_view, const Task*> tasks_by_cursor(const Dag& dag) {
  std::map<std::string_view, const Task*> tasks;
  for (const Task& task : dag.tasks) {
    if (task.extras->cursor) tasks.emplace(task.extras->cursor->name, &task);
  }
  return tasks;
}

void add_cursor_changes(const Dag& before, const Dag& after, std::vector<DagChange>& changes) {
  const auto earlier = tasks_by_cursor(before);
  const auto later = tasks_by_cursor(after);
  std::map<std::string_view, const Task*> newcomers;
  for (const auto& [name, task] : later) {
    if (!earlier.contains(name)) newcomers.emplace(task->id, task);
  }
  for (const auto& [name, task] : earlier) {
    if (const auto kept = later.find(name); kept != later.end()) {
      add_changes_of_kept_cursor(after.id, *task, *kept->second, changes);
      continue;
    }
    const auto found = newcomers.size() == 1 ? newcomers.begin() : newcomers.find(task->id);
    const Task* heir = found == newcomers.end() ? nullptr : found->second;
    changes.push_back(
        {.kind = DagChange::Kind::Cursor,
         .message = fmt::format("no task has the cursor {} any more{}", name,
                                heir != nullptr ? fmt::format(", and {} starts from 'initial'", heir->id) : ""),
         .remedy = fmt::format("To keep it, give {} 'cursor: {{name: {}}}'.",
                               heir != nullptr ? heir->id : "the task that does its work now", name),
         .accept_line = fmt::format("cursor {} {}", after.id, name)});
    // The remedy would bring out what else has changed, and nobody should need a second try to learn of that.
    if (heir != nullptr && heir->shards != task->shards) {
      Task mended = *heir;
      mended.extras.edit().cursor->name = name;
      add_changes_of_kept_cursor(after.id, *task, mended, changes);
    }
  }
}

}  // namespace

std::string starts_in_words(const DagVersion& version) {
  const Dag& dag = version.dag;
  if (!dag.schedules.empty()) return "on " + quoted_or_none(dag.schedules);
  if (!dag.after.empty()) return "after " + quoted_or_none(dag.after);
  return dag.watch.empty() ? "when it is triggered" : "for each file of " + quoted_or_none(shown_watch(version));
}

std::vector<DagChange> definition_changes(const DagVersion& before, const DagVersion& after) {
  std::vector<DagChange> changes;
  add_calendar_changes(before.dag, after.dag, changes);
  add_watch_change(before, after, changes);
  add_cursor_changes(before.dag, after.dag, changes);
  return changes;
}

}  // namespace dagward::dagfile
