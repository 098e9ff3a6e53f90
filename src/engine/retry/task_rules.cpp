#include "dagward/engine/task_rules.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/text.hpp"
#include "engine/graph/work_done.hpp"

namespace dagward::engine {

bool is_busy(const TaskRecord& task) {
  return task.state == TaskState::Running || (task.child && !has_ended(task.state));
}

bool runs_only_without_failure(const Task& spec) { return spec.when == When::Success || spec.when == When::NoFailure; }

const TaskRecord* blocker_of(const TaskInRun& subject) {
  const std::vector<Task>& specs = subject.dag.tasks;
  const Task& spec = specs[subject.task.spec()];
  if (!runs_only_without_failure(spec)) return nullptr;
  for (const TaskIndex need : spec.needs) {
    const TaskRecord* above = subject.find_need(need);
    if (above != nullptr && (above->state == TaskState::Cancelled || counts_as_failure(specs[need], *above)))
      return above;
  }
  return nullptr;
}

std::optional<std::string> why_unmarkable(const TaskInRun& subject) {
  const TaskRecord& task = subject.task;
  const Task& spec = subject.dag.tasks[task.spec()];
  if (task.state == TaskState::Success) return "it has succeeded";
  if (task.state == TaskState::Running) return "it is running; cancel the run first";
  if (is_busy(task)) return fmt::format("it waits for run {0}; stop that first with 'dagward cancel {0}'", *task.child);
  if (lacks_approval(spec, task)) {
    return task.waits_for == Wait::Approval
               ? fmt::format("it waits for 'dagward approve {} {}'", task.run, shell_word(task.id))
               : fmt::format("it has not been approved; 'dagward retry {}' asks again", task.run);
  }
  if (!task.had_turn() && task.state != TaskState::Cancelled)
    return fmt::format("it is {}, and has not run", name_of(task.state));
  if (subject.run.halt && !has_ended(subject.run.state)) return "its run is being stopped";
  if (!task.had_turn() && std::ranges::any_of(spec.needs, [&](TaskIndex need) {
        const TaskRecord* above = subject.find_need(need);
        return above != nullptr && above->state == TaskState::Cancelled;
      }))
    return "a task that it needs was cancelled too";
  return std::nullopt;
}

}  // namespace dagward::engine
