#include "engine/explain/open_tasks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/text.hpp"

namespace dagward::engine {
namespace {

constexpr std::size_t kMostTasksExplained = 10;

std::string name_in_words(const Run& run, TaskIndex task) {
  return fmt::format("{} in run {} of {}", run.tasks[task].record.id, run.record.id, run.record.dag);
}

std::string amount_of(const Claim& claim) {
  return claim.resource == kMemory ? format_size(claim.size) : count_of(claim.size, "slot");
}

/// The running tasks that hold the workers, the DAG's share of the workers, the pools and the memory.
struct Holders {
  Holders(const ActiveRuns& runs, const DagEntry& dag) {
    for (const auto& [id, run] : runs.all()) {
      for (const ActiveTask& task : run.tasks) {
        if (!task.attempt) continue;
        const std::string name = name_in_words(run, task.record.index);
        if (!run.spec(task.record.index).extras->kubernetes) of_workers.push_back(name);
        if (run.dag == &dag) of_dag.push_back(name);
        for (const Claim& claim : demand_of(run, task.record.index).claims)
          of_resource[claim.resource].push_back(claim.size == 1 ? name
                                                                : fmt::format("{} ({})", name, amount_of(claim)));
      }
    }
  }

  std::vector<std::string> of_workers;
  std::vector<std::string> of_dag;
  std::map<std::string, std::vector<std::string>> of_resource;
};

std::string wish_for(const Claim& claim, std::int64_t capacity) {
  if (claim.resource == kMemory) {
    return fmt::format("its memory of {} must wait for room in the memory_budget of {}", format_size(claim.size),
                       format_size(capacity));
  }
  if (claim.resource == kPods) return fmt::format("it must wait for one of the max_pods of {}", capacity);
  return fmt::format("it must wait for {} of the pool {}, which has {}", amount_of(claim), claim.resource, capacity);
}

/// Says why the task cannot have its claim now. It gives nothing if it could.
std::optional<std::string> why_not_granted(const Context& context, const ActiveRuns& runs, TaskKey task,
                                           const Claim& claim, Holders& holders) {
  const PoolUse use = runs.dispatcher().use_of(claim.resource, context.limits);
  const auto first = runs.dispatcher().first_waiting(claim.resource);
  const bool has_room = use.used + claim.size <= use.size;
  if (has_room && (!first || first == task)) return std::nullopt;
  const std::string wish = wish_for(claim, use.size);
  if (has_room) return fmt::format("{}: {} comes first", wish, name_in_words(runs.at(first->run), first->task));
  const std::vector<std::string>& users = holders.of_resource[claim.resource];
  return fmt::format("{}{} claimed by {}", wish, claim.resource == kMemory ? ", which is" : ",",
                     users.empty() ? "a task that waits for another pool" : some_of(users));
}

std::string why_not_started(const Context& context, const ActiveRuns& runs, const Run& run, const TaskRecord& record,
                            Holders& holders) {
  const int limit = run.dag->definition ? run.dag->definition->max_active_tasks : 0;
  const bool is_exempt = context.limits.start_cleanups && demand_of(run, record.index).cleans_up;
  const bool needs_worker = run.spec(record.index).extras->call.empty();
  if (!context.limits.start_tasks && !is_exempt && needs_worker) return "no task starts: " + context.limits.hold;
  if (record.place && run.groups.at(record.spec()).held.contains(*record.place))
    return fmt::format("{} is at its max_parallel of {}", run.spec(record.index).id,
                       run.spec(record.index).max_parallel);
  if (limit > 0 && std::ssize(holders.of_dag) >= limit)
    return fmt::format("the DAG is at its max_active_tasks of {}, with {}", limit, some_of(holders.of_dag));
  if (!run.spec(record.index).extras->kubernetes && std::ssize(holders.of_workers) >= context.limits.workers)
    return fmt::format("every worker is busy (workers: {}), with {}", context.limits.workers,
                       some_of(holders.of_workers));
  for (const Claim& claim : demand_of(run, record.index).claims) {
    if (auto why = why_not_granted(context, runs, run.key(record.index), claim, holders)) return std::move(*why);
  }
  return "it is about to start";
}

Explanation explain_wait(const Context& context, const TaskRecord& record, const Step& watch) {
  const auto left = [&](const std::optional<Instant>& end) { return brief(end->steady - context.now.steady); };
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

Explanation explain_call(const Context& context, const ActiveRuns& runs, const Run& run, const TaskRecord& record) {
  const RunRecord& child = runs.at(*record.child).record;
  const std::string how = record.reason || run.is_halted(record.index)
                              ? "which is being stopped"
                              : fmt::format("which is {}, for another {} at most", name_of(child.state),
                                            brief(record.wait_until->steady - context.now.steady));
  return {.text = fmt::format("{} waits for run {} of {}, {}.", record.id, child.id, child.dag, how),
          .steps = {{"See what holds that one", fmt::format("dagward why {}", child.id)}}};
}

Explanation explain_pod(const Context& context, const ActiveTask& task) {
  const AttemptRecord& attempt = *task.attempt;
  if (!attempt.pod) {
    return {fmt::format("{} has waited {} for its pod to start{}.", task.record.id,
                        brief(context.now.steady - task.began),
                        attempt.obstacle.empty() ? "" : ": " + attempt.obstacle)};
  }
  return {
      .text = fmt::format("{} is held up: {}.", task.record.id, attempt.obstacle),
      .steps = {{"Look at the pod", fmt::format("kubectl describe pod --namespace {} {}",
                                                shell_word(attempt.pod->name_space), shell_word(attempt.pod->name))}}};
}

Explanation explain_task(const Context& context, const ActiveRuns& runs, const Run& run, const ActiveTask& task,
                         Holders& holders) {
  const TaskRecord& record = task.record;
  const Task& spec = run.spec(record.index);
  const Step watch{"Read the log", fmt::format("dagward logs {} {}", run.record.id, shell_word(record.id))};
  if (task.attempt && spec.extras->kubernetes && (!task.attempt->pod || !task.attempt->obstacle.empty()))
    return explain_pod(context, task);
  if (task.attempt) {
    const auto said = record.outputs.find("progress");
    return {.text = fmt::format("{} has been running for {} of its timeout of {}{}.", record.id,
                                brief(context.now.steady - task.began), format_duration(spec.timeout),
                                said == record.outputs.end() ? "" : ", at progress " + one_line(said->second, 60)),
            .steps = {watch}};
  }
  if (record.waits_for == Wait::Call) return explain_call(context, runs, run, record);
  if (record.waits_for) return explain_wait(context, record, watch);
  if (run.is_unblocked(record.index))
    return {fmt::format("{} is ready, but {}.", record.id, why_not_started(context, runs, run, record, holders))};
  if (record.part_of)
    return {fmt::format("{} waits for {}.", record.id, run.tasks[run.source_of(record.index)].record.id)};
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

void explain_open_tasks(const Context& context, const ActiveRuns& runs, const Run& run, std::vector<Explanation>& out) {
  std::vector<const ActiveTask*> open;
  // The pending instances of a task are of two kinds: those that are ready, and those that wait for their sources.
  std::map<std::pair<TaskIndex, bool>, std::int64_t> pending_instances;
  const auto alike = [&](const TaskRecord& record) -> std::int64_t& {
    return pending_instances[{record.spec(), run.is_unblocked(record.index)}];
  };
  for (const ActiveTask& task : run.tasks) {
    const TaskRecord& record = task.record;
    // A task that waits for its needs is explained once for all its instances, and so are its instances that are ready.
    const bool waits_for_needs = run.tasks[record.spec()].open_needs > 0;
    if (has_ended(record.state) || (waits_for_needs ? record.part_of.has_value() : record.instances > 0)) continue;
    if (!record.part_of || record.state != TaskState::Pending || ++alike(record) == 1) open.push_back(&task);
  }
  // Tasks that are held by something come first, then those that run, and last those that only wait for their needs.
  std::ranges::sort(open, {}, [&](const ActiveTask* task) {
    const bool runs_freely = task->attempt && task->attempt->obstacle.empty();
    return std::tuple(!run.is_unblocked(task->record.index), runs_freely, task->record.index);
  });
  Holders holders(runs, *run.dag);
  for (const ActiveTask* task : std::span(open).first(std::min(open.size(), kMostTasksExplained))) {
    Explanation& point = out.emplace_back(explain_task(context, runs, run, *task, holders));
    const TaskRecord& record = task->record;
    if (const auto more = record.part_of && record.state == TaskState::Pending ? alike(record) - 1 : 0; more > 0)
      point.text += fmt::format(" {} more of its instances wait {}.", more,
                                run.is_unblocked(record.index) ? "behind it" : "for their own");
  }
  if (open.size() > kMostTasksExplained)
    out.push_back({fmt::format("{} more have not ended.", open.size() - kMostTasksExplained)});
}

}  // namespace dagward::engine
