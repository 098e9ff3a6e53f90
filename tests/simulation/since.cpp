// The auditor's rules on DAGWARD_SINCE. It keeps its own account of how far each task and instance has loaded.

#include <algorithm>

#include "simulation/auditor.hpp"

namespace dagward::test {

bool Auditor::carries_since(const RunRecord& run) const {
  return run.trigger == Trigger::Schedule ||
         (!run.backfill && !run.repeats_slot && !run.parent && store_.definition(run.id).schedules.empty());
}

Time Auditor::since_of(const TaskRecord& task) const {
  return task.since ? *task.since : store_.runs.at(task.run).since.value();
}

std::string Auditor::account_name(const TaskRecord& task) const {
  return task.part_of ? task.id + std::to_string(spec({task.run, task.index}).shards) : task.id;
}

std::optional<Time> Auditor::loaded_until(const TaskRecord& task) {
  auto& accounts = loaded_[store_.runs.at(task.run).dag];
  const auto own = accounts.find(account_name(task));
  const auto whole = accounts.find(spec({task.run, task.index}).id);
  if (whole == accounts.end()) return std::nullopt;
  if (own == accounts.end()) return whole->second.at_most;
  // An instance that a run's matrix leaves out has nothing to load, unless it still owes an earlier span.
  return own->second.owes ? own->second.at_most : std::max(own->second.at_most, whole->second.at_most);
}

void Auditor::check_since_given(const Launch& launch) {
  const TaskRecord& task = store_.tasks.at({launch.key.run, launch.key.task});
  const Time since = parse_time(launch.variables.at("DAGWARD_SINCE")).value();
  require(since == since_of(task), "each attempt of a task gets the same DAGWARD_SINCE");
  require(since < store_.runs.at(task.run).interval_end, "the span from DAGWARD_SINCE is never empty");
  if (repeats_before_mark_.contains(task.run) || store_.runs.at(task.run).parent) return;
  require(since <= loaded_until(task).value_or(since), "no span of DAGWARD_SINCE is passed unloaded");
}

/// A task that has just come into being owes nothing from before its DAG's mark.
void Auditor::open_accounts(const RunRecord& run) {
  const Time mark = store_.dags.at(run.dag).since.value_or(*run.since);
  auto& accounts = loaded_[run.dag];
  if (accounts.empty() && first_interval_.contains(run.dag))
    require(*run.since <= first_interval_.at(run.dag), "DAGWARD_SINCE begins with the DAG's first interval");
  for (const Task& task : store_.definition(run.id).tasks) accounts.try_emplace(task.id, Account{.at_most = mark});
}

void Auditor::check_since_goes_on(const RunRecord& run) {
  for (const TaskRecord& task : store_.run(run.id).tasks) {
    const auto account = loaded_[run.dag].find(account_name(task));
    // A run whose whole span has been loaded by another meanwhile gets its own interval.
    if (account == loaded_[run.dag].end() || since_of(task) == run.interval_start) continue;
    require(since_of(task) >= account->second.at_least, "DAGWARD_SINCE passes what is loaded, and never steps back");
  }
}

void Auditor::credit_loaded_spans(const std::vector<const RunRecord*>& ended) {
  const auto each_task = [&](const std::function<void(const RunRecord&, const TaskRecord&, Account&)>& visit) {
    for (const RunRecord* run : ended) {
      for (const TaskRecord& task : store_.run(run->id).tasks) {
        if (task.part_of && !task.place) continue;
        const Time until = loaded_until(task).value();
        Account& account = loaded_[run->dag][account_name(task)];
        account.at_most = until;
        visit(*run, task, account);
      }
    }
  };
  // The order in which a commit's runs ended is not known, so all of them get their credit before any debt is noted.
  each_task([&](const RunRecord& run, const TaskRecord& task, Account& account) {
    if (task.instances > 0 || !may_pass_data(task) || since_of(task) > account.at_most) return;
    account.owes = account.owes && run.interval_end <= account.at_most;
    account.at_most = std::max(account.at_most, run.interval_end);
    // A run that is given up while it waits moves no mark, not even for a success from before its retry.
    if (run.reason != Reason::Upstream) account.at_least = std::max(account.at_least, run.interval_end);
  });
  each_task([&](const RunRecord& run, const TaskRecord& task, Account& account) {
    if (task.instances == 0) return;
    Time least = Time::max();
    for (const TaskRecord* each : members({run.id, task.index})) least = std::min(least, loaded_until(*each).value());
    account.at_most = std::max(account.at_most, least);
  });
  each_task([&](const RunRecord& run, const TaskRecord&, Account& account) {
    account.owes = account.owes || account.at_most < run.interval_end;
  });
}

void Auditor::check_since(const Changes& changes) {
  for (const Rename& rename : changes.renames) {
    loaded_[rename.to] = std::exchange(loaded_[rename.from], {});
    first_interval_.erase(rename.from);
    interval_end_.erase(rename.from);
  }
  for (const RunId id : new_runs_) {
    const RunRecord& run = store_.runs.at(id);
    // The DAG's first interval may have been that of a missed slot, or have come under the id that it had before.
    const bool has_history = std::ranges::count(changes.missed, run.dag, &MissedSlots::dag) > 0 ||
                             std::ranges::count(changes.renames, run.dag, &Rename::to) > 0;
    if (carries_since(run) && !dags_before_[run.dag].since && !has_history)
      first_interval_.try_emplace(run.dag, run.interval_start);
    if (run.backfill || run.repeats_slot || run.parent) continue;
    if (run.is_for_slot) {
      interval_end_.erase(run.dag);
      continue;
    }
    const auto earlier = interval_end_.find(run.dag);
    if (earlier != interval_end_.end() && store_.definition(id).schedules.empty())
      require(run.interval_start == earlier->second, "without a schedule, an interval starts where the last ended");
    if (store_.definition(id).schedules.empty()) {
      interval_end_[run.dag] = run.interval_end;
    } else {
      interval_end_.erase(run.dag);
    }
  }
  std::vector<const RunRecord*> ended;
  for (const RunRecord& row : changes.runs) {
    const RunRecord& run = store_.runs.at(row.id);
    const bool is_first_start = std::ranges::count(first_started_, run.id) > 0;
    if (is_first_start && !carries_since(run) && !dags_before_[run.dag].since) repeats_before_mark_.insert(run.id);
    if (!run.since || !carries_since(run)) continue;
    // A retry has given such a run a file without a schedule, but the DAG still owes no span.
    if (repeats_before_mark_.contains(run.id) && !store_.dags.at(run.dag).since) continue;
    open_accounts(run);
    if (is_first_start) check_since_goes_on(run);
    // After a step back of the clock, an interval may end in the future, up to which nothing can have been loaded.
    if (run.ended_at && run.interval_end <= *run.ended_at + 10min) ended.push_back(&run);
  }
  credit_loaded_spans(ended);
}

}  // namespace dagward::test
