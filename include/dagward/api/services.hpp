#pragma once

// What the API asks of the daemon, by subject. Calls come from many threads. They block, except for `wait_for_end`,
// and a command returns once it is committed. An `actor` names who asks, and is recorded with the command.

#include <optional>
#include <string>
#include <vector>

#include "dagward/api/event_feed.hpp"
#include "dagward/api/keyring.hpp"
#include "dagward/model/answers/brief_run.hpp"
#include "dagward/model/answers/measures.hpp"
#include "dagward/model/answers/plots.hpp"
#include "dagward/model/answers/summaries.hpp"
#include "dagward/os/socket.hpp"

namespace dagward::api {

/// The daemon itself: how it is, and reloading and stopping it.
class DaemonService {
 public:
  virtual ~DaemonService() = default;

  // These wait only for the daemon's loop, and never for the database.
  virtual Answer<DaemonStatus> status() = 0;
  /// Anybody may ask this, so however often they do, it costs the daemon next to nothing.
  virtual bool is_healthy() = 0;
  virtual Answer<Measures> measures() = 0;
  /// The base of links to the web page. It is empty if no page is served.
  virtual Answer<std::string> page_url() = 0;
  virtual Answer<std::string> database_url() = 0;
  /// Starts the stop, and gives the mode that holds. Without a `mode`, `on_sigterm` applies.
  virtual Answer<StopMode> stop(std::optional<StopMode> mode, const std::string& actor) = 0;

  /// Names the task that a client of the control socket is part of, or gives nothing if the client is a person's.
  virtual Answer<std::optional<std::string>> calling_task(os::Peer peer) = 0;

  /// Runs the checks of `dagward doctor`.
  virtual Answer<std::vector<Finding>> findings() = 0;
  /// Returns once the configuration and the DAG folder have been read. An invalid configuration is a refusal.
  virtual Answer<> reload(const std::string& actor) = 0;
};

/// The DAGs, what has happened to each, and pausing them.
class DagService {
 public:
  virtual ~DagService() = default;

  virtual Answer<std::vector<ListedDag>> dags(const DagFilter& filter) = 0;
  virtual Answer<DagDetail> dag(const std::string& id) = 0;
  virtual Answer<std::vector<RunSummary>> history(const std::string& dag, Paging paging) = 0;
  virtual Answer<DagPlots> plots(const PlotFilter& filter) = 0;
  virtual Answer<std::vector<ListedMissedSlots>> missed_slots(const std::string& dag, std::int64_t limit) = 0;
  virtual Answer<std::vector<Action>> actions(const std::optional<std::string>& dag, Paging paging) = 0;
  /// Without a `dag`, it applies to every DAG that the selectors choose. It gives the ids of the DAGs that it applied
  /// to.
  virtual Answer<std::vector<std::string>> set_paused(const std::optional<std::string>& dag, const Selectors& selectors,
                                                      bool paused, const std::string& actor) = 0;
};

/// What the caller has seen of a run. A command is refused if any of it no longer holds.
struct SeenRun {
  std::optional<std::string> ended_at;  ///< In the form that the API gives.
  std::optional<std::string> question;  ///< That of the task which the command names.
  std::optional<TaskState> state;       ///< Likewise.
  /// The id of the run's latest action, or 0. It holds until the run is retried, marked or cancelled.
  std::optional<std::int64_t> last_action;
};

/// The commands that start or change runs.
class RunCommands {
 public:
  virtual ~RunCommands() = default;

  virtual Answer<Triggered> trigger(TriggerRequest request, const std::string& actor) = 0;
  /// Approves or rejects a task that waits for approval.
  virtual Answer<> answer(RunId id, const std::string& task, bool approves, const SeenRun& seen,
                          const std::string& actor) = 0;
  virtual Answer<> cancel(RunId id, bool force, const SeenRun& seen, const std::string& actor) = 0;
  virtual Answer<> retry(RunId id, const std::optional<std::string>& from, bool without_files, const SeenRun& seen,
                         const std::string& actor) = 0;
  virtual Answer<> mark_success(RunId id, const std::string& task, const SeenRun& seen, const std::string& actor) = 0;
  /// Takes the DAGs whose runs are ahead of the clock back to the present, and gives their ids.
  virtual Answer<std::vector<std::string>> rewind(const std::string& actor) = 0;
};

/// Runs, their tasks and their logs, to be read.
class RunQueries {
 public:
  /// It is empty once the run has ended, or if there is no such run.
  using Progress = Answer<std::optional<RunProgress>>;

  virtual ~RunQueries() = default;

