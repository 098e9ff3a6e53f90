#include "engine/incidents/failure_report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/text.hpp"
#include "engine/graph/instances.hpp"
#include "engine/graph/work_done.hpp"

namespace dagward::engine {
namespace {

constexpr std::size_t kMostFailuresNamed = 10;
constexpr std::size_t kMostIds = 1000;
constexpr std::int64_t kMostCommits = 10;

void list_blocked(const StoredRun& run, const std::vector<const TaskRecord*>& failed, IncidentDetails& trouble) {
  const Dag& dag = *run.definition;
  const InstanceTable table(run);
  std::vector<bool> blocks(run.tasks.size());
  for (const TaskRecord* task : failed) blocks[task->index] = blocks[task->spec()] = true;
  for (const TaskIndex index : topological_order(dag, successors_of(dag))) {
    const Task& spec = dag.tasks[index];
    const bool is_all_blocked =
        std::ranges::any_of(spec.needs, [&](TaskIndex need) { return need != spec.each && blocks[need]; });
    const auto look_at = [&](TaskIndex member) {
      const TaskRecord& task = run.tasks[member];
      const bool will_not_run = task.state == TaskState::Pending && spec.when <= When::NoFailure &&
                                (is_all_blocked || (spec.each && blocks[table.need_of(member, *spec.each)]));
      if (will_not_run || counts_as_failure(spec, task)) blocks[member] = blocks[index] = true;
      const bool was_cut_off = task.state == TaskState::Cancelled && run.record.halt == Halt::Timeout;
      if (!will_not_run && !was_cut_off && task.state != TaskState::UpstreamFailed) return;
      if (std::cmp_less_equal(++trouble.blocked_count, kMostFailuresNamed)) trouble.blocked.push_back(task.id);
    };
    // Along `each`, a failure blocks only its own item.
    if (spec.each) {
      std::ranges::for_each(table.members_of(index), look_at);
      continue;
    }
    look_at(index);
    for (const TaskIndex member : table.members_of(index))
      blocks[member] = blocks[member] || (is_all_blocked && blocks[index]);
  }
}

/// Returns the command that tells more of the task's failure.
std::optional<Step> closer_look(const TaskRecord& task) {
  if (task.child) return Step{"See the run that it called", fmt::format("dagward why {}", *task.child)};
  if (task.excerpt.empty()) return std::nullopt;
  return Step{"Read the log", fmt::format("dagward logs {} {}", task.run, shell_word(task.id))};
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
    if (auto step = closer_look(first)) trouble.steps.push_back(std::move(*step));
  }
  trouble.summary = fmt::format("{} failed{}", record.dag, place);
  if (!has_ended(record.state)) {
    trouble.notes.emplace_back("Other tasks of the run go on, and it can be retried once they have ended.");
    trouble.steps.push_back({"Wait for the run's other tasks", fmt::format("dagward wait {}", record.id)});
  }
  if (!failed.empty() && !failed.front()->child && trouble.reason == Reason::Expectation &&
      trouble.cause.contains("its max_drop")) {
    trouble.steps.push_back({"If the new level is right",
                             fmt::format("dagward mark {} {} success", record.id, shell_word(failed.front()->id))});
  }
  const auto slot = [&] { return schedule::format_in_zone(record.interval_end, zone_of(*run.definition)); };
  if (record.reason == Reason::Upstream) {
    // A retry would only wait again, and the cause names the command that mends the upstream.
    trouble.summary = fmt::format("{} failed to get its upstreams' data for the slot {}", record.dag, slot());
  } else {
    trouble.steps.push_back(
        {trouble.reason == Reason::Rejected ? "Ask again" : "Retry", fmt::format("dagward retry {}", record.id)});
  }
  if (record.backfill) {
    trouble.notes.push_back(fmt::format("It is the slot {} of backfill {}.", slot(), *record.backfill));
    trouble.steps.push_back(
        {"Stop the backfill, if it still goes on", fmt::format("dagward cancel --backfill {}", *record.backfill)});
  }
  return trouble;
}

void add_commits(IncidentDetails& trouble, const std::string& failed, const std::string& succeeded,
                 const std::vector<Commit>& history) {
  trouble.revision = failed;
  if (failed.empty() || succeeded.empty()) return;
  const auto first = std::ranges::find(history, failed, &Commit::id);
  const auto end = std::ranges::find(first, history.end(), succeeded, &Commit::id);
  if (failed == succeeded) {
    trouble.notes.emplace_back("The last success had the same commit.");
  } else if (end == history.end()) {
    trouble.notes.push_back(
        fmt::format("The last success had commit {}, which is not among the recent commits before this run's.",
                    short_id(succeeded)));
  } else {
    trouble.commit_count = end - first;
    trouble.commits.assign(first, first + std::min(trouble.commit_count, kMostCommits));
  }
}

}  // namespace dagward::engine
