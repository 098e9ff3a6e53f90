#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dagward/api/event_feed.hpp"
#include "dagward/api/keyring.hpp"
#include "dagward/model/brief_run.hpp"
#include "dagward/model/measures.hpp"
#include "dagward/model/summaries.hpp"

namespace dagward::api {

/// What the API asks of the daemon. Calls come from many threads, and block. A command returns once it is committed.
/// `actor` is who asks, in words.
class Service {
 public:
  virtual ~Service() = default;

  virtual Keyring& keyring() = 0;
  virtual EventFeed& feed() = 0;
  /// The base of links to the web page; empty if none is served.
  virtual Answer<std::string> page_url() = 0;

  virtual Answer<DaemonStatus> status() = 0;
  /// Anybody may ask this, so however often they do, it costs the daemon next to nothing.
  virtual bool is_healthy() = 0;
  /// Needs no database.
  virtual Answer<Measures> measures() = 0;
  virtual Answer<std::vector<Finding>> findings() = 0;
  virtual Answer<std::string> database_url() = 0;
  /// Returns once the configuration and the DAG folder have been read. An invalid configuration is a refusal.
  virtual Answer<> reload() = 0;
  /// Returns at once, with the mode that holds. Without one, `on_sigterm` applies.
  virtual Answer<StopMode> stop(std::optional<StopMode> mode, const std::string& actor) = 0;

  virtual Answer<std::vector<ListedDag>> dags(const DagFilter& filter) = 0;
  virtual Answer<DagDetail> dag(const std::string& id) = 0;
  virtual Answer<std::vector<RunSummary>> history(const std::string& dag, Paging paging) = 0;
  virtual Answer<std::vector<MissedSlots>> missed_slots(const std::string& dag, std::int64_t limit) = 0;
  virtual Answer<std::vector<Action>> actions(const std::optional<std::string>& dag, Paging paging) = 0;
  virtual Answer<std::vector<std::string>> set_paused(const std::optional<std::string>& dag, bool paused,
                                                      const std::string& actor) = 0;
  /// Takes the DAGs that are ahead of the clock back to the present, and gives their ids.
  virtual Answer<std::vector<std::string>> rewind(const std::string& actor) = 0;

  virtual Answer<Triggered> trigger(TriggerRequest request, const std::string& actor) = 0;
  virtual Answer<> answer(RunId run, const std::string& task, bool approves, const std::string& actor) = 0;
  virtual Answer<> cancel(RunId run, bool force, const std::string& actor) = 0;
  virtual Answer<> retry(RunId run, const std::optional<std::string>& from, const std::string& actor) = 0;
  virtual Answer<> mark_success(RunId run, const std::string& task, const std::string& actor) = 0;
  virtual Answer<std::vector<RunRecord>> runs(const RunFilter& filter) = 0;
  virtual Answer<RunDetail> run(RunId run) = 0;
  /// None where it would not be much shorter than the whole run.
  virtual Answer<std::optional<BriefRun>> brief_run(RunId run) = 0;
  /// Waits up to `patience` for the run's end. Nothing once it has ended, or if there is no such run.
  virtual Answer<std::optional<RunProgress>> progress(RunId run, Duration patience) = 0;
  virtual Answer<RunGraph> graph(RunId run) = 0;
  virtual Answer<TaskPage> tasks(const TaskFilter& filter) = 0;
  virtual Answer<TaskView> task(RunId run, const std::string& name) = 0;
  /// With a `tail`, it starts that far before the log's present end.
  virtual Answer<LogStretch> log(const LogQuery& query, std::optional<Bytes> tail) = 0;

  virtual Answer<PlannedBackfill> start_backfill(BackfillRequest request, const std::string& actor) = 0;
  /// Waits up to `patience` for its end.
  virtual Answer<BackfillView> backfill(BackfillId id, Duration patience) = 0;
  virtual Answer<std::vector<BackfillView>> backfills(const std::string& dag) = 0;
  virtual Answer<> cancel_backfill(BackfillId id, const std::string& actor) = 0;

  /// `subject` is a DAG's id, or else a run's.
  virtual Answer<std::vector<Explanation>> why(const std::string& subject) = 0;
  /// The open ones first, each newest first.
  virtual Answer<std::vector<Incident>> incidents(bool with_resolved) = 0;
  virtual Answer<Incident> acknowledge(IncidentId id, const std::string& actor) = 0;
  virtual Answer<Time> silence(const std::string& dag, Duration span, const std::string& actor) = 0;
  virtual Answer<std::vector<ChannelTest>> test_channels(const std::optional<std::string>& name,
                                                         const std::string& actor) = 0;

  virtual Answer<std::vector<CursorView>> cursors(const std::string& dag) = 0;
  virtual Answer<CursorView> move_cursor(const std::string& dag, const std::string& name,
                                         const std::optional<std::string>& value, CursorSource source,
                                         const std::string& actor) = 0;
  /// An empty `name` stands for all of the DAG's cursors.
  virtual Answer<std::vector<CursorChange>> cursor_history(const std::string& dag, const std::string& name,
                                                           std::int64_t limit) = 0;
};

}  // namespace dagward::api
