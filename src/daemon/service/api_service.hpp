#pragma once

#include <fmt/core.h>

#include <condition_variable>
#include <mutex>
#include <set>

#include "daemon/wiring/daemon.hpp"
#include "dagward/api/service.hpp"
#include "dagward/store/reader.hpp"

namespace dagward::daemon {

/// Answers the API's threads: the present from the daemon, by way of its loop, and the past from the store.
class ApiService : public api::Service {
 public:
  ApiService(os::Loop& loop, Daemon& daemon, PageBackend& web, Home home, store::Reader& reader,
             std::string database_url);

  /// Wakes those who wait for a run.
  void note_run_ended();
  /// Once the loop has stopped: refuses all who wait for it.
  void close();
  /// Why the database takes no writes; empty while it does.
  std::string outage();

  api::Keyring& keyring() override { return web_.keyring(); }
  api::EventFeed& feed() override { return web_.feed(); }
  Answer<std::string> page_url() override;

  Answer<DaemonStatus> status() override;
  bool is_healthy() override;
  Answer<Measures> measures() override;
  Answer<std::vector<Finding>> findings() override;
  Answer<std::string> database_url() override { return url_; }
  Answer<> reload() override;
  Answer<StopMode> stop(std::optional<StopMode> mode, const std::string& actor) override;

  Answer<std::vector<ListedDag>> dags(const DagFilter& filter) override;
  Answer<DagDetail> dag(const std::string& id) override;
  Answer<std::vector<RunSummary>> history(const std::string& dag, Paging paging) override;
  Answer<std::vector<MissedSlots>> missed_slots(const std::string& dag, std::int64_t limit) override;
  Answer<std::vector<Action>> actions(const std::optional<std::string>& dag, Paging paging) override;
  Answer<std::vector<std::string>> set_paused(const std::optional<std::string>& dag, bool paused,
                                              const std::string& actor) override;
  Answer<std::vector<std::string>> rewind(const std::string& actor) override;

  Answer<Triggered> trigger(TriggerRequest request, const std::string& actor) override;
  Answer<> answer(RunId id, const std::string& task, bool approves, const std::string& actor) override;
  Answer<> cancel(RunId id, bool force, const std::string& actor) override;
  Answer<> retry(RunId id, const std::optional<std::string>& from, const std::string& actor) override;
  Answer<> mark_success(RunId id, const std::string& task, const std::string& actor) override;
  Answer<std::vector<RunRecord>> runs(const RunFilter& filter) override;
  Answer<RunDetail> run(RunId id) override;
  Answer<std::optional<BriefRun>> brief_run(RunId id) override;
  Answer<std::optional<RunProgress>> progress(RunId id, Duration patience) override;
  Answer<RunGraph> graph(RunId id) override;
  Answer<TaskPage> tasks(const TaskFilter& filter) override;
  Answer<TaskView> task(RunId id, const std::string& name) override;
  Answer<LogStretch> log(const LogQuery& query, std::optional<Bytes> tail) override;

  Answer<PlannedBackfill> start_backfill(BackfillRequest request, const std::string& actor) override;
  Answer<BackfillView> backfill(BackfillId id, Duration patience) override;
  Answer<std::vector<BackfillView>> backfills(const std::string& dag) override;
  Answer<> cancel_backfill(BackfillId id, const std::string& actor) override;

  Answer<std::vector<Explanation>> why(const std::string& subject) override;
  Answer<std::vector<Incident>> incidents(bool with_resolved) override;
  Answer<Incident> acknowledge(IncidentId id, const std::string& actor) override;
  Answer<Time> silence(const std::string& dag, Duration span, const std::string& actor) override;
  Answer<std::vector<ChannelTest>> test_channels(const std::optional<std::string>& name,
                                                 const std::string& actor) override;

