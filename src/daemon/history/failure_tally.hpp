#pragma once

#include <set>

#include "dagward/store/history_queries.hpp"

namespace dagward::daemon {

/// Groups failures by their cause, and the attempts that a retry has made good by their task. Both are counted in
/// runs, so a failure that is added twice counts once, and so do many instances that fail together.
class FailureTally {
 public:
  void add(store::StoredFailure failure);

  /// These return the entry with the most runs first.
  [[nodiscard]] std::vector<FailureGroup> groups() const;
  [[nodiscard]] std::vector<RetriedTask> retried_tasks(const std::map<std::string, store::DagRuns>& dags) const;

 private:
  struct Tally {
    store::StoredFailure latest;
    Time first_at = Time::max();
    std::map<RunId, bool> runs;  ///< Whether each has failed.
    std::set<std::string> dags;
  };

  std::map<std::string, Tally> by_signature_;
  std::map<std::pair<std::string, std::string>, Tally> retried_by_task_;
};

}  // namespace dagward::daemon
