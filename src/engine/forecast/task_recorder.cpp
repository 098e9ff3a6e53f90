#include "engine/forecast/task_recorder.hpp"

namespace dagward::engine {
namespace {

/// An instance that `max_parallel` holds back does not count, since its own task has asked for that.
bool waits_for_dispatcher(const Run& run, const ActiveTask& task) {
  const TaskRecord& record = task.record;
  return record.state == TaskState::Pending && task.began != SteadyTime() &&
         !(record.place && run.groups.at(record.spec()).held.contains(*record.place));
}

}  // namespace

TaskRecorder::TaskRecorder(const Context& context, const ActiveRuns& runs, Interval span, Duration step,
                           WaitTotals& waits)
    : context_(context),
      runs_(runs),
      span_(span),
      waits_(waits),
      workers_({Constraint::Kind::Workers}, context.limits.workers, span, step) {
  const auto follow = [&](const std::string& name, const Constraint& resource) {
    if (const std::int64_t size = capacity_of(name, context.limits); size > 0)
      claimed_.try_emplace(name, resource, size, span, step);
  };
  for (const auto& [name, size] : context.limits.pools) follow(name, {Constraint::Kind::Pool, name});
  follow(kMemory, {Constraint::Kind::Memory});
  follow(kPods, {Constraint::Kind::Pods});
}

TaskRecorder::Holdings TaskRecorder::holdings_of(const Run& run, TaskIndex task) {
  Holdings holdings;
  if (const int limit = run.dag->definition ? run.dag->definition->max_active_tasks : 0; limit > 0) {
    const auto entry = task_limits_.try_emplace(run.record.dag, Constraint{Constraint::Kind::MaxActiveTasks}, limit,
                                                span_, std::nullopt);
    holdings.emplace_back(&entry.first->second, 1);
  }
  const Demand demand = demand_of(run, task);
  if (demand.needs_worker) holdings.emplace_back(&workers_, 1);
  for (const Claim& claim : demand.claims) {
    if (const auto use = claimed_.find(claim.resource); use != claimed_.end())
      holdings.emplace_back(&use->second, claim.size);
  }
  return holdings;
}

// The wait is put down to the resource that was full for the longest part of it, and to any that comes close.
void TaskRecorder::note_wait(const Run& run, TaskIndex task, SteadyTime ready_at, const Holdings& holdings) {
  const Duration length = context_.now.steady - ready_at;
  if (length <= 0s) return;
  const Interval wait{context_.now.wall - length, context_.now.wall};
  Duration longest{};
  for (const auto& [use, amount] : holdings) longest = std::max(longest, use->full_within(wait));
  std::vector<Constraint> constraints;
  for (const auto& [use, amount] : holdings) {
    if (use->full_within(wait) < longest * 9 / 10) continue;
    use->note_wait(wait);
    constraints.push_back(use->resource());
  }
  waits_.add(run.record.dag, run.spec(task).id, wait, std::move(constraints));
}

void TaskRecorder::note_start(const Run& run, TaskIndex task, std::optional<SteadyTime> ready_at) {
  const Holdings& holdings = running_[run.key(task)] = holdings_of(run, task);
  if (ready_at) note_wait(run, task, *ready_at, holdings);
  for (const auto& [use, amount] : holdings) use->take(context_.now.wall, amount);
}

void TaskRecorder::note_end(TaskKey task) {
  const auto ended = running_.extract(task);
  for (const auto& [use, amount] : ended.mapped()) use->take(context_.now.wall, -amount);
}

void TaskRecorder::note_decision() {
  const std::set<std::string>& contended = runs_.dispatcher().contended();
  if (contended == contended_) return;
  for (const std::string& name : contended_) claimed_.at(name).set_contended(context_.now.wall, false);
  contended_ = contended;
  for (const std::string& name : contended_) claimed_.at(name).set_contended(context_.now.wall, true);
}

void TaskRecorder::report(Forecast& forecast) {
  for (const auto& [id, run] : runs_.all()) {
    for (const ActiveTask& task : run.tasks) {
      const TaskIndex index = task.record.index;
      if (waits_for_dispatcher(run, task)) note_wait(run, index, task.began, holdings_of(run, index));
    }
  }
  forecast.resources.push_back(std::move(workers_).finish());
  for (auto& [name, use] : claimed_) {
    ResourceForecast found = std::move(use).finish();
    // Every daemon has a memory budget, and in most of them no task claims any of it.
    if (name != kMemory || found.peak > 0) forecast.resources.push_back(std::move(found));
  }
  std::ranges::sort(forecast.resources, {}, &ResourceForecast::resource);
}

}  // namespace dagward::engine