  Answer<std::vector<CursorView>> cursors(const std::string& dag) override;
  Answer<CursorView> move_cursor(const std::string& dag, const std::string& name,
                                 const std::optional<std::string>& value, CursorSource source,
                                 const std::string& actor) override;
  Answer<std::vector<CursorChange>> cursor_history(const std::string& dag, const std::string& name,
                                                   std::int64_t limit) override;

 private:
  /// Runs `start` on the loop, and waits until it, or something later, calls the `Done` that it is given.
  Answer<> await(const std::function<void(Driver::Done)>& start);
  template <class Work>
  auto on_loop(Work work) -> Answer<decltype(work())>;
  template <class Command>
  auto ask(Command command) -> std::invoke_result_t<Command, engine::Engine&, Instant>;
  template <class Query>
  auto read(Query query) -> Answer<decltype(query())>;

  /// Returns once all that was asked before is committed, even if its caller has given up on an answer.
  Answer<> catch_up();
  /// Whoever saves a file and then gives a command about its DAG means that file, and not the one before.
  Answer<> see_saved_files();
  /// Asks at the start, after each run's end, and once `patience` has run out.
  Answer<> wait_for_an_end(Duration patience, const std::function<bool(engine::Engine&)>& has_ended);
  /// The engine cannot tell a run that has ended from one that never was.
  Answer<> or_no_such_run(Answer<> answer, RunId id);
  /// Gives the engine the run as it is stored, with all that was decided about it committed.
  Answer<> reopen(RunId id, const std::function<Answer<>(engine::Engine&, StoredRun, Instant)>& command);
  Answer<std::vector<Explanation>> why_run(RunId id);
  Answer<DagView> dag_view(const std::string& id);
  /// The run with only that plain task or instance, and its attempts.
  Answer<StoredRun> run_with_one_task(RunId id, const std::string& name);

  os::Loop& loop_;
  Daemon& daemon_;
  PageBackend& web_;
  Home home_;
  std::string url_;
  store::Reader& reader_;

  std::mutex mutex_;
  std::condition_variable run_ended_;
  std::uint64_t endings_ = 0;
  std::set<std::condition_variable*> awaiting_;
  bool closed_ = false;

  /// One retry must not read a run while another is between its read and its commit.
  std::mutex retry_mutex_;
  /// Nor must a key be looked up while another trigger is between those.
  std::mutex key_mutex_;

  std::mutex health_mutex_;  ///< Guards the next two.
  SteadyTime health_checked_at_;
  bool is_healthy_ = false;
};

template <class T>
Answer<T> found_run(Answer<std::optional<T>> answer, RunId id) {
  if (!answer) return std::unexpected(answer.error());
  if (std::optional<T>& run = *answer) return std::move(*run);
  return refuse(Refusal::Kind::NotFound, fmt::format("there is no run {}; 'dagward runs' lists them", id));
}

template <class Work>
auto ApiService::on_loop(Work work) -> Answer<decltype(work())> {
  Answer<decltype(work())> result;
  const Answer<> done = await([&](Driver::Done finish) {
    result = work();
    finish({});
  });
  return done ? std::move(result) : std::unexpected(done.error());
}

template <class Command>
auto ApiService::ask(Command command) -> std::invoke_result_t<Command, engine::Engine&, Instant> {
  std::invoke_result_t<Command, engine::Engine&, Instant> result;
  const Answer<> done = await([&](Driver::Done finish) {
    daemon_.driver().submit([&](engine::Engine& engine, Instant now) { result = command(engine, now); },
                            std::move(finish));
  });
  if (!done) return std::unexpected(done.error());
  return result;
}

template <class Query>
auto ApiService::read(Query query) -> Answer<decltype(query())> {
  try {
    return query();
  } catch (const store::Rejected& error) {
    return refuse(Refusal::Kind::Invalid,
                  fmt::format("the database refuses a value in this request: {}", error.what()));
  } catch (const store::Error& error) {
    daemon_.check_database();
    return refuse(Refusal::Kind::Unavailable, fmt::format("the database is unavailable ({})", error.what()));
  }
}

}  // namespace dagward::daemon