  virtual Answer<std::vector<RunRecord>> runs(const RunFilter& filter) = 0;
  virtual Answer<RunDetail> run(RunId id) = 0;
  /// Gives nothing where the brief form would not be much shorter than the whole run.
  virtual Answer<std::optional<AbridgedRun>> brief_run(RunId id) = 0;
  virtual Progress progress(RunId id) = 0;
  /// Returns at once. `done` is called on another thread, which it must not block, when the run has ended or `patience`
  /// has run out.
  virtual CancelWait wait_for_end(RunId id, Duration patience, std::function<void(const Progress&)> done) = 0;
  virtual Answer<RunGraph> graph(RunId id) = 0;
  virtual Answer<TaskPage> tasks(const TaskFilter& filter) = 0;
  virtual Answer<TaskView> task(RunId id, const std::string& name) = 0;
  /// With a `tail`, it starts that far before the log's present end.
  virtual Answer<LogStretch> log(const LogQuery& query, std::optional<Bytes> tail) = 0;
};

struct BackfillAnswer {
  BackfillPlans plans;
  /// Only a dry run has one. It changes with the plans' slots, and whenever the DAG gets another backfill.
  std::optional<std::string> fingerprint;
};

/// Gaps, and starting, watching and cancelling the backfills that fill them.
class BackfillService {
 public:
  virtual ~BackfillService() = default;

  /// Without a `dag`, it gives the gaps of every DAG.
  virtual Answer<std::vector<Gap>> gaps(const std::optional<std::string>& dag, const SlotRange& range) = 0;
  /// Gives the gaps that it has given up.
  virtual Answer<std::vector<Gap>> accept_gaps(const std::string& dag, const SlotRange& range,
                                               const std::string& actor) = 0;
  /// It is refused unless a dry run would still give the fingerprint that was `seen`.
  virtual Answer<BackfillAnswer> start_backfill(BackfillRequest request, const std::optional<std::string>& seen,
                                                const std::string& actor) = 0;
  virtual Answer<BackfillView> backfill(BackfillId id) = 0;
  /// Returns at once, and calls `done` as `RunQueries::wait_for_end` does.
  virtual CancelWait wait_for_end(BackfillId id, Duration patience, std::function<void(const Answer<>&)> done) = 0;
  virtual Answer<std::vector<BackfillView>> backfills(const std::string& dag, std::int64_t limit) = 0;
  virtual Answer<> cancel_backfill(BackfillId id, const std::string& actor) = 0;
};

/// What is wrong, why, and who is told.
class IncidentService {
 public:
  virtual ~IncidentService() = default;

  /// `subject` is a DAG's id, or else a run's.
  virtual Answer<std::vector<Explanation>> why(const std::string& subject) = 0;
  /// The open incidents come before the resolved ones, and each group has its newest first.
  virtual Answer<std::vector<ListedIncident>> incidents(std::int64_t most_resolved, const Selectors& selectors) = 0;
  /// It is refused unless the incident still has the cause that was `seen`. With that, a second ack changes nothing.
  virtual Answer<Incident> acknowledge(IncidentId id, const std::optional<std::string>& seen,
                                       const std::string& actor) = 0;
  /// Holds back the DAG's alerts, and gives the time at which that silence ends. It is refused unless the present
  /// silence ends at the time that was `seen`, which is empty for none.
  virtual Answer<Time> silence(const std::string& dag, Duration span, const std::optional<std::string>& seen,
                               const std::string& actor) = 0;
  /// Sends a test alert to the channel, or without a `name` to every channel.
  virtual Answer<std::vector<ChannelTest>> test_channels(const std::optional<std::string>& name,
                                                         const std::string& actor) = 0;
};

/// Reading and moving cursors.
class CursorService {
 public:
  virtual ~CursorService() = default;

  virtual Answer<std::vector<CursorView>> cursors(const std::string& dag) = 0;
  /// It is refused unless each cursor in `seen` still has that value.
  virtual Answer<CursorView> move_cursor(const std::string& dag, const std::string& name,
                                         const std::optional<std::string>& value, CursorSource source,
                                         const Variables& seen, const std::string& actor) = 0;
  /// An empty `name` stands for all of the DAG's cursors.
  virtual Answer<std::vector<CursorChange>> cursor_history(const std::string& dag, const std::string& name,
                                                           std::int64_t limit) = 0;
};

// These are in the headers of their names, which only their own routes need.
class ForecastService;
class ReportService;
class LogSearchService;
class FleetService;
class BulkRetryService;

/// All that a route's handler can use. The daemon owns each part.
struct Services {
  DaemonService& daemon;
  DagService& dags;
  RunCommands& run_commands;
  RunQueries& runs;
  BackfillService& backfills;
  IncidentService& incidents;
  CursorService& cursors;
  ForecastService& forecasts;
  ReportService& reports;
  LogSearchService& log_search;
  FleetService& fleet;
  BulkRetryService& bulk_retries;
  Keyring& keyring;
  EventFeed& feed;
};

}  // namespace dagward::api
