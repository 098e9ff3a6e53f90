// `dagward why`: what holds a DAG, a run or a task, who has it, and what mends it.

#include <fmt/format.h>

#include <algorithm>

#include "dagward/engine/engine.hpp"
#include "dagward/model/text.hpp"
#include "failures.hpp"
#include "incidents.hpp"
#include "slots.hpp"

namespace dagward::engine {
namespace {

constexpr std::size_t kMostExplained = 10;

std::string some_of(const std::vector<std::string>& items) {
  constexpr std::size_t kMostListed = 5;
  const auto listed = std::span(items).first(std::min(items.size(), kMostListed));
  return fmt::format("{}{}", fmt::join(listed, ", "),
                     items.size() > listed.size() ? fmt::format(" and {} more", items.size() - listed.size()) : "");
}

std::string running_runs(const State& state, const DagState& dag, bool with_cursors_only) {
  std::vector<std::string> names;
  for (const RunId id : dag.running) {
    if (!with_cursors_only || state.runs.at(id).uses_cursors) names.push_back(fmt::format("run {}", id));
  }
  return some_of(names);
}

/// Who has the workers, a DAG's share of them, and the memory.
struct Holders {
  Holders(const State& state, const DagState& dag) {
    for (const auto& [id, run] : state.runs) {
      for (const TaskProgress& task : run.tasks) {
        if (!task.attempt) continue;
        const std::string name = fmt::format("{} in run {} of {}", task.record.id, id, run.record.dag);
        const Bytes claim = run.spec(task.record.index).memory;
        all.push_back(name);
        if (run.dag == &dag) of_dag.push_back(name);
        if (claim > 0) of_memory.push_back(fmt::format("{} ({})", name, format_size(claim)));
      }
    }
  }

