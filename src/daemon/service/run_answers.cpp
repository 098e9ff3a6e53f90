// The API service's answers about runs and backfills.

#include <fmt/format.h>

#include "daemon/service/api_service.hpp"
#include "dagward/logscan/log_file.hpp"
#include "dagward/model/params.hpp"
#include "dagward/model/text.hpp"

namespace dagward::daemon {
namespace {

using enum Refusal::Kind;
using engine::Engine;

constexpr Bytes kLogPiece = 4 * kMiB;
constexpr std::size_t kLongestKey = 512;

/// Checks `params` and fills in their defaults. It gives the definition that they were checked against.
Answer<DagPtr> prepare_run(const Engine& engine, const std::string& dag, Variables& params) {
  auto definition = engine.runnable(dag);
  if (!definition) return definition;
  auto settled = settle_params(**definition, params);
  if (!settled) return refuse(Invalid, settled.error());
  params = std::move(*settled);
  return definition;
}

engine::RunFolder look_at_folder(const os::Path& folder) {
  std::error_code error;
  const bool is_empty = std::filesystem::is_empty(folder, error);
  if (error == std::errc::no_such_file_or_directory) return engine::RunFolder::Gone;
  return is_empty ? engine::RunFolder::Empty : engine::RunFolder::HasFiles;
}

}  // namespace

Answer<Triggered> ApiService::trigger(TriggerRequest request, const std::string& actor) {
  if (const auto seen = see_saved_files(); !seen) return std::unexpected(seen.error());
  std::unique_lock one_at_a_time(key_mutex_, std::defer_lock);
  if (const auto& key = request.key) {
    if (key->empty() || key->size() > kLongestKey) return refuse(Invalid, "a key must have from 1 to 512 bytes");
    one_at_a_time.lock();
    if (const auto settled = catch_up(); !settled) return std::unexpected(settled.error());
    const auto earlier = read([&] { return reader_.run_with_key(request.dag, *key); });
    if (!earlier) return std::unexpected(earlier.error());
    if (*earlier) return Triggered{**earlier, false};
  }
  return ask([&](Engine& engine, Instant now) -> Answer<Triggered> {
    const auto definition = prepare_run(engine, request.dag, request.params);
    const auto id = definition ? engine.trigger(request, actor, now) : std::unexpected(definition.error());
    if (!id) return std::unexpected(id.error());
    return Triggered{*id};
  });
}

Answer<> ApiService::or_no_such_run(Answer<> answer, RunId id) {
  if (answer || answer.error().kind != Conflict) return answer;
  const auto stored = found_run(read([&] { return reader_.task_of_run(id, ""); }), id);
  return stored ? answer : std::unexpected(stored.error());
}

Answer<> ApiService::answer(RunId id, const std::string& task, bool approves, const std::string& actor) {
  return or_no_such_run(ask([&](Engine& engine, Instant now) { return engine.answer(id, task, approves, actor, now); }),
                        id);
}

Answer<> ApiService::cancel(RunId id, bool force, const std::string& actor) {
  return or_no_such_run(ask([&](Engine& engine, Instant now) { return engine.cancel(id, force, actor, now); }), id);
}

Answer<> ApiService::reopen(RunId id, const std::function<Answer<>(Engine&, StoredRun, Instant)>& command) {
  if (const auto seen = see_saved_files(); !seen) return std::unexpected(seen.error());
  const std::scoped_lock one_at_a_time(retry_mutex_);
  if (auto settled = catch_up(); !settled) return settled;
  auto stored = found_run(read([&] { return reader_.run_to_retry(id); }), id);
  if (!stored) return std::unexpected(stored.error());
  return ask([&](Engine& engine, Instant now) { return command(engine, std::move(*stored), now); });
}

Answer<> ApiService::retry(RunId id, const std::optional<std::string>& from, const std::string& actor) {
  const auto stored = found_run(read([&] { return reader_.task_of_run(id, ""); }), id);
  if (!stored) return std::unexpected(stored.error());
  const engine::RetryRequest request{from, look_at_folder(home_.runs() / stored->record.folder)};
  return reopen(id, [&](Engine& engine, StoredRun run, Instant now) {
    return engine.retry(std::move(run), request, actor, now);
  });
}

Answer<std::vector<std::string>> ApiService::rewind(const std::string& actor) {
  const std::scoped_lock one_at_a_time(retry_mutex_);
  if (const auto settled = catch_up(); !settled) return std::unexpected(settled.error());
  const auto future = read([&] { return reader_.future_runs(os::now().wall); });
  if (!future) return std::unexpected(future.error());
  return ask([&](Engine& engine, Instant now) { return engine.rewind(*future, actor, now); });
}

Answer<> ApiService::mark_success(RunId id, const std::string& task, const std::string& actor) {
  return reopen(id, [&](Engine& engine, StoredRun run, Instant now) {
    return engine.mark_success(std::move(run), task, actor, now);
  });
}

Answer<std::vector<RunRecord>> ApiService::runs(const RunFilter& filter) {
  if (const auto known = filter.backfill ? backfill(*filter.backfill, 0s) : BackfillView(); !known)
    return std::unexpected(known.error());
  if (const auto known = filter.dag ? dag_view(*filter.dag) : DagView(); !known) return std::unexpected(known.error());
  return read([&] { return reader_.runs(filter); });
}

Answer<RunDetail> ApiService::run(RunId id) {
  return found_run(read([&] { return reader_.run(id); }), id);
}

Answer<std::optional<BriefRun>> ApiService::brief_run(RunId id) {
  return read([&] { return reader_.brief_run(id); });
}

Answer<std::optional<RunProgress>> ApiService::progress(RunId id, Duration patience) {
  const auto waited = wait_for_an_end(patience, [&](Engine& engine) { return !engine.is_active(id); });
  if (!waited) return std::unexpected(waited.error());
  return ask([&](Engine& engine, Instant) { return Answer<std::optional<RunProgress>>(engine.progress(id)); });
}

Answer<StoredRun> ApiService::run_with_one_task(RunId id, const std::string& name) {
  auto stored = found_run(read([&] { return reader_.task_of_run(id, name); }), id);
  if (!stored || (!stored->tasks.empty() && stored->tasks.front().instances == 0)) return stored;
  const auto whole = run(id);
  const auto task = whole ? find_task(whole->run, name) : std::unexpected(whole.error());
  return task ? refuse_whole_task(whole->run, *task) : std::unexpected(task.error());
}

Answer<TaskView> ApiService::task(RunId id, const std::string& name) {
  auto stored = run_with_one_task(id, name);
  if (!stored) return std::unexpected(stored.error());
  return TaskView{std::move(stored->tasks.front()), std::move(stored->attempts)};
}

Answer<LogStretch> ApiService::log(const LogQuery& query, std::optional<Bytes> tail) {
  const auto stored = run_with_one_task(query.run, query.task);
  if (!stored) return std::unexpected(stored.error());
  const TaskRecord& task = stored->tasks.front();
  LogAnswer answer{
      .attempt = query.attempt.value_or(task.attempts), .attempts = task.attempts, .task_state = task.state};
  if (answer.attempt == 0) return LogStretch{answer};
  const auto attempt = std::ranges::find(stored->attempts, answer.attempt, &AttemptRecord::number);
  if (attempt == stored->attempts.end()) {
    return refuse(NotFound, fmt::format("{} has had {} in run {}", in_quotes(task.id),
                                        count_of(task.attempts, "attempt"), query.run));
  }
  const os::Path path = home_.log(stored->record.folder, attempt->key(), task.id);
  const Bytes offset = tail ? std::max<Bytes>(logscan::log_end(path) - *tail, 0) : query.offset;
  answer.piece =
      logscan::read_log(path, offset, kLogPiece, attempt->ended_at ? std::optional(attempt->log_size) : std::nullopt);
  return LogStretch{std::move(answer), offset};
}

Answer<PlannedBackfill> ApiService::start_backfill(BackfillRequest request, const std::string& actor) {
  if (const auto seen = see_saved_files(); !seen) return std::unexpected(seen.error());
  const auto definition =
      ask([&](Engine& engine, Instant) { return prepare_run(engine, request.dag, request.params); });
  if (!definition) return std::unexpected(definition.error());
  auto plan = engine::plan_backfill(**definition, request, os::now().wall);
  if (!plan) return plan;
  BackfillRecord& record = plan->backfill.record;
  if (request.missing) {
    const auto done = read([&] { return reader_.succeeded_slots(request.dag, record.first, record.last); });
    if (!done) return std::unexpected(done.error());
    plan->left_out = std::ssize(plan->slots);
    std::erase_if(plan->slots, [&](const Interval& slot) { return done->contains(slot.end); });
    plan->left_out -= std::ssize(plan->slots);
  }
  record.total = std::ssize(plan->slots);
  if (plan->slots.empty()) return plan;
  record.first = plan->slots.front().end;
  record.last = plan->slots.back().end;
  if (request.dry_run) return plan;
  const auto id = ask([&](Engine& engine, Instant now) { return engine.backfill(request, plan->slots, actor, now); });
  if (!id) return std::unexpected(id.error());
  record.id = *id;
  // A refusal now would have the caller start a second one.
  plan->backfill = backfill(*id, 0s).value_or(plan->backfill);
  return plan;
}

Answer<BackfillView> ApiService::backfill(BackfillId id, Duration patience) {
  const auto waited = wait_for_an_end(patience, [&](Engine& engine) { return !engine.is_backfilling(id); });
  const auto stored = waited ? read([&] { return reader_.backfill(id); }) : std::unexpected(waited.error());
  if (!stored) return std::unexpected(stored.error());
  if (*stored) return **stored;
  return refuse(NotFound, fmt::format("there is no backfill {}; 'dagward why DAG' lists those that are under way", id));
}

Answer<std::vector<BackfillView>> ApiService::backfills(const std::string& dag) {
  if (const auto known = dag_view(dag); !known) return std::unexpected(known.error());
  return read([&] { return reader_.backfills(dag); });
}

Answer<> ApiService::cancel_backfill(BackfillId id, const std::string& actor) {
  auto answer = ask([&](Engine& engine, Instant now) { return engine.cancel_backfill(id, actor, now); });
  if (answer || answer.error().kind != Conflict) return answer;
  const auto stored = backfill(id, 0s);
  return stored ? answer : std::unexpected(stored.error());
}

}  // namespace dagward::daemon
