#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagward/daemon/trial.hpp"
#include "dagward/dagfile/dagfile.hpp"
#include "dagward/model/cursor.hpp"
#include "dagward/model/definition/instances.hpp"
#include "dagward/model/definition/params.hpp"
#include "dagward/model/definition/reference.hpp"
#include "dagward/model/text.hpp"

namespace dagward::daemon {
namespace {

Result<Task> only_instance(Task task, const std::string& name) {
  std::optional<std::vector<std::string>> chosen;
  std::vector<std::string> known;
  if (task.fans_out() && !is_made_at_run_time(task)) {
    each_instance(axes_of(task), [&](const std::string& part, const std::vector<std::string>& values) {
      if (known.emplace_back(task.id + part) == name) chosen = values;
    });
  }
  if (!chosen) {
    return std::unexpected(fmt::format("the file fixes no instance {}{}", in_quotes(name),
                                       known.empty() ? "; try --task " + task.id : "; it has " + some_of(known)));
  }
  for (std::size_t axis = 0; axis < task.extras->matrix.size(); ++axis)
    task.extras.edit().matrix[axis].values = {chosen->at(axis)};
  if (task.shards > 0) {
    task.env["DAGWARD_SHARD"] = chosen->front();
    task.env["DAGWARD_SHARDS"] = std::to_string(std::exchange(task.shards, 0));
  }
  return task;
}

Result<Task> only_task(const Dag& dag, const std::string& name) {
  const auto task = std::ranges::find(dag.tasks, family_of(name), &Task::id);
  if (task != dag.tasks.end()) return task->id == name ? *task : only_instance(*task, name);
  std::vector<std::string_view> ids;
  ids.reserve(dag.tasks.size());
  for (const Task& each : dag.tasks) ids.emplace_back(each.id);
  return std::unexpected(fmt::format("{} has no task {}{}", dag.id, in_quotes(name), did_you_mean(name, ids)));
}

/// A task that is tried alone gets the outputs of others as params, under names that no file can give one.
/// Returns those names.
std::set<std::string> read_outputs_as_params(Task& task) {
  std::set<std::string> wanted;
  const auto rewrite = [&](std::string& text) {
    text = substitute(text, [&](Reference reference) {
             if (reference.scope != Scope::Tasks) return reference.text();
             wanted.emplace(reference.name);
             return Reference{Scope::Params, reference.name}.text();
           }).value_or(text);
  };
  std::ranges::for_each(task.argv, rewrite);
  for (auto& [name, text] : task.env) rewrite(text);
  TaskExtras& extras = task.extras.edit();
  for (Axis& axis : extras.matrix) rewrite(axis.source);
  rewrite(extras.approval);
  rewrite(extras.image);
  return wanted;
}

std::optional<std::string> set_cursor(Dag& dag, const std::string& value) {
  std::vector<std::string> owners;
  for (Task& task : dag.tasks) {
    if (!task.extras->cursor) continue;
    owners.push_back(task.id);
    task.extras.edit().cursor->initial = value;
  }
  if (owners.empty()) return "--cursor has nothing to set: no task that is tried has a cursor";
  if (owners.size() > 1) return "--cursor could be for " + some_of(owners) + "; choose one with --task";
  return cursor_problem(std::ranges::find(dag.tasks, owners.front(), &Task::id)->extras->cursor->order, value);
}

}  // namespace

Result<Trial> prepare_trial(Dag dag, const TrialRequest& request) {
  auto params = resolve_params(dag, request.params);
  if (!params) return std::unexpected(params.error());
  std::set<std::string> wanted;
  if (request.task) {
    auto task = only_task(dag, *request.task);
    if (!task) return std::unexpected(task.error());
    if (is_join(*task)) return std::unexpected(in_quotes(task->id) + " is a join, so it has nothing to try");
    task->needs.clear();
    task->each.reset();
    if (task->when != When::Always) task->when = When::Success;
    wanted = read_outputs_as_params(*task);
    dag.tasks = {std::move(*task)};
  }
  for (const Task& task : dag.tasks) {
    if (task.extras->call.empty()) continue;
    return std::unexpected(fmt::format(
        "the task {} calls the DAG {}, and 'try' runs only one file\nTry the file of {} by itself, and the other tasks "
        "with --task; or have the daemon run it all: dagward trigger {} --wait",
        in_quotes(task.id), in_quotes(task.extras->call), task.extras->call, dag.id));
  }
  for (const auto& [name, value] : request.outputs) {
    if (wanted.erase(name) == 0)
      return std::unexpected(fmt::format("--output {} is read by nothing that is tried alone", one_line(name)));
    params->emplace(name, value);
  }
  if (!wanted.empty()) {
    return std::unexpected(fmt::format("{} reads from other tasks; add --output {}=VALUE", dag.tasks.front().id,
                                       fmt::join(wanted, "=VALUE --output ")));
  }
  if (const auto problem = request.cursor ? set_cursor(dag, *request.cursor) : std::nullopt)
    return std::unexpected(*problem);
  // Its schedule gives the run an interval, and must start no other.
  dag.start_paused = true;
  return Trial{std::make_shared<const Dag>(std::move(dag)), std::move(*params)};
}

}  // namespace dagward::daemon