  std::vector<std::string> all;
  std::vector<std::string> of_dag;
  std::vector<std::string> of_memory;
};

std::string why_not_started(const State& state, const Run& run, const Task& spec, const Holders& holders) {
  const int limit = run.dag->definition ? run.dag->definition->max_active_tasks : 0;
  if (!state.limits.start_tasks) return "no task starts: " + state.limits.hold;
  if (limit > 0 && std::ssize(holders.of_dag) >= limit)
    return fmt::format("the DAG is at its max_active_tasks of {}, with {}", limit, some_of(holders.of_dag));
  if (std::ssize(holders.all) >= state.limits.workers)
    return fmt::format("every worker is busy (workers: {}), with {}", state.limits.workers, some_of(holders.all));
  if (spec.memory == 0) return "it is about to start";
  return fmt::format("its memory of {} must wait for room in the memory_budget of {}, which is claimed by {}",
                     format_size(spec.memory), format_size(state.limits.memory_budget), some_of(holders.of_memory));
}

Explanation explain_task(const State& state, const Run& run, const TaskProgress& task, const Holders& holders) {
  const TaskRecord& record = task.record;
  const Task& spec = run.spec(record.index);
  const Step watch{"Read the log", fmt::format("dagward logs {} {}", run.record.id, shell_word(record.id))};
  if (task.attempt) {
    const auto said = record.outputs.find("progress");
    return {.text = fmt::format("{} has been running for {} of its timeout of {}{}.", record.id,
                                brief(state.now.steady - task.began), format_duration(spec.timeout),
                                said == record.outputs.end() ? "" : ", at progress " + one_line(said->second, 60)),
            .steps = {watch}};
  }
  if (record.retry_at) {
    return {.text = fmt::format("{} is tried again in {}; attempt {} failed: {}", record.id,
                                brief(record.retry_at->steady - state.now.steady), record.attempts, record.cause),
            .steps = {watch}};
  }
  if (task.open_needs == 0)
    return {fmt::format("{} is ready, but {}.", record.id, why_not_started(state, run, spec, holders))};
  std::vector<std::string> open;
  for (const TaskIndex need : spec.needs) {
    if (!has_ended(run.tasks[need].record.state)) open.push_back(run.spec(need).id);
  }
  return {fmt::format("{} waits for {}.", record.id, some_of(open))};
}

Explanation explain_queued(const State& state, const Run& run) {
  const DagState& dag = *run.dag;
  const int most = dag.definition ? dag.definition->max_active_runs : 1;
  Explanation explanation{fmt::format("Run {} is queued: ", run.record.id)};
  if (!state.limits.start_runs) {
    explanation.text += state.limits.hold + ".";
  } else if (std::ssize(dag.running) >= most) {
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
    out.push_back({fmt::format("{} failed ({}) after {}: {}", failure.task, failure.how(),
                               count_of(failure.attempts, "attempt"), failure.cause)});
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
  std::vector<const TaskProgress*> open;
  for (const TaskProgress& task : run.tasks) {
    if (!has_ended(task.record.state)) open.push_back(&task);
  }
  // Those that only wait for others say least, and those that run hide nothing.
  std::ranges::sort(open, {}, [](const TaskProgress* task) {
    return std::tuple(task->open_needs > 0, task->attempt != nullptr, task->record.index);
  });
  const Holders holders(state, *run.dag);
  for (const TaskProgress* task : std::span(open).first(std::min(open.size(), kMostExplained)))
    out.push_back(explain_task(state, run, *task, holders));
  if (open.size() > kMostExplained)
    out.push_back({fmt::format("{} more have not ended.", open.size() - kMostExplained)});
}

Explanation explain_schedule(const State& state, const DagState& dag) {
  const std::string& id = dag.record.id;
  if (dag.record.retired_at)
    return {fmt::format("{} is retired: no file has had that id for {}.", id,
                        brief(state.now.wall - *dag.record.retired_at))};
  if (!dag.definition) return {id + " has never had a valid file, so it cannot run."};
  if (dag.record.paused)
    return {.text = id + " is paused, so its schedule starts nothing.",
            .steps = {{"Resume it", "dagward resume " + id}}};
  const auto slot = next_slot(dag, state.now.wall);
  if (!slot || !dag.schedule)
    return {.text = id + " has no schedule, so it runs only when it is triggered.",
            .steps = {{"Run it now", "dagward trigger " + id}}};
  const auto zone = schedule::find_zone(dag.definition->timezone).value_or(schedule::Zone());
  std::string text = fmt::format("The next slot of {} is in {}, at {}.", id, brief(*slot - state.now.wall),
                                 schedule::format_in_zone(*slot, zone));
  if (const auto due = dag.schedule->next(dag.record.slot_mark); due && *due <= state.now.wall) {
    text += fmt::format(" That of {} is late: {}.", schedule::format_in_zone(*due, zone),
                        state.limits.start_runs
                            ? fmt::format("the DAG is at its max_active_runs of {}, with {}",
                                          dag.definition->max_active_runs, running_runs(state, dag, false))
                            : state.limits.hold);
  }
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
  constexpr auto kEndings = names("", "", "succeeded", "failed", "was cancelled");
  std::vector<Explanation> out{
      {fmt::format("Run {} of {} {} {} ago.", record.id, record.dag, kEndings.at(std::to_underlying(record.state)),
                   brief(now - record.ended_at.value_or(now)))}};
  if (record.state == RunState::Failed) explain_failure(run, out);
  if (record.state == RunState::Cancelled)
    out.back().steps = {{"Run the rest", fmt::format("dagward retry {}", record.id)}};
  for (const TaskRecord& task : run.tasks) {
    if (out.size() > 3 * kMostExplained) break;
    const Task& spec = run.definition->tasks[task.index];
    if (task.state == TaskState::Failed && spec.allow_failure && task.reason != Reason::RunTimeout)
      out.push_back({fmt::format("{} failed, which it is allowed to: {}", task.id, task.cause)});
    if (task.state == TaskState::Skipped && task.attempts > task.earlier_attempts)
      out.push_back({task.id + " was skipped by one of its skip_exit_codes."});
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
