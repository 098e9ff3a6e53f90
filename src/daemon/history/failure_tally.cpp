#include "daemon/history/failure_tally.hpp"

#include <algorithm>
#include <ranges>

#include "dagward/engine/signature.hpp"
#include "dagward/model/definition/instances.hpp"

namespace dagward::daemon {

void FailureTally::add(store::StoredFailure failure) {
  Tally& tally = failure.has_passed_on_retry ? retried_by_task_[{failure.dag, std::string(family_of(failure.task))}]
                                             : by_signature_[engine::signature_of(failure.cause)];
  tally.first_at = std::min(tally.first_at, failure.at);
  tally.runs[failure.run] = failure.has_run_failed;
  tally.dags.insert(failure.dag);
  if (failure.at >= tally.latest.at) tally.latest = std::move(failure);
}

std::vector<FailureGroup> FailureTally::groups() const {
  std::vector<FailureGroup> groups;
  groups.reserve(by_signature_.size());
  for (const auto& [signature, tally] : by_signature_) {
    groups.push_back({.cause = tally.latest.cause,
                      .reason = tally.latest.reason,
                      .run = tally.latest.run,
                      .task = tally.latest.task,
                      .first_at = tally.first_at,
                      .last_at = tally.latest.at,
                      .runs = std::ssize(tally.runs),
                      .runs_still_failed = std::ranges::count(std::views::values(tally.runs), true),
                      .dags = {tally.dags.begin(), tally.dags.end()}});
  }
  std::ranges::sort(groups, std::greater(),
                    [](const FailureGroup& group) { return std::pair(group.runs, group.last_at); });
  return groups;
}

std::vector<RetriedTask> FailureTally::retried_tasks(const std::map<std::string, store::DagRuns>& dags) const {
  std::vector<RetriedTask> tasks;
  tasks.reserve(retried_by_task_.size());
  for (const auto& [name, tally] : retried_by_task_) {
    // The runs were counted a moment earlier, and the DAG may have been renamed since.
    const auto of_dag = dags.find(name.first);
    tasks.push_back({.dag = name.first,
                     .task = name.second,
                     .runs = std::ssize(tally.runs),
                     .runs_of_dag = std::max(std::ssize(tally.runs), of_dag == dags.end() ? 0 : of_dag->second.count),
                     .run = tally.latest.run,
                     .cause = tally.latest.cause});
  }
  std::ranges::sort(tasks, std::greater(), [](const RetriedTask& task) { return std::pair(task.runs, task.run); });
  return tasks;
}

}  // namespace dagward::daemon
