#pragma once

#include <map>
#include <optional>
#include <set>

#include "dagward/model/brief_run.hpp"
#include "dagward/model/future_runs.hpp"
#include "dagward/model/views.hpp"
#include "dagward/store/shared_connection.hpp"

namespace dagward::store {

/// History, on a connection of its own, so that no query delays a commit. Any thread may call; calls block, take
/// turns, and throw `Error`.
class Reader {
 public:
  explicit Reader(Address address) : connection_(std::move(address), "reader") {}

  /// Connects now rather than at the first read, when the server may be unable to start a process for it.
  void connect() {
    connection_.use([](Connection&) { return true; });
  }

  std::optional<RunDetail> run(RunId id);
  /// None for a run that is small, or has over a thousand tasks that need a look.
  std::optional<BriefRun> brief_run(RunId id);

  std::optional<StoredRun> run_with_definition(RunId id);
  /// Like that, and retention leaves the run alone for long enough to reopen it.
  std::optional<StoredRun> run_to_retry(RunId id);

  /// With only that task and its attempts.
  std::optional<StoredRun> task_of_run(RunId id, const std::string& task);

  /// Newest first.
  std::vector<RunRecord> runs(const RunFilter& filter);
  std::vector<CursorChange> cursor_history(const std::string& dag, const std::string& name, std::int64_t limit);

  std::optional<RunId> run_with_key(const std::string& dag, const std::string& key);

  /// Those whose scheduled or backfilled run succeeded.
  std::set<Time> succeeded_slots(const std::string& dag, Time first, Time last);
  FutureRuns future_runs(Time now);
  std::optional<BackfillView> backfill(BackfillId id);
  /// The latest hundred, newest first.
  std::vector<BackfillView> backfills(const std::string& dag);

  std::vector<Incident> resolved_incidents(std::int64_t limit);

  std::map<std::string, RecentRuns> recent_runs(const std::vector<std::string>& dags);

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
