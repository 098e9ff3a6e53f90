#include "engine/graph/call_result.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "dagward/model/definition/instances.hpp"
#include "engine/graph/instances.hpp"
#include "engine/graph/work_done.hpp"

namespace dagward::engine {
namespace {

// A call's outputs have the limits of an attempt's.
constexpr std::size_t kMostOutputs = 1000;
constexpr std::size_t kLargestOutput = kMiB;
constexpr std::size_t kLargestOutputs = 4 * kMiB;

/// Returns the tasks that nothing needs, leaving handlers and what follows them out of the graph. A join has no
/// outputs, so its needs stand in for it.
std::vector<TaskIndex> last_tasks(const Dag& dag) {
  const Successors successors = successors_of(dag);
  const std::vector<TaskIndex> order = topological_order(dag, successors);
  std::vector<bool> is_left_out(dag.tasks.size());
  for (const TaskIndex task : order) {
    is_left_out[task] = is_handler(dag.tasks[task]) ||
                        std::ranges::any_of(dag.tasks[task].needs, [&](TaskIndex need) { return is_left_out[need]; });
  }
  std::vector<TaskIndex> last;
  for (const TaskIndex task : std::views::reverse(order)) {
    if (is_left_out[task] || !std::ranges::all_of(successors[task], [&](TaskIndex next) { return is_left_out[next]; }))
      continue;
    is_left_out[task] = is_join(dag.tasks[task]);
    if (!is_left_out[task]) last.push_back(task);
  }
  std::ranges::sort(last);
  return last;
}

/// Returns the array that a reference to the instances' output gives, or nothing if such a reference would fail.
std::optional<std::string> gathered(const StoredRun& run, const std::vector<TaskIndex>& instances,
                                    const std::string& name) {
  std::string array;
  for (const TaskIndex instance : instances) {
    const TaskRecord& record = run.tasks[instance];
    const auto value = record.outputs.find(name);
    const bool succeeded = record.state == TaskState::Success;
    if (succeeded && value == record.outputs.end()) return std::nullopt;
    (array += array.empty() ? '[' : ',') += succeeded ? json_quoted(value->second) : "null";
    if (array.size() >= kLargestOutput) return std::nullopt;
  }
  return array + ']';
}

Variables outputs_of_task(const StoredRun& run, const std::vector<TaskIndex>& members) {
  const auto first =
      std::ranges::find(members, TaskState::Success, [&](TaskIndex member) { return run.tasks[member].state; });
  if (first == members.end()) return {};
  const TaskRecord& record = run.tasks[*first];
  if (!record.part_of) return record.outputs;
  Variables outputs;
  for (const auto& [name, value] : record.outputs) {
    if (auto array = gathered(run, members, name)) outputs.emplace(name, std::move(*array));
  }
  return outputs;
}

// Where two tasks give one name different values, neither may pass for the run's, so each is kept as `TASK.NAME`.
Variables outputs_of(const StoredRun& run) {
  const InstanceTable table(run);
  std::map<std::string, std::vector<std::pair<TaskIndex, std::string>>> by_name;
  for (const TaskIndex task : last_tasks(*run.definition)) {
    for (auto& [name, value] : outputs_of_task(run, table.members_of(task)))
      by_name[name].emplace_back(task, std::move(value));
  }
  Variables outputs;
  std::size_t size = 0;
  const auto keep = [&](const std::string& name, const std::string& value) {
    if (outputs.size() == kMostOutputs || size + value.size() > kLargestOutputs) return;
    size += value.size();
    outputs.emplace(name, value);
  };
  for (const auto& [name, values] : by_name) {
    const std::string& first = values.front().second;
    if (std::ranges::all_of(values, [&](const auto& each) { return each.second == first; })) {
      keep(name, first);
      continue;
    }
    for (const auto& [task, value] : values) keep(run.tasks[task].id + "." + name, value);
  }
  return outputs;
}

}  // namespace

CallResult failure_of(const StoredRun& child) {
  const RunRecord& record = child.record;
  const auto failed = std::ranges::find_if(child.tasks, [&](const TaskRecord& task) {
    return task.state == TaskState::Failed && task.is_listed() &&
           counts_as_failure(child.definition->tasks[task.spec()], task);
  });
  CallResult result{.reason = record.reason,
                    .cause = fmt::format("run {} of {} failed: {}", record.id, record.dag, record.cause)};
  if (failed != child.tasks.end()) {
    result = {.reason = failed->reason,
              .cause = fmt::format("run {} of {} failed at {}: {}", record.id, record.dag, failed->id, failed->cause),
              .exit_code = failed->exit_code,
              .excerpt = failed->excerpt};
  }
  // It is the child that has passed its timeout or waited in vain for its upstreams, and not the caller's run.
  if (result.reason == Reason::RunTimeout || result.reason == Reason::Upstream) result.reason = Reason::Timeout;
  return result;
}

CallResult result_of(const StoredRun& child) {
  const RunRecord& record = child.record;
  if (record.state == RunState::Failed) return failure_of(child);
  if (record.state == RunState::Success) {
    return {
        .state = TaskState::Success,
        .cause = record.cause.empty() ? "" : fmt::format("in run {} of {}, {}", record.id, record.dag, record.cause),
        .outputs = outputs_of(child)};
  }
  return {.state = record.state == RunState::Skipped ? TaskState::Skipped : TaskState::Cancelled,
          .cause = fmt::format("run {} of {} was {}", record.id, record.dag, name_of(record.state))};
}

void copy_result(CallResult result, TaskRecord& task) {
  task.reason = result.reason;
  task.cause = std::move(result.cause);
  task.exit_code = result.exit_code;
  task.excerpt = std::move(result.excerpt);
  task.outputs = std::move(result.outputs);
}

}  // namespace dagward::engine
