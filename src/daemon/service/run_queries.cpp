// The API's answers about runs, their tasks and their logs.

#include <fmt/format.h>

#include "daemon/service/service_parts.hpp"
#include "dagward/engine/task_rules.hpp"
#include "dagward/logscan/log_file.hpp"
#include "dagward/model/text.hpp"
#include "dagward/store/run_page_queries.hpp"

namespace dagward::daemon {
namespace {

constexpr Bytes kLogPiece = 4 * kMiB;

class RunQueriesImpl : public api::RunQueries {
 public:
  RunQueriesImpl(const ServiceParts& parts, api::BackfillService& backfills)
      : access_(parts.access),
        reader_(parts.reader),
        page_queries_(parts.page_queries),
        run_page_queries_(parts.web_connection),
        end_waiters_(parts.end_waiters),
        home_(parts.home),
        backfills_(backfills) {}

  Answer<std::vector<RunRecord>> runs(const RunFilter& filter) override {
    if (const auto known = filter.backfill ? backfills_.backfill(*filter.backfill) : BackfillView(); !known)
      return std::unexpected(known.error());
    if (const auto known = filter.dag ? access_.dag_view(*filter.dag) : DagView(); !known)
      return std::unexpected(known.error());
    const auto dags = access_.chosen_dags(filter.selectors);
    if (!dags) return std::unexpected(dags.error());
    return access_.read([&] { return reader_.runs(filter, *dags); });
  }

  Answer<RunDetail> run(RunId id) override {
    return found_run(access_.read([&] { return reader_.run(id); }), id);
  }

  Answer<std::optional<AbridgedRun>> brief_run(RunId id) override {
    return access_.read([&] { return reader_.brief_run(id); });
  }

  Progress progress(RunId id) override {
    return access_.ask([&](engine::Engine& engine, Instant) { return Progress(engine.progress(id)); });
  }

  api::CancelWait wait_for_end(RunId id, Duration patience, std::function<void(const Progress&)> done) override {
    return end_waiters_.add({WaitingClients::Kind::Run, id}, patience, std::move(done));
  }

  Answer<RunGraph> graph(RunId id) override {
    auto graph = found_run(access_.read([&] { return page_queries_.graph(id); }), id);
    if (!graph) return graph;
    auto details = found_run(access_.read([&] { return run_page_queries_.details(graph->summary.record); }), id);
    if (!details) return std::unexpected(details.error());
    graph->details = std::move(*details);
    return graph;
  }

  Answer<TaskPage> tasks(const TaskFilter& filter) override {
    return found_run(access_.read([&] { return page_queries_.tasks(filter); }), filter.run);
  }

  Answer<TaskView> task(RunId id, const std::string& name) override {
    auto stored = run_with_one_task(id, name);
    if (!stored) return std::unexpected(stored.error());
    const RunRecord& run = stored->record;
    TaskView view{std::move(stored->tasks.front()), std::move(stored->attempts)};
    const auto around = found_run(access_.read([&] { return run_page_queries_.surroundings(run, view.record); }), id);
    if (!around) return std::unexpected(around.error());
    const engine::TaskInRun subject{run, *around->definition, view.record, [&](TaskIndex need) {
                                      const auto found =
                                          std::ranges::find(around->unmet_needs, need, &TaskRecord::spec);
                                      return found == around->unmet_needs.end() ? nullptr : &*found;
                                    }};
    view.can_mark = !engine::why_unmarkable(subject);
    view.can_run_again = has_ended(run.state) && engine::blocker_of(subject) == nullptr;
    return view;
  }

  Answer<LogStretch> log(const LogQuery& query, std::optional<Bytes> tail) override {
    const auto stored = run_with_one_task(query.run, query.task);
    if (!stored) return std::unexpected(stored.error());
    const TaskRecord& task = stored->tasks.front();
    LogAnswer answer{
        .attempt = query.attempt.value_or(task.attempts), .attempts = task.attempts, .task_state = task.state};
    if (answer.attempt == 0) return LogStretch{answer};
    const auto attempt = std::ranges::find(stored->attempts, answer.attempt, &AttemptRecord::number);
    if (attempt == stored->attempts.end()) {
      return refuse(Refusal::Kind::NotFound, fmt::format("{} has had {} in run {}", in_quotes(task.id),
                                                         count_of(task.attempts, "attempt"), query.run));
    }
    const os::Path path = home_.log_of(stored->record.folder, *attempt, task.id);
    const Bytes offset = tail ? std::max<Bytes>(logscan::log_end(path) - *tail, 0) : query.offset;
    answer.piece =
        logscan::read_log(path, offset, kLogPiece, attempt->ended_at ? std::optional(attempt->log_size) : std::nullopt);
    return LogStretch{std::move(answer), offset,
                      tail ? std::optional(logscan::kept_before(path, offset)) : std::nullopt};
  }

 private:
  /// Gives the run with only that plain task or instance, and its attempts.
  Answer<StoredRun> run_with_one_task(RunId id, const std::string& name) {
    auto stored = found_run(access_.read([&] { return reader_.task_of_run(id, name); }), id);
    if (!stored || (!stored->tasks.empty() && stored->tasks.front().instances == 0)) return stored;
    const auto whole = run(id);
    const auto task = whole ? find_task(whole->run, name) : std::unexpected(whole.error());
    return task ? refuse_whole_task(whole->run, *task) : std::unexpected(task.error());
  }

  DaemonProxy& access_;
  store::Reader& reader_;
  store::WebPageQueries& page_queries_;
  store::RunPageQueries run_page_queries_;
  WaitingClients& end_waiters_;
  Home home_;
  api::BackfillService& backfills_;
};

}  // namespace

std::unique_ptr<api::RunQueries> make_run_queries(const ServiceParts& parts, api::BackfillService& backfills) {
  return std::make_unique<RunQueriesImpl>(parts, backfills);
}

}  // namespace dagward::daemon
