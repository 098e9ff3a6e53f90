#include "failures.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "after.hpp"
#include "dagward/engine/signature.hpp"
#include "dagward/model/text.hpp"
#include "incidents.hpp"
#include "work_done.hpp"

namespace dagward::engine {
namespace {

constexpr std::size_t kMostNamed = 10;
constexpr std::size_t kMostIds = 1000;
constexpr std::size_t kMostFailedRuns = 100;

/// No later run makes up for a backfill's slot.
int failures_until_alert(const DagState& dag, const RunRecord& run) {
  return dag.definition && !run.backfill ? dag.definition->after_failures : 1;
}

std::string signature_of_failure(const TaskRecord& task) {
  return fmt::format("{} {}: {}", task.reason ? name_of(*task.reason) : "", task.exit_code.value_or(0),
                     signature_of(task.cause));
}

std::vector<const TaskRecord*> failed_tasks(const StoredRun& run) {
  std::vector<const TaskRecord*> failed;
  for (const TaskRecord& task : run.tasks) {
    if (task.state == TaskState::Failed && task.is_listed() &&
        counts_as_failure(run.definition->tasks[task.spec()], task))
      failed.push_back(&task);
  }
  return failed;
}

void list_blocked(const StoredRun& run, const std::vector<const TaskRecord*>& failed, Trouble& trouble) {
  const Dag& dag = *run.definition;
  std::vector<bool> blocks(dag.tasks.size());
  for (const TaskRecord* task : failed) blocks[task->spec()] = true;
  for (const TaskIndex index : needs_first(dag, successors_of(dag))) {
    const Task& spec = dag.tasks[index];
    const TaskRecord& task = run.tasks[index];
    const bool will_not_run = task.state == TaskState::Pending && spec.when <= When::NoFailure &&
                              std::ranges::any_of(spec.needs, [&](TaskIndex need) { return blocks[need]; });
    blocks[index] = blocks[index] || will_not_run || counts_as_failure(spec, task);
    const bool was_cut_off = task.state == TaskState::Cancelled && run.record.halt == Halt::Timeout;
    if (!will_not_run && !was_cut_off && task.state != TaskState::UpstreamFailed) continue;
    if (++trouble.blocked_count <= static_cast<std::int64_t>(kMostNamed)) trouble.blocked.push_back(task.id);
  }
}

/// The first of `failed` leads.
Trouble describe(const StoredRun& run, const std::vector<const TaskRecord*>& failed) {
  const RunRecord& record = run.record;
  Trouble trouble{.cause = record.cause, .reason = record.reason, .run = record.id, .failed_count = std::ssize(failed)};
  for (const TaskRecord* task : failed) {
    if (trouble.failed_tasks.size() < kMostIds) trouble.failed_tasks.push_back(task->id);
    if (trouble.failures.size() < kMostNamed)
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
    if (first.said_no_error && first.exit_code) {
      trouble.notes.push_back(fmt::format(
          "It exited with {}. No line reads like an error, so that is only its last one.", *first.exit_code));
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
    const auto zone = schedule::find_zone(run.definition->timezone).value_or(schedule::Zone());
    trouble.notes.push_back(fmt::format("It is the slot {} of backfill {}.",
                                        schedule::format_in_zone(record.interval_end, zone), *record.backfill));
    trouble.steps.push_back(
        {"Stop the backfill, if it still goes on", fmt::format("dagward cancel --backfill {}", *record.backfill)});
  }
  return trouble;
}

void report_failure(State& state, StoredRun& run) {
  RunRecord& record = run.record;
  DagState& dag = state.dags.at(record.dag);
  const Topic topic{record.dag, IncidentKind::Failed};
  const Incident* open = find_incident(state, topic);
  const bool is_another = !std::exchange(record.doomed, true);
  if (is_another) {
    ++dag.record.failures_in_a_row;
    state.ledger.save(dag.record);
  }
  if (open == nullptr && dag.record.failures_in_a_row < failures_until_alert(dag, record)) return;

  std::vector<const TaskRecord*> failed = failed_tasks(run);
  if (open != nullptr) {
    const auto news = std::ranges::find_if(
        failed, [&](const TaskRecord* task) { return is_news(*open, signature_of_failure(*task)); });
    if (news != failed.end()) std::rotate(failed.begin(), news, news + 1);
  }
  std::vector<std::string> signatures;
  signatures.reserve(failed.size());
  for (const TaskRecord* task : failed) signatures.push_back(signature_of_failure(*task));
  if (failed.empty()) signatures.push_back(signature_of(record.cause));

  const bool was_pending = open != nullptr && open->pending;
  Incident& incident = raise(state, topic, describe(run, failed), signatures);
  // Tasks of one run tend to fail together, so its further causes are gathered until it ends, or for a minute.
  if (incident.pending && (is_another || has_ended(record.state))) {
    incident.due = state.now.wall;
  } else if (incident.pending && !was_pending) {
    incident.due = state.now.wall + 1min;
  }
  incident.count = open == nullptr ? dag.record.failures_in_a_row : incident.count + (is_another ? 1 : 0);
  auto& runs = incident.failed_runs;
  if (const auto place = std::ranges::lower_bound(runs, record.id, {}, &FailedRun::run);
      place == runs.end() || place->run != record.id) {
    runs.insert(place, {record.id, record.interval_start, record.interval_end, record.backfill.has_value()});
  }
  if (runs.size() > kMostFailedRuns) runs.erase(runs.begin());
  save(state, incident);
}

void report_success(State& state, const StoredRun& run) {
  const RunRecord& record = run.record;
  DagRecord& dag = state.dags.at(record.dag).record;
  if (!record.backfill) {
    dag.failures_in_a_row = 0;
    dag.last_success = state.now.wall;
    dag.succeeded_source = source_checksum(*run.definition);
    tell_followers(state, record.dag);
    state.ledger.save(dag);
  }

  Incident* incident = find_incident(state, {record.dag, IncidentKind::Failed});
  if (incident == nullptr) return;
  const bool is_latest = incident->failed_runs.empty() || record.id >= incident->failed_runs.back().run;
  const bool were_backfills =
      !incident->failed_runs.empty() && std::ranges::all_of(incident->failed_runs, &FailedRun::is_backfill);
  std::erase_if(incident->failed_runs, [&](const FailedRun& failed) {
    // Runs of one interval do the same work.
    return failed.run == record.id ||
           (record.id > failed.run && failed.interval_start == record.interval_start &&
            failed.interval_end == record.interval_end && record.interval_start != record.interval_end);
  });
  save(state, *incident);
  // Old data that loads says nothing about whether today's does, so it can only make good a backfill's failures.
  if (record.backfill ? !were_backfills || !incident->failed_runs.empty() : !is_latest) return;
  if (std::exchange(dag.failures_in_a_row, 0) != 0) state.ledger.save(dag);
  resolve(state, incident->topic(),
          fmt::format("{} works again: run {} succeeded, after {}", record.dag, record.id,
                      count_of(incident->count, "failure")));
}

}  // namespace

StoredRun copy_of(const Run& run) {
  StoredRun copy{run.record, run.definition};
  copy.tasks.reserve(run.tasks.size());
  for (const TaskProgress& task : run.tasks) copy.tasks.push_back(task.record);
  return copy;
}

Trouble describe_failure(const StoredRun& run) { return describe(run, failed_tasks(run)); }

// A report looks at every task, so it is made only where it can say something new.
void note_doom(State& state, Run& run, TaskIndex task) {
  const TaskRecord& record = run.tasks[task].record;
  const Incident* open = find_incident(state, {run.record.dag, IncidentKind::Failed});
  // Its incident has been resolved since its first failure, so this one starts afresh.
  const int in_a_row = run.dag->record.failures_in_a_row;
  if (open == nullptr && (in_a_row == 0 || in_a_row >= failures_until_alert(*run.dag, run.record)))
    run.record.doomed = false;
  if (!run.record.doomed || (open != nullptr && is_news(*open, signature_of_failure(record))))
    state.doomed.insert(run.record.id);
}

void report_doomed_runs(State& state) {
  for (const RunId id : std::exchange(state.doomed, {})) {
    const auto run = state.runs.find(id);
    if (run == state.runs.end()) continue;
    StoredRun copy = copy_of(run->second);
    if (failed_tasks(copy).empty()) continue;
    report_failure(state, copy);
    state.ledger.save(run->second.record = copy.record);
  }
}

void report_ending(State& state, StoredRun& run) {
  if (DagRecord& dag = state.dags.at(run.record.dag).record; !run.record.backfill) {
    const int skips = run.record.state == RunState::Skipped ? dag.skips_in_a_row + 1 : 0;
    if (std::exchange(dag.skips_in_a_row, skips) != skips) state.ledger.save(dag);
  }
  if (run.record.state == RunState::Success) report_success(state, run);
  // A newer run may have made good this one's failure before its other tasks ended.
  const bool was_resolved = run.record.doomed && state.dags.at(run.record.dag).record.failures_in_a_row == 0 &&
                            !state.incidents.contains({run.record.dag, IncidentKind::Failed});
  if (run.record.state == RunState::Failed && !was_resolved) report_failure(state, run);
}

}  // namespace dagward::engine
