// Tasks that wait for a person (`approval`), an outside condition (`poll`) or another DAG (`dag`), and hold no worker.

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/definition/instances.hpp"
#include "dagward/model/text.hpp"
#include "engine/graph/references.hpp"
#include "engine/run/task_sequencer.hpp"

namespace dagward::engine {
namespace {

constexpr std::size_t kLongestQuestion = 2000;

/// The tasks that an answer for this id is meant for: that task, or each of its instances that waits.
Answer<std::vector<TaskIndex>> find_awaiting(const Run& run, const std::string& id) {
  if (const auto one = run.awaiting_approval_by_id.find(id); one != run.awaiting_approval_by_id.end())
    return std::vector{one->second};
  if (const auto first = run.awaiting_approval_by_id.lower_bound(id + '[');
      first != run.awaiting_approval_by_id.end() && family_of(first->first) == id) {
    const std::set<TaskIndex>& instances = run.awaiting_approval.at(run.tasks[first->second].record.spec());
    return std::vector(instances.begin(), instances.end());
  }

  std::vector<std::string> others;
  for (const auto& [whole, tasks] : run.awaiting_approval) {
    for (const TaskIndex task : tasks) others.push_back(run.tasks[task].record.id);
  }
  const auto named = std::ranges::find_if(run.tasks, [&](const ActiveTask& task) { return task.record.id == id; });
  std::string why = fmt::format("run {} has no task {}", run.record.id, in_quotes(id));
  if (named != run.tasks.end()) {
    const TaskRecord& record = named->record;
    why = in_quotes(id) + (run.spec(record.index).extras->approval.empty() ? " has no 'approval'"
                           : record.approved                               ? " has been approved already"
                           : !has_ended(record.state)                      ? " has not asked yet"
                                                                           : " no longer waits for an answer");
  }
  return refuse(named == run.tasks.end() ? Refusal::Kind::NotFound : Refusal::Kind::Conflict,
                others.empty() ? why : fmt::format("{}; waiting for approval: {}", why, some_of(others)));
}

}  // namespace

void TaskSequencer::start_timeout(Run& run, TaskIndex task) {
  run.tasks[task].record.wait_until = context_.now + run.spec(task).timeout;
  queue_.set_timers(run, task);
}

// Returns false if the question cannot be filled in, and then the task's record has the reason.
bool TaskSequencer::ask_for_approval(Run& run, TaskIndex task) {
  TaskRecord& record = run.tasks[task].record;
  record.opened = true;
  const auto question = fill_in(run, task, run.spec(task).extras->approval, std::string::npos);
  if (!question) {
    record.reason = Reason::StartError;
    record.cause = "its question cannot be put: " + question.error();
    return false;
  }
  record.question = storable(trim(*question), kLongestQuestion);
  record.state = TaskState::Waiting;
  record.waits_for = Wait::Approval;
  start_timeout(run, task);
  context_.batch.save(record);
  note_approval_state(run, task);
  return true;
}

void TaskSequencer::time_out(Run& run, TaskIndex task) {
  // A live attempt has the same deadline, and its worker ends it.
  if (run.tasks[task].attempt) return;
  TaskRecord& record = run.tasks[task].record;
  if (record.waits_for == Wait::Call) {
    // The task waits on until its child has stopped, and this reason says why the child is to stop.
    record.reason = Reason::Timeout;
    context_.batch.save(record);
    return context_.emit(CallChanged{run.key(task)});
  }
  const std::string timeout = format_duration(run.spec(task).timeout);
  record.cause =
      record.waits_for == Wait::Approval
          ? fmt::format("nobody answered within its timeout of {}: {}", timeout, one_line(record.question))
          : fmt::format("it was not ready within its timeout of {}; the last try: {}", timeout, record.cause);
  record.reason = Reason::Timeout;
  record.exit_code.reset();
  queue_.withdraw(run, task);
  end_task(run, task, TaskState::Failed);
}

void TaskSequencer::end_call(Run& run, TaskIndex task, CallResult result) {
  const TaskState final_state = result.state;
  copy_result(std::move(result), run.tasks[task].record);
  queue_.make_room_for_sibling(run, task);
  end_task(run, task, final_state);
}

Answer<> TaskSequencer::answer(Run& run, const std::string& id, bool approves, const std::string& actor) {
  const auto tasks = find_awaiting(run, id);
  if (!tasks) return std::unexpected(tasks.error());
  for (const TaskIndex task : *tasks) {
    TaskRecord& record = run.tasks[task].record;
    queue_.withdraw(run, task);
    record.approved = approves;
    record.decisions.push_back({approves ? Decision::Kind::Approve : Decision::Kind::Reject, actor, context_.now.wall});
    record.waits_for.reset();
    record.wait_until.reset();
    note_approval_state(run, task, fmt::format("was {} by {}", approves ? "approved" : "rejected", actor));
    if (!approves) {
      record.reason = Reason::Rejected;
      record.cause = fmt::format("{} rejected it: {}", actor, one_line(record.question));
      end_task(run, task, TaskState::Failed);
    } else if (run.spec(task).has_command() || !run.spec(task).extras->call.empty()) {
      queue_.make_ready(run, task);
    } else {
      end_task(run, task, TaskState::Success);
    }
  }
  return {};
}

// Brings the run's lists of the tasks that await approval into line with this task's record.
void TaskSequencer::note_approval_state(Run& run, TaskIndex task, std::string answer) {
  if (run.spec(task).extras->approval.empty()) return;
  const TaskRecord& record = run.tasks[task].record;
  std::set<TaskIndex>& awaiting = run.awaiting_approval[record.spec()];
  if (record.waits_for == Wait::Approval) {
    awaiting.insert(task);
    run.awaiting_approval_by_id.emplace(record.id, task);
  } else {
    awaiting.erase(task);
    run.awaiting_approval_by_id.erase(record.id);
  }
  context_.emit(ApprovalChanged{run.key(record.spec()), std::move(answer)});
}

}  // namespace dagward::engine
