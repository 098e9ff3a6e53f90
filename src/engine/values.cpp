#include "values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "cursor_book.hpp"
#include "dagward/model/instances.hpp"
#include "dagward/model/reference.hpp"
#include "dagward/model/text.hpp"
#include "readiness.hpp"

namespace dagward::engine {
namespace {

/// As much as one output may hold, so that a gathered array is never larger than a plain one.
constexpr std::size_t kLargestArray = kMiB;

Parsed<std::string> reported_output(const TaskRecord& task, const std::string& name) {
  if (const auto found = task.outputs.find(name); found != task.outputs.end()) return found->second;
  const auto names = std::views::keys(task.outputs);
  const auto near = nearest(name, std::vector<std::string_view>(names.begin(), names.end()));
  // A plain retry would only run the reader again.
  return std::unexpected(
      fmt::format("{} never reported the output {}{}; to run that again: dagward retry {} --from {}", task.id, name,
                  near                               ? ", only " + in_quotes(*near)
                  : task.state == TaskState::Success ? ""
                                                     : fmt::format(" (it is {})", name_of(task.state)),
                  task.run, shell_word(task.id)));
}

Parsed<std::string> gather_outputs(const Run& run, TaskIndex task, const std::string& name) {
  const auto group = run.groups.find(task);
  if (group == run.groups.end()) {
    // Marked, or allowed to fail: an empty array would pass for a result.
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

Parsed<std::string> output_of(Run& run, std::string_view name) {
  if (run.indexes.empty()) {
    for (const Task& task : run.definition->tasks) run.indexes.emplace(task.id, run.indexes.size());
  }
  const auto named = split_output_name(name, [&](std::string_view id) {
    const auto found = run.indexes.find(id);
    return found == run.indexes.end() ? std::nullopt : std::optional(found->second);
  });
  // A run that Dagward 0.1 retried has its own graph with the keys of a later file.
  if (!named || !has_ended(run.tasks[named->task].record.state))
    return std::unexpected(fmt::format("tasks.{} is not upstream in this run; trigger a new one", name));
  const std::string output(named->output);
  if (!run.spec(named->task).fans_out()) return reported_output(run.tasks[named->task].record, output);
  const auto [array, is_new] = run.arrays.try_emplace(std::string(name));
  if (is_new) array->second = gather_outputs(run, named->task, output);
  return array->second;
}

Parsed<std::string> value_of(Run& run, TaskIndex task, const Reference& reference) {
  if (reference.scope == Scope::Tasks) return output_of(run, reference.name);
  if (reference.scope == Scope::Params) {
    if (const auto found = run.record.params.find(std::string(reference.name)); found != run.record.params.end())
      return found->second;
  } else {
    const std::vector<Axis>& axes = run.spec(task).matrix;
    const auto axis = static_cast<std::size_t>(std::ranges::find(axes, reference.name, &Axis::name) - axes.begin());
    if (axis < axes.size()) return run.tasks[task].record.values.at(axis);
  }
  return std::unexpected(reference.text() + " has no value in this run; trigger a new one");
}

std::string upstream_state(const Run& run, TaskIndex task) {
  const TaskProgress& whole = run.tasks[run.tasks[task].record.spec()];
  if (run.record.halt == Halt::Timeout || whole.follows_failure) return "failed";
  return run.record.halt || whole.follows_cancel ? "cancelled" : "success";
}

Variables variables_of(const Run& run, TaskIndex task) {
  const Task& spec = run.spec(task);
  const RunRecord& record = run.record;
  const TaskProgress& progress = run.tasks[task];
  const auto zone = schedule::find_zone(run.definition->timezone).value_or(schedule::Zone());
  const Time since = progress.record.since.value_or(record.since.value_or(record.interval_start));
  Variables variables{{"DAGWARD_DAG", record.dag},
                      {"DAGWARD_RUN", std::to_string(record.id)},
                      {"DAGWARD_TASK", progress.record.id},
                      {"DAGWARD_ATTEMPT", std::to_string(progress.attempt->number)},
                      {"DAGWARD_INTERVAL_START", schedule::format_in_zone(record.interval_start, zone)},
                      {"DAGWARD_INTERVAL_END", schedule::format_in_zone(record.interval_end, zone)},
                      {"DAGWARD_SINCE", schedule::format_in_zone(since, zone)}};
  if (!progress.record.cursor_name.empty()) variables["DAGWARD_CURSOR"] = progress.record.cursor_read;
  if (spec.when == When::Always) variables["DAGWARD_UPSTREAM"] = upstream_state(run, task);
  if (spec.shards > 0) {
    variables["DAGWARD_SHARD"] = progress.record.values.at(0);
    variables["DAGWARD_SHARDS"] = std::to_string(spec.shards);
  }
  for (std::size_t axis = 0; axis < spec.matrix.size(); ++axis)
    variables["MATRIX_" + upper_ascii(spec.matrix[axis].name)] = progress.record.values.at(axis);
  for (const auto& [name, value] : record.params) {
    if (is_variable_name(name)) variables["PARAM_" + upper_ascii(name)] = value;
  }
  return variables;
}

/// Empty if each of the task's claims can be met.
std::string impossible_claim(const Limits& limits, const Demand& demand) {
  for (const auto& [resource, size] : demand.stakes) {
    const std::int64_t capacity = capacity_of(resource, limits);
    if (size <= capacity) continue;
    if (resource == kMemory) {
      return fmt::format("its 'memory' of {} is more than the whole memory_budget of {}", format_size(size),
                         format_size(capacity));
    }
    if (capacity > 0)
      return fmt::format("it claims {} slots of the pool {}, which has only {}", size, resource, capacity);
    const auto names = std::views::keys(limits.pools);
    const std::string hint = did_you_mean(resource, std::vector<std::string_view>(names.begin(), names.end()));
    return "the configuration has no pool " + in_quotes(resource) + (hint.empty() ? " under 'pools'" : hint);
  }
  return "";
}

}  // namespace

Parsed<std::string> fill_in(Run& run, TaskIndex task, std::string_view text, std::size_t limit) {
  return substitute(text, [&](const Reference& reference) { return value_of(run, task, reference); }, limit);
}

Launch launch_of(const State& state, Run& run, TaskIndex task) {
  const Task& spec = run.spec(task);
  const TaskRecord& record = run.tasks[task].record;
  const TaskProgress& whole = run.tasks[record.spec()];
  Launch launch{.key = run.tasks[task].attempt->key(),
                .dag = run.definition,
                .spec = record.spec(),
                .name = record.id,
                .run_folder = run.record.folder,
                // A clean-up must run whatever has become of the folder, and may itself have removed it.
                .needs_run_dir = whole.follows_files && !whole.follows_handler,
                .variables = variables_of(run, task),
                .cursor = record.cursor_read,
                .refusal = impossible_claim(state.limits, demand_of(run, task))};
  if (spec.when != When::Always && run.record.deadline) launch.run_deadline = run.record.deadline->steady;
  if (record.wait_until) launch.poll_deadline = record.wait_until->steady;
  if (launch.refusal.empty()) launch.refusal = cursor_of_other_shards(run, task);
  const auto filled = [&](const std::string& text, std::size_t used) {
    auto result = fill_in(run, task, text, kArgumentLimit - used);
    if (!result && launch.refusal.empty()) launch.refusal = result.error();
    return std::move(result).value_or("");
  };
  for (const std::string& argument : spec.argv) launch.argv.push_back(filled(argument, 0));
  if (!spec.image.empty()) launch.image = filled(spec.image, 0);
  for (const Variables* env : {&run.definition->env, &spec.env}) {
    for (const auto& [name, text] : *env) {
      if (has_reference(text) && (env == &spec.env || !spec.env.contains(name)))
        launch.variables.emplace(name, filled(text, name.size() + 1));
    }
  }
  return launch;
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
