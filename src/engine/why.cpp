// `dagward why`: what holds a DAG, a run or a task, who has it, and what mends it.

#include <fmt/format.h>

#include <algorithm>

#include "admission.hpp"
#include "after.hpp"
#include "cursor_book.hpp"
#include "dagward/engine/engine.hpp"
#include "dagward/model/text.hpp"
#include "failures.hpp"
#include "incidents.hpp"
#include "slots.hpp"
#include "why_task.hpp"

namespace dagward::engine {
namespace {

constexpr std::size_t kMostExplained = 10;

std::string running_runs(const State& state, const DagState& dag, bool with_cursors_only) {
  std::vector<std::string> names;
  for (const RunId id : dag.running) {
    const Run& run = state.runs.at(id);
    if (with_cursors_only ? run.uses_cursors : !run.record.beside_gate) names.push_back(fmt::format("run {}", id));
  }
  return some_of(names);
}

Explanation explain_queued(const State& state, const Run& run) {
  const DagState& dag = *run.dag;
  const int most = dag.definition ? dag.definition->max_active_runs : 1;
  Explanation explanation{fmt::format("Run {} is queued: ", run.record.id)};
  if (!state.limits.start_runs) {
    explanation.text += state.limits.hold + ".";
  } else if (const auto conflict = shard_conflict(dag)) {
    explanation.text += conflict->cause + ".";
  } else if (runs_in_gate(dag) >= most) {
    explanation.text += fmt::format("{} is at its max_active_runs of {}, with {}.", run.record.dag, most,
                                    running_runs(state, dag, false));
  } else if (run.uses_cursors && dag.cursor_holders > 0) {
    explanation.text += fmt::format("{} has the DAG's cursors.", running_runs(state, dag, true));
  } else {
    explanation.text += fmt::format("run {} comes first.", dag.queued.front());
  }
  if (!dag.running.empty())
    explanation.steps = {{"See what holds that one", fmt::format("dagward why {}", *dag.running.begin())}};
  return explanation;
}

void explain_failure(const StoredRun& run, std::vector<Explanation>& out) {
  const Trouble trouble = describe_failure(run);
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

void explain_active(const State& state, const Run& run, std::vector<Explanation>& out) {
  if (run.record.state == RunState::Queued) return out.push_back(explain_queued(state, run));
  const RunRecord& record = run.record;
  out.push_back({fmt::format("Run {} has been running for {}.", record.id,
                             brief(state.now.wall - record.started_at.value_or(state.now.wall)))});
  if (record.halt) {
    out.push_back({.text = fmt::format("It {}, and ends once its tasks are gone and its 'when: always' tasks have run.",
                                       record.halt == Halt::Timeout ? "has passed its timeout" : "is being cancelled"),
                   .steps = {{"Do without those", fmt::format("dagward cancel {} --force", record.id)}}});
  }
  explain_failure(copy_of(run), out);
  explain_open_tasks(state, run, out);
}

Explanation explain_after(const DagState& dag) {
  const std::string& id = dag.record.id;
  const std::vector<std::string> unheard = unheard_of(dag);
  if (unheard.empty())
    return {fmt::format("All that {} runs after have succeeded, and its run starts once it can.", id)};
  return {.text = fmt::format("{} runs after {}, and waits for a success of {}.", id, some_of(dag.definition->after),
                              some_of(unheard)),
          .steps = {{"See what holds that one", "dagward why " + unheard.front()}}};
}

Explanation explain_backfill(const Backfill& backfill) {
  const BackfillRecord& record = backfill.record;
  return {.text = fmt::format("Backfill {} {} started {} of its {}, {}.", record.id,
                              !record.cause.empty() ? "is given up. It has"
                              : record.cancelled    ? "is being cancelled. It has"
                                                    : "has",
                              record.started, count_of(record.total, "slot"),
                              record.parallel > 0 ? fmt::format("{} at a time", record.parallel)
                                                  : "each when max_active_runs has room that no other run wants"),
          .steps = {{"Watch it", fmt::format("dagward wait --backfill {}", record.id)},
                    {"Stop it", fmt::format("dagward cancel --backfill {}", record.id)}}};
}

Explanation explain_schedule(const State& state, const DagState& dag) {
  const std::string& id = dag.record.id;
  if (dag.record.retired_at)
    return {fmt::format("{} is retired: no file has had that id for {}.", id,
                        brief(state.now.wall - *dag.record.retired_at))};
  if (!dag.definition) return {id + " has never had a valid file, so it cannot run."};
  if (dag.record.paused)
    return {.text = fmt::format("{} is paused, so its {} starts nothing.", id,
                                dag.schedule || dag.definition->after.empty() ? "schedule" : "'after'"),
            .steps = {{"Resume it", "dagward resume " + id}}};
  const auto slot = next_slot(dag, state.now.wall);
  if (!dag.schedule && !dag.definition->after.empty()) return explain_after(dag);
  if (!slot || !dag.schedule)
    return {.text = id + " has no schedule, so it runs only when it is triggered.",
            .steps = {{"Run it now", "dagward trigger " + id}}};
  const auto zone = schedule::find_zone(dag.definition->timezone).value_or(schedule::Zone());
  std::string text = fmt::format("The next slot of {} is in {}, at {}.", id, brief(*slot - state.now.wall),
                                 schedule::format_in_zone(*slot, zone));
  if (const auto due = dag.schedule->next(dag.record.slot_mark); due && *due <= state.now.wall) {
    text += fmt::format(" That of {} is late: {}.", schedule::format_in_zone(*due, zone),
                        !state.limits.start_runs ? state.limits.hold
                        : shard_conflict(dag)
                            ? "its shards have changed"
                            : fmt::format("the DAG is at its max_active_runs of {}, with {}",
                                          dag.definition->max_active_runs, running_runs(state, dag, false)));
  }
  if (!dag.definition->after.empty()) text += " " + explain_after(dag).text;
  return {text};
}

}  // namespace

std::vector<Explanation> Engine::explain_dag(const std::string& id, Instant now) {
  const State& state = at(now);
  const DagState& dag = state.dags.at(id);
  std::vector<Explanation> out;
  if (dag.record.silenced_until > now.wall) {
    out.push_back({.text = fmt::format("Its alerts are silenced for another {}.",
                                       brief(dag.record.silenced_until.value_or(now.wall) - now.wall)),
                   .steps = {{"End that", fmt::format("dagward silence {} --for 0s", id)}}});
  }
  for (const Topic& topic : open_topics(state, id)) {
    const Incident& incident = state.incidents.at(topic);
    Explanation& point = out.emplace_back(
        fmt::format("Incident {}: {}: {}", incident.id, incident.trouble.summary, incident.trouble.cause),
        incident.trouble.log, incident.trouble.steps);
    for (const std::string& note : incident.trouble.notes) point.text += "\n" + note;
    std::erase_if(point.steps, [&](const Step& step) { return step.command == "dagward why " + id; });
  }
  Explanation timing = explain_schedule(state, dag);
  if (!dag.record.paused && (!out.empty() || !dag.running.empty())) timing.steps.clear();
  out.push_back(std::move(timing));
  for (const auto& [number, backfill] : dag.backfills) out.push_back(explain_backfill(backfill));
  std::vector<RunId> active(dag.running.begin(), dag.running.end());
  active.resize(std::min(active.size(), kMostExplained));
  if (!dag.queued.empty()) active.push_back(dag.queued.front());
  for (const RunId run : active) explain_active(state, state.runs.at(run), out);
  if (dag.queued.size() > 1) out.push_back({fmt::format("{} more are queued behind it.", dag.queued.size() - 1)});
  return out;
}

std::optional<std::vector<Explanation>> Engine::explain_run(RunId id, Instant now) {
  const State& state = at(now);
  const auto run = state.runs.find(id);
  if (run == state.runs.end()) return std::nullopt;
  std::vector<Explanation> out;
  explain_active(state, run->second, out);
  return out;
}

std::vector<Explanation> explain_ended_run(const StoredRun& run, Time now) {
  const RunRecord& record = run.record;
  constexpr auto kEndings = names("", "", "succeeded", "failed", "was cancelled", "was skipped");
  std::vector<Explanation> out{
      {fmt::format("Run {} of {} {} {} ago.", record.id, record.dag, kEndings.at(std::to_underlying(record.state)),
                   brief(now - record.ended_at.value_or(now)))}};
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
    if (task.state == TaskState::Skipped && task.had_turn()) {
      out.push_back(
          {task.id + (!task.has_run()   ? " was skipped, as its matrix is empty."
                      : spec.allow_skip ? " was skipped by one of its skip_exit_codes, as it is allowed to."
                                        : " was skipped by one of its skip_exit_codes. If that is an ordinary "
                                          "branch, give it 'allow_skip: true'.")});
    }
    if (task.cursor_write == CursorWrite::HeldBack)
      out.push_back({fmt::format("The cursor {} was held back, since not everything downstream of {} succeeded.",
                                 task.cursor_name, task.id)});
    if (task.cursor_write == CursorWrite::Dropped)
      out.push_back({fmt::format("Its value for the cursor {} was dropped, since someone else had moved that.",
                                 task.cursor_name)});
  }
  return out;
}

}  // namespace dagward::engine
