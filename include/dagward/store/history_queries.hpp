#pragma once

#include <map>
#include <span>

#include "dagward/model/answers/log_search.hpp"
#include "dagward/model/answers/period_report.hpp"
#include "dagward/store/shared_connection.hpp"

namespace dagward::store {

/// What a report needs of one DAG's runs.
struct DagRuns {
  std::int64_t count = 0;  ///< The runs that have ended in the period, or are unfinished.
  std::vector<RunId> failed;
  LateSlots late;
  /// The runs that say how the DAG usually does, in no order. Some have ended before the period.
  std::vector<RunId> comparable;
  std::int64_t comparable_before = 0;
};

struct StoredFailure {
  std::string dag;
  RunId run = 0;
  std::string task;  ///< It is empty if the run has failed as a whole.
  Time at;
  std::optional<Reason> reason;
  std::string cause;
  bool has_run_failed = false;
  bool has_passed_on_retry = false;  ///< Otherwise the failure has ended its task.
};

/// A task or an instance that has succeeded. The texts last only for the call that is given them.
struct TaskResult {
  std::size_t run = 0;  ///< The position of its run among those that were asked for.
  std::string_view task;
  std::optional<TaskIndex> place;  ///< An instance's position among those of its task.
  Time started_at;
  Duration took{};
  std::span<const std::pair<std::string_view, double>> numbers;  ///< Its outputs that are numbers.
};

struct StoredLog {
  LogName name;
  std::string run_folder;
  bool is_of_pod = false;
  std::optional<Bytes> final_size;  ///< It is unset while the attempt runs.
};

struct StoredLogs {
  std::vector<StoredLog> logs;
  std::optional<AttemptKey> next;  ///< Where the list goes on, unless it has ended.
};

/// The queries of reports and of searches in logs. They read long stretches of history in short statements, and let go
/// of the connection after each. It is safe to call from any thread. Calls block, and throw `Error`.
class HistoryQueries {
 public:
  explicit HistoryQueries(SharedConnection& connection) : connection_(connection) {}

  /// Returns the time of the newest run or missed slot that retention has removed, if it has removed any.
  std::optional<Time> removed_until();

  /// Reads the runs of the period by their DAG. Those that have ended since `lead_in` only add to `comparable`.
  std::map<std::string, DagRuns> runs(Time lead_in, Interval period);
  /// For each of these runs, returns up to `each` comparable successes of its DAG that came before it.
  std::vector<std::vector<RunId>> successes_before(std::span<const RunId> runs, std::int64_t each);
  /// Returns how many tasks and instances each of these runs has.
  std::vector<std::size_t> sizes_of(std::span<const RunId> runs);
  /// Visits the results in the order of `runs`, which it reads in one statement.
  void each_result(std::span<const RunId> runs, const std::function<void(const TaskResult&)>& visit);

  /// Visits the attempts that have failed in the period, and have ended their task or were followed by a retry that
  /// passed. A poll is neither.
  void each_failed_attempt(Interval period, const std::function<void(StoredFailure)>& visit);
  /// Visits the failure that has ended each of these runs. It may have had no attempt, as with a rejected approval.
  void each_failure_of(std::span<const RunId> runs, const std::function<void(StoredFailure)>& visit);

  std::vector<OverdueDag> overdue_dags(Interval period);
  /// Sums up the stretches of missed slots that reach into the period, for each DAG and reason.
  std::vector<MissedSlots> missed_slots(Time since);

  /// Lists the next of the chosen logs, from `from` on. The newest run is first, and a run's logs are in key order.
  StoredLogs logs(const LogChoice& choice, const ChosenDags& dags, AttemptKey from);

 private:
  SharedConnection& connection_;
};

}  // namespace dagward::store
