#include "engine/detectors/failure_detector.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/engine/signature.hpp"
#include "dagward/model/text.hpp"
#include "engine/detectors/flapping.hpp"
#include "engine/incidents/failure_report.hpp"
#include "engine/incidents/shared_signature.hpp"

namespace dagward::engine {
namespace {

constexpr std::size_t kMostFailedRuns = 100;

std::string signature_of_failure(const TaskRecord& task) {
  return fmt::format("{} {}: {}", task.reason ? name_of(*task.reason) : "", task.exit_code.value_or(0),
                     signature_of(task.cause));
}

void add_failed_run(Incident& incident, const RunRecord& run) {
  auto& runs = incident.failed_runs;
  if (const auto place = std::ranges::lower_bound(runs, run.id, {}, &FailedRun::run);
      place == runs.end() || place->run != run.id) {
    runs.insert(place, {run.id, run.interval_start, run.interval_end, run.backfill.has_value(), run.file});
  }
  if (runs.size() > kMostFailedRuns) runs.erase(runs.begin());
}

/// A success makes good an earlier failure of the same run, and the failures of earlier runs with the same interval
/// or file, which had the same work to do.
bool makes_good(const RunRecord& success, const FailedRun& failed) {
  return failed.run == success.id || (success.id > failed.run && failed.file && failed.file == success.file) ||
         (success.id > failed.run && failed.interval_start == success.interval_start &&
          failed.interval_end == success.interval_end && success.interval_start != success.interval_end);
}

void describe_as_flapping(IncidentDetails& trouble, const DagRecord& dag, int failures_until_failed) {
  trouble.summary = fmt::format("{} is flapping: {} of its last {} runs failed", dag.id,
                                std::ranges::count(dag.recent_results, 'f'), dag.recent_results.size());
  trouble.notes.push_back(
      fmt::format("Until {} runs in a row succeed or {} fail, its failures by a known cause wait for a reminder.",
                  kSuccessesUntilSteady, failures_until_failed));
}

}  // namespace

bool FailureDetector::is_flapping(const RunRecord& run) const {
  return is_in_series(run) && incidents_.find({run.dag, IncidentKind::Flapping}) != nullptr;
}

// `after_failures` does not apply to a backfill or a watched file, since no later run makes up for that work.
int FailureDetector::failures_until_failed(const RunRecord& run, bool flaps) const {
  const DagEntry& dag = dags_.at(run.dag);
  const int asked = dag.definition && !run.backfill && !run.file ? dag.definition->after_failures : 1;
  return flaps ? std::max(asked, kFailuresUntilFailing) : asked;
}

// A report looks at every task of the run, so one is made only where it can say something new.
void FailureDetector::note_failed_task(TaskKey task) {
  const Run& run = runs_.at(task.run);
  if (run.record.parent) {
    if (!run.record.certain_to_fail) to_report_.insert(task.run);
    return;
  }
  const Incident* open = incidents_.find({run.record.dag, IncidentKind::Failed});
  // If the incident has been resolved since the run's first failure, this failure opens a new one.
  const int in_a_row = run.dag->record.failures_in_a_row;
  const bool flaps = is_flapping(run.record);
  if (open == nullptr && (in_a_row == 0 || in_a_row >= failures_until_failed(run.record, flaps)))
    runs_.set_certain_to_fail(task.run, false);
  if (open == nullptr && flaps) open = incidents_.find({run.record.dag, IncidentKind::Flapping});
  if (!run.record.certain_to_fail ||
      (open != nullptr && is_new_cause(*open, signature_of_failure(run.tasks[task.task].record))))
    to_report_.insert(task.run);
}

void FailureDetector::report_runs_certain_to_fail() {
  for (const RunId id : std::exchange(to_report_, {})) {
    const Run* run = runs_.find(id);
    if (run == nullptr) continue;
    StoredRun records = run->records();
    if (failed_tasks(records).empty()) continue;
    // A called run's failure will fail its caller's task, and so is reported as the caller's from the start.
    while (const Run* caller = runs_.caller_of(records.record)) {
      runs_.set_certain_to_fail(records.record.id, true);
      if (caller->spec(records.record.parent_task).allow_failure) break;
      const StoredRun child = std::exchange(records, caller->records());
      TaskRecord& task = records.tasks[child.record.parent_task];
      copy_result(failure_of(child), task);
      task.state = TaskState::Failed;
    }
    if (records.record.parent) continue;
    report_failure(records);
    runs_.set_certain_to_fail(records.record.id, true);
  }
}

void FailureDetector::note_ended_run(const StoredRun& run) {
  const RunRecord& record = run.record;
  const DagEntry& dag = dags_.at(record.dag);
  if (!loads_history(record)) {
    dags_.update(dag, [&](DagRecord& of_dag) {
      of_dag.skips_in_a_row = record.state == RunState::Skipped ? of_dag.skips_in_a_row + 1 : 0;
      if (record.state != RunState::Success) return;
      add_result(of_dag, record, true);
      of_dag.failures_in_a_row = 0;
      of_dag.last_success = context_.now.wall;
      of_dag.succeeded_source = source_checksum(*run.definition);
      of_dag.succeeded_revision = record.tree.revision;
    });
  }
  if (record.state == RunState::Success && !(record.parent && record.repeats_slot)) {
    report_success(run);
    report_success_of_flapping(record);
  }
  if (record.parent) return;
  // A newer run may have made good this run's failure before this run's other tasks ended.
  const bool was_resolved = record.certain_to_fail && dag.record.failures_in_a_row == 0 &&
                            incidents_.find({record.dag, IncidentKind::Failed}) == nullptr;
  if (record.state == RunState::Failed && !was_resolved) report_failure(run);
}

std::optional<IncidentKind> FailureDetector::count_failure(const RunRecord& run) {
  const DagEntry& dag = dags_.at(run.dag);
  bool flaps = is_flapping(run);
  if (!run.certain_to_fail) {
    dags_.update(dag, [&](DagRecord& of_dag) {
      ++of_dag.failures_in_a_row;
      if (add_result(of_dag, run, false) && begins_to_flap(of_dag)) flaps = true;
    });
  }
  if (incidents_.find({run.dag, IncidentKind::Failed}) != nullptr ||
      dag.record.failures_in_a_row >= failures_until_failed(run, flaps))
    return IncidentKind::Failed;
  return flaps ? std::optional(IncidentKind::Flapping) : std::nullopt;
}

void FailureDetector::report_failure(const StoredRun& run) {
  const RunRecord& record = run.record;
  const DagEntry& dag = dags_.at(record.dag);
  const bool is_another = !record.certain_to_fail;
  const auto kind = count_failure(record);
  if (!kind) return;
  const bool flaps = kind == IncidentKind::Flapping;
  const IncidentKey key{record.dag, *kind};
  const Incident* open = incidents_.find(key);

  std::vector<const TaskRecord*> failed = failed_tasks(run);
  if (open != nullptr) {
    const auto news = std::ranges::find_if(
        failed, [&](const TaskRecord* task) { return is_new_cause(*open, signature_of_failure(*task)); });
    if (news != failed.end()) std::rotate(failed.begin(), news, news + 1);
  }
  std::vector<std::string> signatures;
  signatures.reserve(failed.size());
  for (const TaskRecord* task : failed) signatures.push_back(signature_of_failure(*task));
  if (failed.empty()) signatures.push_back(signature_of(record.cause));

  const bool had_news = open != nullptr && has_unsent_news(*open);
  const bool has_new_cause = open == nullptr || is_new_cause(*open, signatures.front());
  IncidentDetails trouble = describe_failure(run, failed);
  if (flaps) describe_as_flapping(trouble, dag.record, failures_until_failed(record, flaps));
  add_commits(trouble, record.tree.revision, dag.record.succeeded_revision, dags_.history());
  const std::string cause = trouble.cause;
  incidents_.raise(key, std::move(trouble), signatures);
  if (has_new_cause)
    incidents_.join_group(key, shared_signature(record, failed.empty() ? nullptr : failed.front()), cause, record.id);
  if (flaps && is_another) incidents_.remind_once(key);
  const std::int64_t so_far = flaps ? std::ranges::count(dag.record.recent_results, 'f') : dag.record.failures_in_a_row;
  incidents_.update(key, [&](Incident& incident) {
    // Tasks of one run tend to fail together, so its further causes are gathered until it ends, or for a minute.
    if (has_unsent_news(incident) && (is_another || has_ended(record.state))) {
      incident.due = context_.now.wall;
    } else if (has_unsent_news(incident) && !had_news) {
      incident.due = context_.now.wall + 1min;
    }
    incident.count = open == nullptr ? so_far : incident.count + (is_another ? 1 : 0);
    add_failed_run(incident, record);
  });
}

void FailureDetector::report_success_of_flapping(const RunRecord& run) {
  const IncidentKey key{run.dag, IncidentKind::Flapping};
  if (incidents_.find(key) == nullptr) return;
  forget_failed_runs(key, [&](const FailedRun& failed) { return !run.backfill && makes_good(run, failed); });
  const DagEntry& dag = dags_.at(run.dag);
  if (!is_steady(dag.record)) return;
  // The failures that have been told of must not count towards flapping again.
  dags_.update(dag, [](DagRecord& of_dag) { of_dag.recent_results.clear(); });
  incidents_.resolve(key,
                     fmt::format("{} is steady again: its last {} runs succeeded", run.dag, kSuccessesUntilSteady));
}

bool FailureDetector::forget_failed_runs(const IncidentKey& key,
                                         const std::function<bool(const FailedRun&)>& is_made_good) {
  const Incident* open = incidents_.find(key);
  if (open == nullptr || std::ranges::none_of(open->failed_runs, is_made_good)) return false;
  incidents_.update(key, [&](Incident& incident) { std::erase_if(incident.failed_runs, is_made_good); });
  return true;
}

void FailureDetector::report_success(const StoredRun& run) {
  const RunRecord& record = run.record;
  const IncidentKey key{record.dag, IncidentKind::Failed};
  const Incident* open = incidents_.find(key);
  if (open == nullptr) return;
  const bool is_latest = open->failed_runs.empty() || record.id >= open->failed_runs.back().run;
  const bool had_failures = !open->failed_runs.empty();
  // A backfill gets no cursor and may override a param, and then does other work than the slot's own run.
  const bool does_other_work = record.backfill && (has_cursors(*run.definition) || !record.is_for_slot);
  forget_failed_runs(key, [&](const FailedRun& failed) {
    return makes_good(record, failed) && (failed.is_backfill || !does_other_work);
  });
  // Another file's success does not load a file that failed. An ack gives such files up.
  const bool lacks_files =
      open->acked_until <= context_.now.wall &&
      std::ranges::any_of(open->failed_runs, [](const FailedRun& each) { return each.file.has_value(); });
  // A backfill's success says nothing about whether today's data loads, so it makes good only the failures of its
  // slots.
  if (lacks_files || (record.backfill ? !had_failures || !open->failed_runs.empty() : !is_latest))
    return point_to_remaining(key);
  resolve(record.dag, fmt::format("{} works again: run {} succeeded, after {}", record.dag, record.id,
                                  count_of(open->count, "failure")));
}

void FailureDetector::note_coverage(const CoverageChanged& change, const Coverage& coverage) {
  const IncidentKey key{change.dag, IncidentKind::Failed};
  const auto is_made_good = [&](const FailedRun& failed) {
    const Interval interval{failed.interval_start, failed.interval_end};
    return !is_empty(overlap(interval, change.within)) && !coverage.uncovered(change.dag, interval) &&
           runs_.find(failed.run) == nullptr;
  };
  forget_failed_runs({change.dag, IncidentKind::Flapping}, is_made_good);
  if (!forget_failed_runs(key, is_made_good)) return;
  if (!incidents_.find(key)->failed_runs.empty()) return point_to_remaining(key);
  resolve(change.dag, fmt::format("the slots at which {} failed are covered now", change.dag));
}

void FailureDetector::resolve(const std::string& dag, std::string summary) {
  dags_.update(dags_.at(dag), [](DagRecord& of_dag) { of_dag.failures_in_a_row = 0; });
  incidents_.resolve({dag, IncidentKind::Failed}, std::move(summary));
}

// The incident describes its latest failure. Once that is made good, it must not go on asking for it to be mended.
void FailureDetector::point_to_remaining(const IncidentKey& key) {
  const Incident& open = *incidents_.find(key);
  if (open.pending || open.failed_runs.empty() ||
      std::ranges::count(open.failed_runs, open.trouble.run, &FailedRun::run) > 0)
    return;
  const FailedRun& last = open.failed_runs.back();
  incidents_.raise(
      key, {.summary = fmt::format("{} has {} that nothing has made good", key.dag,
                                   count_of(std::ssize(open.failed_runs), "failed run")),
            .cause = fmt::format("the latest is run {}{}", last.run, last.file ? ", for " + one_line(*last.file) : ""),
            .run = last.run,
            .steps = {{"See why it failed", fmt::format("dagward why {}", last.run)},
                      {"Retry", fmt::format("dagward retry {}", last.run)}}});
}

}  // namespace dagward::engine
