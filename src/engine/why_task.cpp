#include "why_task.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "dagward/model/text.hpp"
#include "readiness.hpp"

namespace dagward::engine {
namespace {

constexpr std::size_t kMostTasksExplained = 10;

std::string name_in_words(const Run& run, TaskIndex task) {
  return fmt::format("{} in run {} of {}", run.tasks[task].record.id, run.record.id, run.record.dag);
}

std::string amount_of(const Stake& stake) {
  return stake.resource == kMemory ? format_size(stake.size) : count_of(stake.size, "slot");
}

/// Who has the workers, a DAG's share of them, the pools and the memory.
struct Holders {
  Holders(const State& state, const DagState& dag) {
    for (const auto& [id, run] : state.runs) {
      for (const TaskProgress& task : run.tasks) {
        if (!task.attempt) continue;
        const std::string name = name_in_words(run, task.record.index);
        all.push_back(name);
        if (run.dag == &dag) of_dag.push_back(name);
        for (const Stake& stake : demand_of(run, task.record.index).stakes)
          of_resource[stake.resource].push_back(stake.size == 1 ? name
                                                                : fmt::format("{} ({})", name, amount_of(stake)));
      }
    }
  }

  std::vector<std::string> all;
  std::vector<std::string> of_dag;
  std::map<std::string, std::vector<std::string>> of_resource;
};

/// Nothing if the task could have it now.
std::optional<std::string> why_not_granted(const State& state, TaskKey task, const Stake& stake, Holders& holders) {
  const PoolUse use = state.dispatcher.use_of(stake.resource, state.limits);
  const auto first = state.dispatcher.first_waiting(stake.resource);
  const bool has_room = use.used + stake.size <= use.size;
  if (has_room && (!first || first == task)) return std::nullopt;
  const std::string wish =
      stake.resource == kMemory
          ? fmt::format("its memory of {} must wait for room in the memory_budget of {}", format_size(stake.size),
                        format_size(use.size))
          : fmt::format("it must wait for {} of the pool {}, which has {}", amount_of(stake), stake.resource, use.size);
  if (has_room) return fmt::format("{}: {} comes first", wish, name_in_words(state.runs.at(first->run), first->task));
  const std::vector<std::string>& users = holders.of_resource[stake.resource];
  return fmt::format("{}{} claimed by {}", wish, stake.resource == kMemory ? ", which is" : ",",
                     users.empty() ? "a task that waits for another pool" : some_of(users));
}

std::string why_not_started(const State& state, const Run& run, const TaskRecord& record, Holders& holders) {
  const int limit = run.dag->definition ? run.dag->definition->max_active_tasks : 0;
  const bool is_exempt = state.limits.start_cleanups && demand_of(run, record.index).cleans_up;
  if (!state.limits.start_tasks && !is_exempt) return "no task starts: " + state.limits.hold;
  if (record.place && run.groups.at(record.spec()).held.contains(*record.place))
    return fmt::format("{} is at its max_parallel of {}", run.spec(record.index).id,
                       run.spec(record.index).max_parallel);
  if (limit > 0 && std::ssize(holders.of_dag) >= limit)
    return fmt::format("the DAG is at its max_active_tasks of {}, with {}", limit, some_of(holders.of_dag));
  if (std::ssize(holders.all) >= state.limits.workers)
    return fmt::format("every worker is busy (workers: {}), with {}", state.limits.workers, some_of(holders.all));
  for (const Stake& stake : demand_of(run, record.index).stakes) {
    if (auto why = why_not_granted(state, run.key(record.index), stake, holders)) return std::move(*why);
  }
  return "it is about to start";
}

Explanation explain_wait(const State& state, const TaskRecord& record, const Step& watch) {
  const auto left = [&](const std::optional<Instant>& end) { return brief(end->steady - state.now.steady); };
  if (record.waits_for == Wait::Approval) {
    const std::string which = fmt::format("{} {}", record.run, shell_word(record.id));
    return {.text = fmt::format("{} waits for approval, for another {}: {}", record.id, left(record.wait_until),
                                one_line(record.question, 2000)),
            .steps = {{"Say yes", "dagward approve " + which}, {"Say no", "dagward reject " + which}}};
  }
  if (record.waits_for == Wait::Poll) {
    return {.text = fmt::format("{} polls again in {}, and for another {} at most; try {} said: {}", record.id,
                                left(record.retry_at), left(record.wait_until), record.polls, record.cause),
            .steps = {watch}};
  }
  return {.text = fmt::format("{} is tried again in {}; attempt {} failed: {}", record.id, left(record.retry_at),
                              record.attempts, record.cause),
          .steps = {watch}};
}

Explanation explain_task(const State& state, const Run& run, const TaskProgress& task, Holders& holders) {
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
  if (record.waits_for) return explain_wait(state, record, watch);
  if (task.open_needs == 0)
    return {fmt::format("{} is ready, but {}.", record.id, why_not_started(state, run, record, holders))};
  std::vector<std::string> open;
  for (const TaskIndex need : spec.needs) {
    if (has_ended(run.tasks[need].record.state)) continue;
    const auto group = run.groups.find(need);
    open.push_back(group == run.groups.end() ? run.spec(need).id
                                             : fmt::format("{} ({} of {} to go)", run.spec(need).id, group->second.open,
                                                           group->second.instances.size()));
  }
  return {fmt::format("{} waits for {}.", record.id, some_of(open))};
}

}  // namespace

void explain_open_tasks(const State& state, const Run& run, std::vector<Explanation>& out) {
  std::vector<const TaskProgress*> open;
  std::map<TaskIndex, std::int64_t> ready_instances;
  for (const TaskProgress& task : run.tasks) {
    const TaskRecord& record = task.record;
    // A task that waits for its needs speaks for its instances, and so does the first of them that is ready.
    const bool waits_for_needs = run.tasks[record.spec()].open_needs > 0;
    if (has_ended(record.state) || (waits_for_needs ? record.part_of.has_value() : record.instances > 0)) continue;
    if (!record.part_of || record.state != TaskState::Pending || ++ready_instances[record.spec()] == 1)
      open.push_back(&task);
  }
  // Those that only wait for others say least, and those that run hide nothing.
  std::ranges::sort(open, {}, [](const TaskProgress* task) {
    return std::tuple(task->open_needs > 0, task->attempt != nullptr, task->record.index);
  });
  Holders holders(state, *run.dag);
  for (const TaskProgress* task : std::span(open).first(std::min(open.size(), kMostTasksExplained))) {
    Explanation& point = out.emplace_back(explain_task(state, run, *task, holders));
    const TaskRecord& record = task->record;
    if (const auto more = record.part_of && record.state == TaskState::Pending ? ready_instances[record.spec()] - 1 : 0;
        more > 0)
      point.text += fmt::format(" {} more of its instances wait behind it.", more);
  }
  if (open.size() > kMostTasksExplained)
    out.push_back({fmt::format("{} more have not ended.", open.size() - kMostTasksExplained)});
}

}  // namespace dagward::engine
