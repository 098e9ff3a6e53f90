#include "engine/run/launch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "dagward/model/definition/instances.hpp"
#include "dagward/model/definition/reference.hpp"
#include "dagward/model/text.hpp"
#include "engine/graph/failures_before.hpp"
#include "engine/graph/inputs.hpp"
#include "engine/graph/references.hpp"
#include "engine/graph/work_done.hpp"
#include "engine/run/task_queue.hpp"

namespace dagward::engine {
namespace {

constexpr std::size_t kLongestCause = 4 * kKiB;
constexpr std::string_view kNameCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

std::string upstream_state(const Run& run, TaskIndex task) {
  const Precedents& follows = run.follows(task);
  if (run.record.halt == Halt::Timeout || follows.failure) return "failed";
  return run.record.halt || follows.cancel ? "cancelled" : "success";
}

void add_failures(const Run& run, TaskIndex task, Variables& variables) {
  const std::set<TaskIndex> failures = failures_before(run, task);
  std::string& names = variables["DAGWARD_FAILED_TASKS"];
  for (const TaskIndex failure : failures) (names += names.empty() ? "" : " ") += run.tasks[failure].record.id;
  variables["DAGWARD_CAUSE"] = !failures.empty() ? one_line(run.tasks[*failures.begin()].record.cause, kLongestCause)
                               : run.record.halt == Halt::Timeout ? run_timeout_cause(*run.definition)
                                                                  : "";
}

void add_matrix(const std::vector<Axis>& axes, const std::vector<std::string>& values, Variables& variables) {
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const std::string name = "MATRIX_" + upper_ascii(axes[axis].name);
    variables[name] = values.at(axis);
    for (const auto& [key, value] : fields_of(values[axis])) {
      if (is_variable_name(key)) variables.emplace(name + "_" + upper_ascii(key), value);
    }
  }
}

/// Finds a field that the `run` text reads as a plain `$MATRIX_AXIS_FIELD`, and that this instance's item lacks. The
/// shell would take it for an empty text. `dagward check` finds the same mistake in a matrix that the file lists.
std::string missing_field(const Launch& launch) {
  const Task& spec = launch.dag->tasks[launch.spec];
  const std::string_view text = spec.script;
  const auto may_be_unset = [&](const std::string& name) {
    return std::ranges::any_of(std::string_view(":-+="), [&](char next) { return text.contains(name + next); });
  };
  for (const Axis& axis : spec.extras->matrix) {
    if (axis.source.empty()) continue;
    const std::string prefix = "MATRIX_" + upper_ascii(axis.name) + "_";
    for (std::size_t at = text.find(prefix); at != std::string_view::npos; at = text.find(prefix, at + 1)) {
      const std::size_t end = text.find_first_not_of(kNameCharacters, at);
      const std::string name(text.substr(at, end - at));
      const bool is_read = text.substr(0, at).ends_with('$') || text.substr(0, at).ends_with("${");
      if (!is_read || launch.variables.contains(name) || spec.env.contains(name) || launch.dag->env.contains(name) ||
          may_be_unset(name))
        continue;
      return fmt::format("its item of the axis {0} has no field for ${1}; if it may lack one, write ${{{1}:-}}",
                         axis.name, one_line(name));
    }
  }
  return "";
}

Variables variables_of(const Run& run, TaskIndex task) {
  const Task& spec = run.spec(task);
  const RunRecord& record = run.record;
  const ActiveTask& progress = run.tasks[task];
  const auto zone = zone_of(*run.definition);
  const Time since = progress.record.since.value_or(record.since.value_or(record.interval_start));
  Variables variables{{"DAGWARD_DAG", record.dag},
                      {"DAGWARD_RUN", std::to_string(record.id)},
                      {"DAGWARD_TASK", progress.record.id},
                      {"DAGWARD_ATTEMPT", std::to_string(progress.attempt->number)},
                      {"DAGWARD_INTERVAL_START", schedule::format_in_zone(record.interval_start, zone)},
                      {"DAGWARD_INTERVAL_END", schedule::format_in_zone(record.interval_end, zone)},
                      {"DAGWARD_SINCE", schedule::format_in_zone(since, zone)}};
  if (!progress.record.cursor_name.empty()) variables["DAGWARD_CURSOR"] = progress.record.cursor_read;
  if (!record.tree.revision.empty()) variables["DAGWARD_REVISION"] = record.tree.revision;
  if (record.file) variables["DAGWARD_FILE"] = *record.file;
  if (spec.when == When::Always) variables["DAGWARD_UPSTREAM"] = upstream_state(run, task);
  if (is_handler(spec)) add_failures(run, task, variables);
  if (spec.shards > 0) {
    variables["DAGWARD_SHARD"] = progress.record.values.at(0);
    variables["DAGWARD_SHARDS"] = std::to_string(spec.shards);
  }
  add_matrix(spec.extras->matrix, progress.record.values, variables);
  for (const auto& [name, value] : record.params) {
    if (is_variable_name(name)) variables["PARAM_" + upper_ascii(name)] = value;
  }
  return variables;
}

// The run's folder on the cluster's volume is another than that on the machine. Any pod that has run has made it.
IfNoRunDir if_no_folder_on_volume(const Run& run, TaskIndex task) {
  const bool was_made = std::ranges::any_of(run.spec(task).needs, [&](TaskIndex need) {
    const TaskRecord& record = run.tasks[need].record;
    return run.spec(need).extras->kubernetes && record.state == TaskState::Success &&
           (record.attempts > 0 || record.instances > 0);
  });
  if (!was_made) return IfNoRunDir::Make;
  return is_cleanup(run, task) ? IfNoRunDir::UseTemporary : IfNoRunDir::Fail;
}

// A task on another branch needs no files, but if it made the folder anew, it would hide the loss from those that do.
IfNoRunDir if_no_run_dir(const Run& run, TaskIndex task) {
  if (run.spec(task).extras->kubernetes) return if_no_folder_on_volume(run, task);
  const Precedents& follows = run.follows(task);
  if (!follows.files && !run.has_files) return IfNoRunDir::Make;
  const bool can_do_without = is_cleanup(run, task) || (follows.handler && !follows.files);
  return can_do_without ? IfNoRunDir::UseTemporary : IfNoRunDir::Fail;
}

/// Says which of the task's claims can never be met. The text is empty if all can.
std::string impossible_claim(const Limits& limits, const Demand& demand) {
  for (const auto& [resource, size] : demand.claims) {
    const std::int64_t capacity = capacity_of(resource, limits);
    if (size <= capacity) continue;
    if (resource == kPods) return "it runs as a pod, and the configuration has no 'kubernetes'";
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

Launch launch_of(const Run& run, TaskIndex task, const Context& context, const TaskCursors& cursors) {
  const Limits& limits = context.limits;
  const Task& spec = run.spec(task);
  const TaskRecord& record = run.tasks[task].record;
  // The variables of a matrix decide whether its instance is refused.
  const bool needs_variables = !context.is_forecast || !spec.extras->matrix.empty();
  Launch launch{.key = run.tasks[task].attempt->key(),
                .dag = run.definition,
                .spec = record.spec(),
                .name = record.id,
                .tree = run.record.tree,
                .run_folder = run.record.folder,
                .if_no_run_dir = if_no_run_dir(run, task),
                .is_cleanup = is_cleanup(run, task),
                .variables = needs_variables ? variables_of(run, task) : Variables(),
                .cursor = record.cursor_read,
                .refusal = impossible_claim(limits, demand_of(run, task))};
  if (spec.when != When::Always && run.record.deadline) launch.run_deadline = run.record.deadline->steady;
  if (record.wait_until) launch.poll_deadline = record.wait_until->steady;
  // A shell would take the missing variable for an empty one, and so work in the root folder.
  if (launch.refusal.empty() && spec.extras->kubernetes && !limits.has_run_volume &&
      names_variable(spec, "DAGWARD_RUN_DIR"))
    launch.refusal =
        "it uses DAGWARD_RUN_DIR, which a pod has only with 'run_volume' under the configuration's 'kubernetes'";
  if (launch.refusal.empty()) launch.refusal = cursors.shards_problem(run, task);
  if (launch.refusal.empty()) launch.refusal = missing_field(launch);
  if (launch.refusal.empty() && spec.has_inputs && !context.is_forecast) {
    auto inputs = inputs_of(run, task, limits.is_trial);
    if (!inputs) launch.refusal = inputs.error();
    launch.inputs = std::move(inputs).value_or("");
  }
  const auto filled = [&](const std::string& text, std::size_t used) {
    auto result = fill_in(run, task, text, kArgumentLimit - used);
    if (!result && launch.refusal.empty()) launch.refusal = result.error();
    return std::move(result).value_or("");
  };
  for (const std::string& argument : spec.argv) launch.argv.push_back(filled(argument, 0));
  if (!spec.extras->image.empty()) launch.image = filled(spec.extras->image, 0);
  for (const Variables* env : {&run.definition->env, &spec.env}) {
    for (const auto& [name, text] : *env) {
      if (has_reference(text) && (env == &spec.env || !spec.env.contains(name)))
        launch.variables.emplace(name, filled(text, name.size() + 1));
    }
  }
  return launch;
}

}  // namespace dagward::engine
