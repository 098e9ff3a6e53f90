#include "engine/graph/references.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "dagward/model/definition/instances.hpp"
#include "dagward/model/definition/reference.hpp"
#include "dagward/model/text.hpp"

namespace dagward::engine {
namespace {

/// This is as much as one output may hold, so a gathered array is never larger than a plain output.
constexpr std::size_t kLargestArray = kMiB;

Result<std::string> reported_output(const TaskRecord& task, const std::string& name) {
  if (const auto found = task.outputs.find(name); found != task.outputs.end()) return found->second;
  const auto names = std::views::keys(task.outputs);
  const auto near = nearest(name, std::vector<std::string_view>(names.begin(), names.end()));
  // The message names `--from`, since a plain retry would run only the task that reads the output.
  return std::unexpected(
      fmt::format("{} never reported the output {}{}; to run that again: dagward retry {} --from {}", task.id, name,
                  near                               ? ", only " + in_quotes(*near)
                  : task.state == TaskState::Success ? ""
                                                     : fmt::format(" (it is {})", name_of(task.state)),
                  task.run, shell_word(task.id)));
}

Result<std::string> gather_outputs(const Run& run, TaskIndex task, const std::string& name) {
  const auto group = run.groups.find(task);
  if (group == run.groups.end()) {
    // If the task was marked or allowed to fail before it had instances, an empty array would pass for a result.
    const TaskRecord& record = run.tasks[task].record;
    if (record.state != TaskState::Success && record.state != TaskState::Failed) return "[]";
    return std::unexpected(
        fmt::format("{} never reported the output {}, as its matrix was never made", record.id, name));
  }
  std::string array;
  for (const TaskIndex instance : group->second.instances) {
    const TaskRecord& record = run.tasks[instance].record;
    const bool succeeded = record.state == TaskState::Success;
    const auto value = succeeded ? reported_output(record, name) : "";
    if (!value) return std::unexpected(value.error());
    (array += array.empty() ? '[' : ',') += succeeded ? json_quoted(*value) : "null";
    if (array.size() >= kLargestArray) {
      return std::unexpected(
          fmt::format("the outputs {} of {} are too large as one array; pass them as files in "
                      "$DAGWARD_RUN_DIR",
                      name, run.spec(task).id));
    }
  }
  return array + ']';
}

/// Returns the instance of `task` that the reader follows, directly or along a chain of `each`, or else `task` itself.
TaskIndex as_seen_by(const Run& run, TaskIndex reader, TaskIndex task) {
  for (TaskIndex above = reader; run.tasks[above].record.place && run.spec(above).each;) {
    above = run.source_of(above);
    if (run.tasks[above].record.part_of == task) return above;
  }
  return task;
}

Result<std::string> output_of(const Run& run, TaskIndex reader, std::string_view name) {
  if (run.index_by_id.empty()) {
    for (const Task& task : run.definition->tasks) run.index_by_id.emplace(task.id, run.index_by_id.size());
  }
  const auto named = split_output_name(name, [&](std::string_view id) {
    const auto found = run.index_by_id.find(id);
    return found == run.index_by_id.end() ? std::nullopt : std::optional(found->second);
  });
  const TaskIndex seen = named ? as_seen_by(run, reader, named->task) : 0;
  // A run that Dagward 0.1 retried has its original graph with the keys of a later file, so a reference may not fit it.
  if (!named || !has_ended(run.tasks[seen].record.state))
    return std::unexpected(fmt::format("tasks.{} is not upstream in this run; trigger a new one", name));
  const std::string output(named->output);
  if (seen != named->task || !run.spec(seen).fans_out()) return reported_output(run.tasks[seen].record, output);
  const auto [array, is_new] = run.gathered_outputs.try_emplace(std::string(name));
  if (is_new) array->second = gather_outputs(run, named->task, output);
  return array->second;
}

Result<std::string> value_of(const Run& run, TaskIndex task, const Reference& reference) {
  if (reference.scope == Scope::Tasks) return output_of(run, task, reference.name);
  if (reference.scope == Scope::Matrix)
    return matrix_value(run.spec(task).extras->matrix, run.tasks[task].record.values, reference.name);
  if (const auto found = run.record.params.find(std::string(reference.name)); found != run.record.params.end())
    return found->second;
  return std::unexpected(reference.text() + " has no value in this run; trigger a new one");
}

}  // namespace

Result<std::string> fill_in(const Run& run, TaskIndex task, std::string_view text, std::size_t limit) {
  return substitute(text, [&](const Reference& reference) { return value_of(run, task, reference); }, limit);
}

Variables with_default_params(Variables params, const Dag& definition) {
  for (const Param& param : definition.params) {
    if (param.fallback) params.try_emplace(param.name, *param.fallback);
  }
  return params;
}

Variables without_dropped_defaults(Variables params, const Dag& earlier, const Dag& present) {
  for (const Param& param : earlier.params) {
    const auto value = params.find(param.name);
    if (value != params.end() && value->second == param.fallback &&
        std::ranges::find(present.params, param.name, &Param::name) == present.params.end())
      params.erase(value);
  }
  return params;
}

}  // namespace dagward::engine
