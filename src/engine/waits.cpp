#include "waits.hpp"

#include <fmt/core.h>

#include "dagward/model/instances.hpp"
#include "dagward/model/text.hpp"
#include "incidents.hpp"
#include "progress.hpp"
#include "readiness.hpp"
#include "values.hpp"

namespace dagward::engine {
namespace {

constexpr std::size_t kLongestQuestion = 2000;

Topic approval_topic(const RunRecord& run, const Task& spec) {
  return {run.dag, IncidentKind::Approval, fmt::format("{} in run {}", spec.id, run.id)};
}

void resolve_approval(State& state, const RunRecord& run, const Task& spec, std::string_view how) {
  const Topic topic = approval_topic(run, spec);
  resolve(state, topic, fmt::format("{}: {} {}", run.dag, topic.subject, how));
}

void start_clock(State& state, Run& run, TaskIndex task) {
  const Instant end = run.tasks[task].record.wait_until.emplace(state.now + run.spec(task).timeout);
  state.waits.set(run.key(task), end.steady);
}

}  // namespace

bool lacks_approval(const Task& spec, const TaskRecord& record) { return !spec.approval.empty() && !record.approved; }

bool ask_for_approval(State& state, Run& run, TaskIndex task) {
  TaskRecord& record = run.tasks[task].record;
  record.opened = true;
  const auto question = fill_in(run, task, run.spec(task).approval, std::string::npos);
  if (!question) {
    record.reason = Reason::StartError;
    record.cause = "its question cannot be put: " + question.error();
    return false;
  }
  record.question = storable(trim(*question), kLongestQuestion);
  record.state = TaskState::Waiting;
  record.waits_for = Wait::Approval;
  start_clock(state, run, task);
  state.ledger.save(record);
  mind_approval(state, run, task);
  return true;
}

Answer<std::vector<TaskIndex>> find_askers(const Run& run, const std::string& id) {
  if (const auto asker = run.askers.find(id); asker != run.askers.end()) return std::vector{asker->second};
  if (const auto first = run.askers.lower_bound(id + '['); first != run.askers.end() && family_of(first->first) == id) {
    const std::set<TaskIndex>& instances = run.asking.at(run.tasks[first->second].record.spec());
    return std::vector(instances.begin(), instances.end());
  }

  std::vector<std::string> others;
  for (const auto& [whole, tasks] : run.asking) {
    for (const TaskIndex task : tasks) others.push_back(run.tasks[task].record.id);
  }
  const auto named = std::ranges::find_if(run.tasks, [&](const TaskProgress& task) { return task.record.id == id; });
  std::string why = fmt::format("run {} has no task {}", run.record.id, in_quotes(id));
  if (named != run.tasks.end()) {
    const TaskRecord& record = named->record;
    why = in_quotes(id) + (run.spec(record.index).approval.empty() ? " has no 'approval'"
                           : record.approved                       ? " has been approved already"
                           : !has_ended(record.state)              ? " has not asked yet"
                                                                   : " no longer waits for an answer");
  }
  return refuse(named == run.tasks.end() ? Refusal::Kind::NotFound : Refusal::Kind::Conflict,
                others.empty() ? why : fmt::format("{}; waiting for approval: {}", why, some_of(others)));
}

void answer(State& state, Run& run, TaskIndex task, bool approves, const std::string& actor) {
  TaskRecord& record = run.tasks[task].record;
  withdraw(state, run, task);
  record.approved = approves;
  record.waits_for.reset();
  record.wait_until.reset();
  if (run.asking.at(record.spec()).size() == 1)
    resolve_approval(state, run.record, run.spec(task),
                     fmt::format("was {} by {}", approves ? "approved" : "rejected", actor));
  mind_approval(state, run, task);
  if (approves && run.spec(task).has_command()) return make_ready(state, run, task);
  if (!approves) {
    record.reason = Reason::Rejected;
    record.cause = fmt::format("{} rejected it: {}", actor, one_line(record.question));
  }
  end_task(state, run, task, approves ? TaskState::Success : TaskState::Failed);
}

void mind_approval(State& state, Run& run, TaskIndex task) {
  const Task& spec = run.spec(task);
  if (spec.approval.empty()) return;
  const TaskRecord& record = run.tasks[task].record;
  std::set<TaskIndex>& asking = run.asking[record.spec()];
  if (record.waits_for == Wait::Approval) {
    asking.insert(task);
    run.askers.emplace(record.id, task);
  } else {
    asking.erase(task);
    run.askers.erase(record.id);
  }
  if (asking.empty()) return resolve_approval(state, run.record, spec, "no longer waits for approval");

  const TaskRecord& first = run.tasks[*asking.begin()].record;
  const auto command = [&](const char* verb, const std::string& id) {
    return fmt::format("dagward {} {} {}", verb, run.record.id, shell_word(id));
  };
  const auto zone = schedule::find_zone(run.definition->timezone).value_or(schedule::Zone());
  Trouble trouble{
      .summary = fmt::format("{} waits for approval at {}", run.record.dag, first.id),
      .cause = one_line(first.question, kLongestQuestion),
      .run = run.record.id,
      .notes = {"Without an answer, it fails at " + cctz::format("%Y-%m-%d %H:%M %Z.", first.wait_until->wall, zone)},
      .steps = {{"Say yes", command("approve", first.id)}, {"Say no", command("reject", first.id)}}};
  if (asking.size() > 1) {
    trouble.summary += fmt::format(" and {} more", asking.size() - 1);
    trouble.steps.push_back({"Say yes to all", command("approve", spec.id)});
  }
  raise(state, approval_topic(run.record, spec), std::move(trouble));
}

void forget_approvals(State& state, const StoredRun& run) {
  for (const Task& spec : run.definition->tasks) {
    if (!spec.approval.empty()) resolve_approval(state, run.record, spec, "no longer waits for approval");
  }
}

void begin_poll(State& state, Run& run, TaskIndex task) {
  if (run.spec(task).poll && !run.tasks[task].record.wait_until) start_clock(state, run, task);
}

void time_out_wait(State& state, Run& run, TaskIndex task) {
  // A live attempt has the same deadline, and its worker ends it.
  if (run.tasks[task].attempt) return;
  TaskRecord& record = run.tasks[task].record;
  const std::string timeout = format_duration(run.spec(task).timeout);
  record.cause =
      record.waits_for == Wait::Approval
          ? fmt::format("nobody answered within its timeout of {}: {}", timeout, one_line(record.question))
          : fmt::format("it was not ready within its timeout of {}; the last try: {}", timeout, record.cause);
  record.reason = Reason::Timeout;
  record.exit_code.reset();
  withdraw(state, run, task);
  end_task(state, run, task, TaskState::Failed);
}

}  // namespace dagward::engine
