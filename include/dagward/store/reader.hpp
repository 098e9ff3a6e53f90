#pragma once

#include <map>
#include <optional>
#include <set>

#include "dagward/model/answers/brief_run.hpp"
#include "dagward/model/answers/future_runs.hpp"
#include "dagward/model/answers/views.hpp"
#include "dagward/store/shared_connection.hpp"

namespace dagward::store {

struct ForecastRows;

/// Reads history on a connection of its own, so that no query delays a commit. It is safe to call from any thread.
/// Calls block, run one at a time, and throw `Error`.
class Reader {
 public:
  explicit Reader(Address address) : connection_(std::move(address), "reader") {}

  /// Connects now rather than at the first read, when the server may be unable to start a process for it.
  void connect() {
    connection_.use([](Connection&) { return true; });
  }

  std::optional<RunDetail> run(RunId id);
  /// Returns the run's actions that have a higher id than `after`, oldest first.
  std::vector<Action> actions_of_run(RunId id, std::int64_t after);
  /// Returns 0 if the DAG has had none.
  BackfillId last_backfill(const std::string& dag);
  /// Returns a large run in brief. It returns nothing for a small run, and for one in which over a thousand tasks need
  /// attention.
  std::optional<AbridgedRun> brief_run(RunId id);

  std::optional<StoredRun> run_with_definition(RunId id);
  /// Like `run_with_definition`, but also keeps retention from removing the run for the next minute.
  std::optional<StoredRun> run_to_retry(RunId id);

  /// Returns the run with only this task and the task's attempts.
  std::optional<StoredRun> task_of_run(RunId id, const std::string& task);

  /// Returns the runs of these DAGs that pass the filter, newest first.
  std::vector<RunRecord> runs(const RunFilter& filter, const ChosenDags& dags = {});
  /// Returns those of these runs that pass the filter, whatever its `limit`.
  std::map<RunId, RunRecord> runs_among(const std::vector<RunId>& ids, const RunFilter& filter);
  /// Returns the DAGs that have a run which the selectors choose. Without `since` or `group`, only each DAG's latest
  /// run that has ended counts.
  std::vector<std::string> dags_with_run(const Selectors& selectors);
  std::vector<CursorChange> cursor_history(const std::string& dag, const std::string& name, std::int64_t limit);

  std::optional<RunId> run_with_key(const std::string& dag, const std::string& key);

  FutureRuns future_runs(Time now);
  std::optional<BackfillView> backfill(BackfillId id);
  /// Returns the DAG's latest backfills, newest first.
  std::vector<BackfillView> backfills(const std::string& dag, std::int64_t limit);

  std::vector<Incident> resolved_incidents(std::int64_t limit);

  std::map<std::string, RecentRuns> recent_runs(const std::vector<std::string>& dags);

  ForecastRows forecast_rows();

  struct ServerFacts {
    std::string version;
    Bytes size = 0;
    bool flushes_to_disk = true;
  };
  ServerFacts server_facts();

 private:
  SharedConnection connection_;
};

}  // namespace dagward::store
