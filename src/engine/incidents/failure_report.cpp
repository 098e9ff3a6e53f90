#include "engine/incidents/failure_report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/text.hpp"
#include "engine/graph/work_done.hpp"

namespace dagward::engine {
namespace {

constexpr std::size_t kMostFailuresNamed = 10;
constexpr std::size_t kMostIds = 1000;

void list_blocked(const StoredRun& run, const std::vector<const TaskRecord*>& failed, IncidentDetails& trouble) {
  const Dag& dag = *run.definition;
  std::vector<bool> blocks(dag.tasks.size());
  for (const TaskRecord* task : failed) blocks[task->spec()] = true;
  for (const TaskIndex index : topological_order(dag, successors_of(dag))) {
    const Task& spec = dag.tasks[index];
    const TaskRecord& task = run.tasks[index];
    const bool will_not_run = task.state == TaskState::Pending && spec.when <= When::NoFailure &&
                              std::ranges::any_of(spec.needs, [&](TaskIndex need) { return blocks[need]; });
    blocks[index] = blocks[index] || will_not_run || counts_as_failure(spec, task);
    const bool was_cut_off = task.state == TaskState::Cancelled && run.record.halt == Halt::Timeout;
    if (!will_not_run && !was_cut_off && task.state != TaskState::UpstreamFailed) continue;
    if (++trouble.blocked_count <= static_cast<std::int64_t>(kMostFailuresNamed)) trouble.blocked.push_back(task.id);
  }
}

}  // namespace

std::vector<const TaskRecord*> failed_tasks(const StoredRun& run) {
  std::vector<const TaskRecord*> failed;
  for (const TaskRecord& task : run.tasks) {
    if (task.state == TaskState::Failed && task.is_listed() &&
        counts_as_failure(run.definition->tasks[task.spec()], task))
      failed.push_back(&task);
  }
  return failed;
}

IncidentDetails describe_failure(const StoredRun& run, const std::vector<const TaskRecord*>& failed) {
  const RunRecord& record = run.record;
  IncidentDetails trouble{
      .cause = record.cause, .reason = record.reason, .run = record.id, .failed_count = std::ssize(failed)};
  for (const TaskRecord* task : failed) {
    if (trouble.failed_tasks.size() < kMostIds) trouble.failed_tasks.push_back(task->id);
    if (trouble.failures.size() < kMostFailuresNamed)
      trouble.failures.push_back(
          {task->id, task->reason, task->cause, task->attempts - task->earlier_attempts, task->exit_code});
  }
  list_blocked(run, failed, trouble);
  std::string place;
  if (!failed.empty()) {
    const TaskRecord& first = *failed.front();
    trouble.cause = first.cause;
    trouble.reason = first.reason;
    trouble.log = first.excerpt;
    if (first.cause_is_last_line && first.exit_code) {
      trouble.notes.push_back(fmt::format(
          "It exited with {}. No line of the log looks like an error, so the cause shown is only the log's last line.",
          *first.exit_code));
    }
    place = fmt::format(" at {}{}", first.id, failed.size() > 1 ? fmt::format(" and {} more", failed.size() - 1) : "");
    if (!first.excerpt.empty())
      trouble.steps.push_back({"Read the log", fmt::format("dagward logs {} {}", record.id, shell_word(first.id))});
  }
  trouble.summary = fmt::format("{} failed{}", record.dag, place);
  if (!has_ended(record.state)) {
    trouble.notes.emplace_back("Other tasks of the run go on, and it can be retried once they have ended.");
    trouble.steps.push_back({"Wait for the run's other tasks", fmt::format("dagward wait {}", record.id)});
  }
  if (!failed.empty() && trouble.reason == Reason::Expectation && trouble.cause.contains("its max_drop")) {
    trouble.steps.push_back({"If the new level is right",
                             fmt::format("dagward mark {} {} success", record.id, shell_word(failed.front()->id))});
  }
  trouble.steps.push_back(
      {trouble.reason == Reason::Rejected ? "Ask again" : "Retry", fmt::format("dagward retry {}", record.id)});
  if (record.backfill) {
    const auto zone = zone_of(*run.definition);
    trouble.notes.push_back(fmt::format("It is the slot {} of backfill {}.",
                                        schedule::format_in_zone(record.interval_end, zone), *record.backfill));
    trouble.steps.push_back(
        {"Stop the backfill, if it still goes on", fmt::format("dagward cancel --backfill {}", *record.backfill)});
  }
  return trouble;
}

}  // namespace dagward::engine
