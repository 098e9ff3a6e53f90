#pragma once

#include <span>

#include "dagward/model/answers/plots.hpp"
#include "dagward/model/answers/summaries.hpp"
#include "dagward/store/shared_connection.hpp"

namespace dagward::store {

/// The web page's queries. They use another connection than the `Reader`, so that no open page delays a command. It is
/// safe to call from any thread. Calls block, and throw `Error`.
class WebPageQueries {
 public:
  explicit WebPageQueries(SharedConnection& connection) : connection_(connection) {}

  /// These four return their rows newest first.
  std::map<std::string, std::vector<RunListEntry>> latest_runs(const std::vector<std::string>& dags, std::int64_t each);
  std::vector<RunSummary> history(const std::string& dag, Paging paging);
  std::vector<MissedSlots> missed_slots(const std::string& dag, std::int64_t limit);
  std::vector<Action> actions(const std::optional<std::string>& dag, Paging paging);

  /// Returns, in no order, the latest ordinary runs and the backfilled runs with the latest slots: up to `each` of
  /// both.
  std::vector<RunRecord> runs_to_plot(const std::string& dag, std::size_t each);
  std::vector<MarkedTask> marked_tasks(std::span<const RunId> runs);
  /// Returns the values that `max_drop` compares the task's next output with, if the engine keeps any.
  std::optional<std::vector<double>> kept_values(const std::string& dag, const std::string& task,
                                                 const std::string& output);

  std::optional<RunSummary> summary(RunId id, bool needs_outputs);
  std::optional<RunGraph> graph(RunId id);
  std::optional<TaskPage> tasks(const TaskFilter& filter);

 private:
  struct Kept {
    std::string stamp;  ///< It changes if the run is retried or marked, which outdates the summary.
    RunSummary summary;
  };

  std::shared_ptr<const Outline> outline(VersionId version);

  SharedConnection& connection_;
  // Caches of results that are slow to read. Only the thread that is using the connection may touch them.
  std::map<RunId, Kept> large_ended_runs_;
  std::map<VersionId, std::shared_ptr<const Outline>> outlines_;
};

}  // namespace dagward::store
