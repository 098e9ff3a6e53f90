#pragma once

#include <unordered_map>

#include "dagward/model/answers/forecast.hpp"
#include "engine/cursors/baselines.hpp"
#include "engine/graph/run.hpp"

namespace dagward::engine {

struct UsualAttempt {
  std::optional<Duration> took;
  int polls = 0;
};

/// Tells how a task usually goes, from its baseline and from its DAG's last run.
class UsualAttempts {
 public:
  UsualAttempts(const TaskBaselines& baselines, const std::vector<LastRunTask>& last_runs);

  /// The first answer for a task stays, since its baseline goes on to learn from the played attempts.
  const UsualAttempt& of(const Run& run, TaskIndex task);

 private:
  /// By DAG, and then by the id of the task or instance.
  using Table = std::unordered_map<std::string, std::unordered_map<std::string, UsualAttempt>>;

  [[nodiscard]] static const UsualAttempt* find(const Table& table, const Run& run, const std::string& id);
  [[nodiscard]] std::optional<Duration> remembered(const RunRecord& run, const std::string& id) const;
  [[nodiscard]] UsualAttempt work_out(const Run& run, TaskIndex task) const;

  const TaskBaselines& baselines_;
  Table last_run_;
  Table middle_instances_;  ///< For each task that fanned out in the last run, the instance with the median duration.
  Table answers_;
  Table answers_for_history_;  ///< For the runs that load history, which have baselines of their own.
};

}  // namespace dagward::engine
