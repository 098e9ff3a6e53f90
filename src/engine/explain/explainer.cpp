#include "engine/explain/explainer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/engine/ended_run.hpp"
#include "dagward/model/answers/commit_lines.hpp"
#include "dagward/model/text.hpp"
#include "dagward/schedule/slot_name.hpp"
#include "engine/explain/open_tasks.hpp"
#include "engine/incidents/failure_report.hpp"
#include "engine/scheduling/slots.hpp"

namespace dagward::engine {
namespace {

constexpr std::size_t kMostExplained = 10;

void explain_failure(const StoredRun& run, std::vector<Explanation>& out) {
  const IncidentDetails trouble = describe_failure(run, failed_tasks(run));
  const std::size_t first = out.size();
  for (const TaskFailure& failure : trouble.failures) {
    out.push_back(
        {fmt::format("{} failed ({}){}: {}", failure.task, failure.how(),
                     failure.attempts > 0 ? " after " + count_of(failure.attempts, "attempt") : "", failure.cause)});
  }
  if (out.size() == first && !has_ended(run.record.state)) return;
  if (out.size() == first) out.push_back({trouble.cause});
  out[first].log = trouble.log;
  if (const auto more = trouble.failed_count - std::ssize(trouble.failures); more > 0)
    out.push_back({fmt::format("{} more failed.", more)});
  if (trouble.blocked_count > 0)
    out.push_back(
        {fmt::format("That blocks {}: {}.", count_of(trouble.blocked_count, "task"), some_of(trouble.blocked))});
  out.back().steps = trouble.steps;
}

/// Returns the lines on the commits that have come since the last success, each after a line break.
std::string commits_in_words(const IncidentDetails& trouble) {
  std::string text = trouble.commits.empty() ? "" : "\nThe commits since the last success:";
  for (const std::string& line : commit_lines(trouble)) text += "\n  " + line;
  return text;
}

Explanation explain_likely_rename(const DagEntry& dag) {
  const std::vector<std::string>& retired = dag.record.likely_renamed_from;
  return {
      .text = fmt::format("{} was paused by Dagward, since it appeared just as {} retired with the same cursors. If "
                          "it is that DAG under a new id, add 'renamed_from: {}' to its file, and it goes on from "
                          "those cursors. If you resume it instead, it starts from its 'initial' values.",
                          dag.id(), some_of(retired), retired.size() == 1 ? retired.front() : "OLD_ID"),
      .steps = {{"If it is a new DAG", "dagward resume " + dag.id()}}};
}

Explanation explain_backfill(const BackfillRecord& record) {
  return {.text = fmt::format("Backfill {} {} started {} of its {}, {}.", record.id,
                              !record.cause.empty() ? "is given up. It has"
                              : record.cancelled    ? "is being cancelled. It has"
                                                    : "has",
                              record.started, count_of(record.total, "slot"),
                              record.parallel > 0 ? fmt::format("{} at a time", record.parallel)
                                                  : "using only the room in max_active_runs that other runs leave"),
          .steps = {{"Watch it", fmt::format("dagward wait --backfill {}", record.id)},
                    {"Stop it", fmt::format("dagward cancel --backfill {}", record.id)}}};
}

std::string explain_skip(const StoredRun& run, const TaskRecord& task) {
  if (!task.has_run()) return task.id + " was skipped, as its matrix is empty.";
  const std::string text = task.id + " was skipped by one of its skip_exit_codes";
  if (!run.definition->tasks[task.spec()].allow_skip)
    return text + ". If that is an ordinary branch, give it 'allow_skip: true'.";
  const bool has_sibling_that_worked = task.part_of && std::ranges::any_of(run.tasks, [&](const TaskRecord& each) {
                                         return each.part_of == task.part_of && each.state == TaskState::Success;
                                       });
  if (!has_sibling_that_worked) return text + ", as it is allowed to.";
  return text + ", while other instances did work. A task that needs them runs only with 'when: no_failure'.";
}

}  // namespace

std::string Explainer::running_runs(const DagEntry& dag, bool with_cursors_only) const {
  std::vector<std::string> names;
  for (const RunId id : runs_.of_dag(dag.id()).running) {
    const Run& run = runs_.at(id);
    if (with_cursors_only ? run.uses_cursors : !run.record.has_own_limit) names.push_back(fmt::format("run {}", id));
  }
  return some_of(names);
}

Explanation Explainer::explain_queued(const Run& run) const {
  const DagEntry& dag = *run.dag;
  const DagRuns& of_dag = runs_.of_dag(dag.id());
  if (of_dag.uncalled.contains(run.record.id)) {
    const RunId caller = run.record.parent.value();
    return {.text = fmt::format("Run {} is queued until run {} calls it again.", run.record.id, caller),
            .steps = {{"See what holds that one", fmt::format("dagward why {}", caller)}}};
  }
  const int most = dag.definition ? dag.definition->max_active_runs : 1;
  Explanation explanation{fmt::format("Run {} is queued: ", run.record.id)};
  if (!context_.limits.start_runs) {
    explanation.text += context_.limits.hold + ".";
  } else if (const auto conflict = cursors_.shard_conflict(dag)) {
    explanation.text += conflict->cause + ".";
  } else if (of_dag.counted() >= most) {
    explanation.text +=
        fmt::format("{} is at its max_active_runs of {}, with {}.", run.record.dag, most, running_runs(dag, false));
  } else if (run.uses_cursors && of_dag.with_cursors > 0) {
    explanation.text += fmt::format("{} has the DAG's cursors.", running_runs(dag, true));
  } else {
    explanation.text += fmt::format("run {} comes first.", of_dag.queued.front());
  }
  if (!of_dag.running.empty())
    explanation.steps = {{"See what holds that one", fmt::format("dagward why {}", *of_dag.running.begin())}};
  return explanation;
}

void Explainer::explain_run(const Run& run, std::vector<Explanation>& out) const {
  if (run.record.awaits_upstreams()) return out.push_back(slots_.explain_waiting(run));
  if (run.record.state == RunState::Queued) return out.push_back(explain_queued(run));
  const RunRecord& record = run.record;
  out.push_back({fmt::format("Run {} has been running for {}.", record.id,
                             brief(context_.now.wall - record.started_at.value_or(context_.now.wall)))});
  if (record.parent) out.back().text += fmt::format(" Run {} has called it.", *record.parent);
  if (record.halt) {
    out.push_back({.text = fmt::format("It {}, and ends once its tasks are gone and its 'when: always' tasks have run.",
                                       record.halt == Halt::Timeout ? "has passed its timeout" : "is being cancelled"),
                   .steps = {{"Do without those", fmt::format("dagward cancel {} --force", record.id)}}});
  }
  explain_failure(run.records(), out);
  if (auto commits = record.certain_to_fail ? explain_commits(record) : std::nullopt)
    out.push_back(std::move(*commits));
  explain_open_tasks(context_, runs_, run, out);
  const auto has_waiting_child = [&](const ActiveTask& task) {
    return task.record.waits_for == Wait::Call && runs_.at(task.record.child.value()).record.awaits_upstreams();
  };
  if (const auto call = std::ranges::find_if(run.tasks, has_waiting_child); call != run.tasks.end())
    out.push_back(slots_.explain_waiting(runs_.at(call->record.child.value())));
}

std::optional<Explanation> Explainer::explain_commits(const RunRecord& run) const {
  const auto dag = dags_.all().find(run.dag);
  if (run.tree.revision.empty() || dag == dags_.all().end()) return std::nullopt;
  const DagRecord& record = dag->second.record;
  IncidentDetails trouble;
  // A success that came after this run says nothing about what broke it.
  if (!run.ended_at || record.last_success <= run.ended_at)
    add_commits(trouble, run.tree.revision, record.succeeded_revision, dags_.history());
  std::string text = fmt::format("It has commit {}.", short_id(run.tree.revision));
  for (const std::string& note : trouble.notes) text += " " + note;
  return Explanation{text + commits_in_words(trouble)};
}

Explanation Explainer::explain_watch(const DagEntry& dag) const {
  Explanation explanation{fmt::format("{} runs for each new file of {}, once the file has stood still for {}.",
                                      dag.id(), one_line(dag.definition->watch),
                                      format_duration(dag.definition->settle))};
  if (const std::size_t waiting = files_.waiting(dag.id()); waiting > 0)
    explanation.text += fmt::format(" Files that wait for their run: {}.", waiting);
  if (!dag.record.paused) return explanation;
  explanation.text += " It is paused, so no run starts.";
  explanation.steps = {{"Resume it", "dagward resume " + dag.id()}};
  return explanation;
}

Explanation Explainer::explain_schedule(const DagEntry& dag) const {
  const std::string& id = dag.record.id;
  if (dag.record.retired_at)
    return {fmt::format("{} is retired: no file has had that id for {}.", id,
                        brief(context_.now.wall - *dag.record.retired_at))};
  if (!dag.definition) return {id + " has never had a valid file, so it cannot run."};
  if (!dag.record.likely_renamed_from.empty()) return explain_likely_rename(dag);
  if (!context_.limits.follows_schedules) {
    return {.text = fmt::format("Schedules are off, as the configuration has 'schedules: false', so {} runs only when "
                                "it is triggered, backfilled or called.{}",
                                id, dag.record.paused ? " It is paused too." : "")};
  }
  if (!dag.definition->watch.empty()) return explain_watch(dag);
  if (dag.record.paused)
    return {.text = fmt::format("{} is paused, so its {} starts nothing.", id,
                                dag.schedule || dag.definition->after.empty() ? "schedule" : "'after'"),
            .steps = {{"Resume it", "dagward resume " + id}}};
  const auto slot = next_slot(dag, context_.limits, context_.now.wall);
  if (!dag.schedule && !dag.definition->after.empty()) return slots_.explain_after(dag);
  if (!slot || !dag.schedule)
    return {.text = id + " has no schedule, so it runs only when it is triggered.",
            .steps = {{"Run it now", "dagward trigger " + id}}};
  const std::string& timezone = dag.definition->timezone;
  std::string text = fmt::format("The next slot of {} is in {}, at {}.", id, brief(*slot - context_.now.wall),
                                 schedule::slot_name(*slot, timezone));
  if (const auto due = dag.schedule->next(dag.record.slot_mark); due && *due <= context_.now.wall) {
    text += fmt::format(
        " That of {} is late: {}.", schedule::slot_name(*due, timezone),
        !context_.limits.start_runs    ? context_.limits.hold
        : cursors_.shard_conflict(dag) ? "its shards have changed"
        : runs_.of_dag(id).counted() < dag.definition->max_active_runs
            ? count_of(std::ssize(runs_.of_dag(id).waiting), "earlier run") + " wait for upstreams, which is the limit"
            : fmt::format("the DAG is at its max_active_runs of {}, with {}", dag.definition->max_active_runs,
                          running_runs(dag, false)));
  }
  if (!dag.definition->after.empty())
    text += fmt::format(" Each slot waits for those of {}.", some_of(dag.definition->after));
  return {text};
}

std::vector<Explanation> Explainer::explain_dag(const DagEntry& dag) const {
  const std::string& id = dag.id();
  const Instant now = context_.now;
  const DagRuns& of_dag = runs_.of_dag(id);
  std::vector<Explanation> out;
  if (dag.record.silenced_until > now.wall) {
    out.push_back({.text = fmt::format("Its alerts are silenced for another {}.",
                                       brief(dag.record.silenced_until.value_or(now.wall) - now.wall)),
                   .steps = {{"End that", fmt::format("dagward silence {} --for 0s", id)}}});
  }
  for (const IncidentKey& key : incidents_.open_keys(id)) {
    Explanation& point = out.emplace_back(explain_incident(*incidents_.find(key)));
    std::erase_if(point.steps, [&](const Step& step) { return step.command == "dagward why " + id; });
  }
  Explanation timing = explain_schedule(dag);
  if (!dag.record.paused && (!out.empty() || !of_dag.running.empty())) timing.steps.clear();
  out.push_back(std::move(timing));
  if (auto gaps = slots_.explain_gaps(dag)) out.push_back(std::move(*gaps));
  for (const auto& [number, backfill] : backfills_.of_dag(id))
    out.emplace_back(explain_backfill(backfill.record)).text += slots_.explain_next_slot(dag, backfill);
  std::vector<RunId> active(of_dag.running.begin(), of_dag.running.end());
  active.resize(std::min(active.size(), kMostExplained));
  if (!of_dag.queued.empty()) active.push_back(of_dag.queued.front());
  for (const RunId run : active) explain_run(runs_.at(run), out);
  if (of_dag.queued.size() > 1) out.push_back({fmt::format("{} more are queued behind it.", of_dag.queued.size() - 1)});
  if (!of_dag.waiting.empty()) explain_run(runs_.at(of_dag.waiting.begin()->second), out);
  if (of_dag.waiting.size() > 1)
    out.push_back({fmt::format("Later slots that wait for upstreams too: {}.", of_dag.waiting.size() - 1)});
  return out;
}

Explanation explain_incident(const Incident& incident) {
  const IncidentDetails& trouble = incident.trouble;
  Explanation point{fmt::format("Incident {}: {}: {}", incident.id, trouble.summary, trouble.cause), trouble.log,
                    trouble.steps};
  for (const std::string& note : trouble.notes) point.text += "\n" + note;
  point.text += commits_in_words(trouble);
  return point;
}

std::vector<Explanation> explain_ended_run(const StoredRun& run, Time now) {
  const RunRecord& record = run.record;
  constexpr auto kEndings = names("", "", "succeeded", "failed", "was cancelled", "was skipped");
  std::vector<Explanation> out{
      {fmt::format("Run {} of {} {} {} ago.", record.id, record.dag, kEndings.at(std::to_underlying(record.state)),
                   brief(now - record.ended_at.value_or(now)))}};
  if (record.parent) out.back().text += fmt::format(" Run {} had called it.", *record.parent);
  if (record.state == RunState::Failed) explain_failure(run, out);
  if (record.state == RunState::Skipped) {
    out.back().text += " Nothing failed, but none of its last tasks got its work done, so it is no success.";
    out.back().steps = {{"Try again", fmt::format("dagward retry {}", record.id)}};
  }
  if (record.state == RunState::Cancelled)
    out.back().steps = {{"Run the rest", fmt::format("dagward retry {}", record.id)}};
  for (const TaskRecord& task : run.tasks) {
    if (out.size() > 3 * kMostExplained) break;
    if (!task.is_listed()) continue;
    const Task& spec = run.definition->tasks[task.spec()];
    if (task.state == TaskState::Failed && spec.allow_failure && task.reason != Reason::RunTimeout)
      out.push_back({fmt::format("{} failed, which it is allowed to: {}", task.id, task.cause)});
    if (task.state == TaskState::Skipped && task.had_turn()) out.push_back({explain_skip(run, task)});
    if (task.cursor_write == CursorWrite::HeldBack)
      out.push_back({fmt::format("The cursor {} was held back, since not everything downstream of {} succeeded.",
                                 task.cursor_name, task.id)});
    if (task.cursor_write == CursorWrite::Dropped)
      out.push_back({fmt::format(
          "The run's value for the cursor {} was dropped, because a later run or an operator had moved the cursor.",
          task.cursor_name)});
  }
  return out;
}

}  // namespace dagward::engine
