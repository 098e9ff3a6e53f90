// The active runs keep counts up to date step by step, so that no step has to look at a whole run. This works each of
// them out from the records in the slow and obvious way, for the simulation to compare.

#include <fmt/core.h>

#include <algorithm>

#include "engine/graph/work_done.hpp"
#include "engine/run/active_runs.hpp"

namespace dagward::engine {
namespace {

/// Works out each count of the active runs from their records, and compares it with the one that the engine keeps.
class CounterChecker {
 public:
  void expect(auto kept, auto counted, std::string_view what) {
    if (std::cmp_not_equal(kept, counted))
      wrong_.push_back(fmt::format("{} is {}, and should be {}", what, kept, counted));
  }

  void count_run(const Run& run) {
    expect(run.instance_count, std::ranges::count_if(run.tasks, &TaskRecord::is_listed, &ActiveTask::record),
           "instance_count");
    if (run.record.state != RunState::Running) return;
    std::size_t open = 0;
    for (TaskIndex task = 0; task < run.definition->tasks.size(); ++task) {
      const auto is_open = [&](TaskIndex each) { return !has_ended(run.tasks[each].record.state); };
      const auto is_unproven = [&](TaskIndex each) { return !is_proven(run, each); };
      open += is_open(task) ? 1U : 0U;
      const auto holds_it = [&](TaskIndex need) { return need != run.spec(task).each && is_open(need); };
      expect(run.tasks[task].open_needs, std::ranges::count_if(run.spec(task).needs, holds_it), "open_needs");
      expect(run.tasks[task].unproven_followers, std::ranges::count_if(run.followers_of(task), is_unproven),
             "unproven_followers");
      expect(run.tasks[task].unproven_successors + run.tasks[task].unproven_followers,
             std::ranges::count_if(run.successors[task], is_unproven), "unproven_successors");
      if (const auto group = run.groups.find(task); group != run.groups.end()) count_group(run, task, group->second);
    }
    expect(run.open_tasks, open, "open_tasks");
    count_tasks(run);
  }

  void count_dispatcher(const Dispatcher& dispatcher, const Limits& limits) {
    expect(dispatcher.running(), running_, "the number of running tasks");
    expect(dispatcher.busy_workers(), running_ - claimed_[kPods], "the number of busy workers");
    expect(dispatcher.ready(), ready_, "the number of ready tasks");
    // A pool's count also has the slots that are set aside for tasks that wait for another pool.
    for (const auto& [resource, size] : claimed_)
      expect(std::min(dispatcher.use_of(resource, limits).used, size), size, "the use of a pool");
    if (ready_ > 0) return;
    for (const auto& [pool, size] : limits.pools)
      expect(dispatcher.use_of(pool, limits).used, claimed_[pool], "the use of a pool that nobody waits for");
  }

  std::vector<std::string> take() { return std::move(wrong_); }

 private:
  static bool could_start(const Run& run, const ActiveTask& task) {
    const TaskRecord& record = task.record;
    return record.state == TaskState::Pending && record.is_listed() && run.is_unblocked(record.index);
  }

  void count_group(const Run& run, TaskIndex task, const InstanceGroup& group) {
    std::int64_t open = 0;
    std::int64_t competing = 0;
    for (const TaskIndex index : group.instances) {
      const ActiveTask& instance = run.tasks[index];
      open += has_ended(instance.record.state) ? 0 : 1;
      competing += instance.attempt || instance.record.waits_for == Wait::Call || could_start(run, instance) ? 1 : 0;
      const auto is_unproven = [&](TaskIndex follower) {
        return !is_proven(run, run.groups.at(follower).instances.at(*instance.record.place));
      };
      expect(instance.unproven_followers, std::ranges::count_if(run.followers_of(task), is_unproven),
             "the unproven followers of an instance");
    }
    expect(group.open, open, "the number of open instances");
    ready_ -= std::ssize(group.held);
    if (run.spec(task).max_parallel > 0)
      expect(group.released + std::ssize(group.held), competing, "the number of instances under max_parallel");
  }

  void count_tasks(const Run& run) {
    std::size_t awaiting = 0;
    for (const ActiveTask& task : run.tasks) {
      awaiting += task.record.waits_for == Wait::Approval ? 1U : 0U;
      ready_ += could_start(run, task) ? 1 : 0;
      if (!task.attempt) continue;
      ++running_;
      for (const Claim& claim : demand_of(run, task.record.index).claims) claimed_[claim.resource] += claim.size;
    }
    expect(run.awaiting_approval_by_id.size(), awaiting, "the number of tasks that await approval");
  }

  std::vector<std::string> wrong_;
  std::int64_t running_ = 0;
  std::int64_t ready_ = 0;
  std::map<std::string, std::int64_t> claimed_;
};

}  // namespace

std::vector<std::string> recount(const ActiveRuns& runs, const DagRegistry& dags, const Limits& limits) {
  CounterChecker recount;
  std::map<std::string, DagRuns> by_dag;
  for (const auto& [id, run] : runs.all()) {
    recount.count_run(run);
    DagRuns& of_dag = by_dag[run.record.dag];
    if (run.record.backfill) of_dag.of_backfill[*run.record.backfill].insert(id);
    if (run.record.awaits_upstreams()) {
      of_dag.waiting.emplace(run.record.interval_end, id);
      continue;
    }
    if (runs.is_uncalled(run.record)) {
      of_dag.uncalled.insert(id);
      continue;
    }
    if (run.record.state == RunState::Queued) {
      of_dag.queued.push_back(id);
      continue;
    }
    of_dag.running.insert(id);
    of_dag.with_cursors += run.uses_cursors ? 1 : 0;
    of_dag.with_own_limit += run.record.has_own_limit ? 1 : 0;
  }
  for (const auto& [id, dag] : dags.all()) {
    const DagRuns& kept = runs.of_dag(id);
    const DagRuns& counted = by_dag[id];
    recount.expect(kept.queued.size(), counted.queued.size(), "the number of queued runs");
    recount.expect(kept.waiting.size(), counted.waiting.size(), "the number of runs that wait for upstreams");
    recount.expect(kept.uncalled.size(), counted.uncalled.size(), "the number of runs that wait to be called");
    recount.expect(kept.running.size(), counted.running.size(), "the number of running runs");
    recount.expect(kept.of_backfill.size(), counted.of_backfill.size(), "the number of backfills with runs");
    recount.expect(kept.with_cursors, counted.with_cursors, "the number of runs with cursors");
    recount.expect(kept.with_own_limit, counted.with_own_limit, "the number of runs with a limit of their own");
  }
  recount.count_dispatcher(runs.dispatcher(), limits);
  return recount.take();
}

}  // namespace dagward::engine
