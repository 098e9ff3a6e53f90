#include "desk.hpp"

#include <fmt/format.h>

#include <future>

#include "checks.hpp"
#include "dagward/logscan/log_file.hpp"
#include "dagward/model/text.hpp"
#include "dagward/model/version.hpp"

namespace dagward::daemon {
namespace {

using enum Refusal::Kind;
using engine::Engine;

constexpr Bytes kLogPiece = 4 * kMiB;

template <class T>
Answer<T> found_run(Answer<std::optional<T>> answer, RunId id) {
  if (!answer) return std::unexpected(answer.error());
  if (std::optional<T>& run = *answer) return std::move(*run);
  return refuse(NotFound, fmt::format("there is no run {}; 'dagward runs' lists them", id));
}

}  // namespace

Desk::Desk(os::Loop& loop, Daemon& daemon, Home home, const store::Address& address)
    : loop_(loop), daemon_(daemon), home_(std::move(home)), url_(address.url), reader_(address) {}

void Desk::note_run_ended() {
  const std::scoped_lock lock(mutex_);
  ++endings_;
  run_ended_.notify_all();
}

void Desk::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  run_ended_.notify_all();
  for (std::condition_variable* each : awaiting_) each->notify_one();
}

// The loop may use the caller's variables: the caller leaves early only once the loop has stopped for good.
Answer<> Desk::await(const std::function<void(Driver::Done)>& start) {
  std::condition_variable answered;
  std::optional<Answer<>> answer;
  std::unique_lock lock(mutex_);
  awaiting_.insert(&answered);
  loop_.post([&] {
    start([&](Answer<> result) {
      const std::scoped_lock answering(mutex_);
      answer = std::move(result);
      answered.notify_one();
    });
  });
  answered.wait(lock, [&] { return answer || closed_; });
  awaiting_.erase(&answered);
  return answer.value_or(refuse(Unavailable, "the daemon is stopping"));
}

template <class Work>
auto Desk::on_loop(Work work) -> Answer<decltype(work())> {
  Answer<decltype(work())> result;
  const Answer<> done = await([&](Driver::Done finish) {
    result = work();
    finish({});
  });
  return done ? std::move(result) : std::unexpected(done.error());
}

template <class Command>
auto Desk::ask(Command command) -> std::invoke_result_t<Command, Engine&, Instant> {
  std::invoke_result_t<Command, Engine&, Instant> result;
  const Answer<> done = await([&](Driver::Done finish) {
    daemon_.driver().submit([&](Engine& engine, Instant now) { result = command(engine, now); }, std::move(finish));
  });
  if (!done) return std::unexpected(done.error());
  return result;
}

template <class Query>
auto Desk::read(Query query) -> Answer<decltype(query())> {
  try {
    return query();
  } catch (const store::Error& error) {
    return refuse(Unavailable, fmt::format("the database is unavailable ({})", error.what()));
  }
}

Answer<DaemonStatus> Desk::status() {
  return on_loop([&] { return daemon_.status(); });
}

Answer<std::vector<Finding>> Desk::findings() {
  std::vector<Finding> findings;
  std::vector<DagPtr> dags;
  std::vector<std::string> errors;
  const auto config = on_loop([&] {
    const DaemonStatus status = daemon_.status();
    findings.push_back({"daemon", Finding::Level::Ok,
                        fmt::format("version {}, pid {}, {} of {} busy", version(), status.pid, status.running_tasks,
                                    count_of(status.workers, "worker"))});
    if (!daemon_.config_problem().empty())
      findings.push_back(
          {"configuration", Finding::Level::Problem, daemon_.config_problem(), "mend it, then run 'dagward reload'"});
    if (!status.database_up)
      findings.push_back({"database", Finding::Level::Problem, "it takes no writes: " + daemon_.driver().outage(),
                          "the daemon keeps trying, and catches up by itself"});
    if (const Engine* engine = daemon_.driver().engine()) {
      errors = engine->folder_problems();
      for (const Incident& incident : engine->open_incidents()) {
        if (incident.kind != IncidentKind::Delivery) continue;
        findings.push_back({"alerts", Finding::Level::Problem,
                            fmt::format("{}: {}", incident.trouble.summary, incident.trouble.cause),
                            "mend it, then run 'dagward alert test " + incident.subject + "'"});
      }
      for (const DagView& dag : engine->dags(os::now())) {
        if (dag.definition) dags.push_back(dag.definition);
        if (!dag.record.error.empty() && std::ranges::find(errors, dag.record.error) == errors.end())
          errors.emplace_back(split(dag.record.error, '\n').front());
      }
    }
    return daemon_.config();
  });
  if (!config) return std::unexpected(config.error());
  findings.push_back(check_database(reader_, *config));
  for (Finding& finding : check_setup(home_, *config, dags, errors)) {
    const bool is_contradicted =
        finding.level == Finding::Level::Ok && std::ranges::count(findings, finding.check, &Finding::check) > 0;
    if (!is_contradicted) findings.push_back(std::move(finding));
  }
  return findings;
}

Answer<> Desk::reload() {
  std::string problem;
  auto answer = await([&](Driver::Done done) {
    daemon_.reload(std::move(done));
    problem = daemon_.config_problem();
  });
  return answer && !problem.empty() ? refuse(Invalid, problem) : answer;
}

Answer<StopMode> Desk::stop(std::optional<StopMode> mode, const std::string& actor) {
  return on_loop([&] { return daemon_.stop(mode.value_or(daemon_.config().on_sigterm), actor); });
}

Answer<std::vector<DagStatus>> Desk::dags() {
  auto views = ask([](Engine& engine, Instant now) { return Answer<std::vector<DagView>>(engine.dags(now)); });
  if (!views) return std::unexpected(views.error());
  return read([&] {
    auto recent = reader_.recent_runs();
    std::vector<DagStatus> statuses;
    for (const DagView& view : *views) statuses.push_back({view, std::move(recent[view.record.id])});
    return statuses;
  });
}

Answer<std::vector<std::string>> Desk::set_paused(const std::optional<std::string>& dag, bool paused,
                                                  const std::string& actor) {
  return ask([&](Engine& engine, Instant now) { return engine.set_paused(dag, paused, actor, now); });
}

Answer<RunId> Desk::trigger(const std::string& dag, const std::string& actor) {
  return ask([&](Engine& engine, Instant now) { return engine.trigger(dag, actor, now); });
}

Answer<> Desk::cancel(RunId id, bool force, const std::string& actor) {
  auto answer = ask([&](Engine& engine, Instant now) { return engine.cancel(id, force, actor, now); });
  if (answer || answer.error().kind != Conflict) return answer;
  // The engine cannot tell a run that has ended from one that never was.
  const auto stored = run(id);
  return stored ? answer : std::unexpected(stored.error());
}

Answer<> Desk::reopen(RunId id, const std::function<Answer<>(Engine&, StoredRun, Instant)>& command) {
  const std::scoped_lock one_at_a_time(retry_mutex_);
  // An earlier retry that got no answer in time may still be on its way.
  if (auto settled = ask([](Engine&, Instant) { return Answer<>(); }); !settled) return settled;
  auto stored = found_run(read([&] { return reader_.run_to_retry(id); }), id);
  if (!stored) return std::unexpected(stored.error());
  return ask([&](Engine& engine, Instant now) { return command(engine, std::move(*stored), now); });
}

Answer<> Desk::retry(RunId id, const std::optional<std::string>& from, const std::string& actor) {
  return reopen(
      id, [&](Engine& engine, StoredRun run, Instant now) { return engine.retry(std::move(run), from, actor, now); });
}

Answer<> Desk::mark_success(RunId id, const std::string& task, const std::string& actor) {
  return reopen(id, [&](Engine& engine, StoredRun run, Instant now) {
    return engine.mark_success(std::move(run), task, actor, now);
  });
}

Answer<std::vector<RunRecord>> Desk::runs(const RunFilter& filter) {
  if (filter.dag) {
    const auto dag = ask([&](Engine& engine, Instant now) { return engine.dag(*filter.dag, now); });
    if (!dag) return std::unexpected(dag.error());
  }
  return read([&] { return reader_.runs(filter); });
}

Answer<RunDetail> Desk::run(RunId id) {
  return found_run(read([&] { return reader_.run(id); }), id);
}

Answer<std::optional<RunProgress>> Desk::progress(RunId id, Duration patience) {
  const SteadyTime deadline = os::now().steady + patience;
  std::unique_lock lock(mutex_);
  while (true) {
    const std::uint64_t seen = endings_;
    lock.unlock();
    auto progress =
        ask([&](Engine& engine, Instant) { return Answer<std::optional<RunProgress>>(engine.progress(id)); });
    if (!progress || !*progress || os::now().steady >= deadline) return progress;
    lock.lock();
    run_ended_.wait_until(lock, deadline, [&] { return endings_ != seen || closed_; });
  }
}

Answer<LogAnswer> Desk::log(const LogQuery& query) {
  const auto stored = found_run(read([&] { return reader_.task_of_run(query.run, query.task); }), query.run);
  if (!stored) return std::unexpected(stored.error());
  if (stored->tasks.empty()) {
    const auto whole = run(query.run);
    return std::unexpected(whole ? find_task(whole->run, query.task).error() : whole.error());
  }
  const TaskRecord& task = stored->tasks.front();
  LogAnswer answer{
      .attempt = query.attempt.value_or(task.attempts), .attempts = task.attempts, .task_state = task.state};
  if (answer.attempt == 0) return answer;
  const auto attempt = std::ranges::find(stored->attempts, answer.attempt, &AttemptRecord::number);
  if (attempt == stored->attempts.end()) {
    return refuse(NotFound, fmt::format("{} has had {} in run {}", in_quotes(task.id),
                                        count_of(task.attempts, "attempt"), query.run));
  }
  answer.piece = logscan::read_log(home_.log(stored->record.folder, attempt->key(), task.id), query.offset, kLogPiece,
                                   attempt->ended_at ? std::optional(attempt->log_size) : std::nullopt);
  return answer;
}

Answer<std::vector<Explanation>> Desk::why_run(RunId id) {
  auto active = ask([&](Engine& engine, Instant now) {
    return Answer<std::optional<std::vector<Explanation>>>(engine.explain_run(id, now));
  });
  if (!active || *active) return found_run(std::move(active), id);
  const auto stored = found_run(read([&] { return reader_.run_with_definition(id); }), id);
  if (!stored) return std::unexpected(stored.error());
  return engine::explain_ended_run(*stored, os::now().wall);
}

Answer<std::vector<Explanation>> Desk::why(const std::string& subject) {
  bool has_failed_incident = false;
  auto points = ask([&](Engine& engine, Instant now) -> Answer<std::vector<Explanation>> {
    const auto dag = engine.dag(subject, now);
    if (!dag) return std::unexpected(dag.error());
    has_failed_incident = std::ranges::count(dag->open_incidents, IncidentKind::Failed) > 0;
    return engine.explain_dag(subject, now);
  });
  if (const auto id = parse_integer(subject); id && !points && points.error().kind == NotFound) return why_run(*id);
  if (!points || has_failed_incident) return points;
  const auto latest = read([&] { return reader_.runs({.dag = subject}); });
  if (!latest) return std::unexpected(latest.error());
  if (const auto last = std::ranges::find_if(*latest, [](const RunRecord& run) { return has_ended(run.state); });
      last != latest->end()) {
    std::ranges::copy(why_run(last->id).value_or(std::vector<Explanation>()), std::back_inserter(*points));
  }
  return points;
}

Answer<std::vector<Incident>> Desk::incidents(bool with_resolved) {
  constexpr std::int64_t kMostResolved = 1000;
  auto found = ask([](Engine& engine, Instant) { return Answer<std::vector<Incident>>(engine.open_incidents()); });
  if (found) std::ranges::sort(*found, std::greater(), &Incident::id);
  if (!found || !with_resolved) return found;
  return read([&] {
    for (Incident& resolved : reader_.resolved_incidents(kMostResolved)) {
      std::erase_if(*found, [&](const Incident& listed) { return listed.id == resolved.id; });
      found->push_back(std::move(resolved));
    }
    return *found;
  });
}

Answer<Incident> Desk::acknowledge(IncidentId id, const std::string& actor) {
  return ask([&](Engine& engine, Instant now) { return engine.acknowledge(id, actor, now); });
}

Answer<Time> Desk::silence(const std::string& dag, Duration span, const std::string& actor) {
  return ask([&](Engine& engine, Instant now) { return engine.silence(dag, span, actor, now); });
}

Answer<std::vector<ChannelTest>> Desk::test_channels(const std::optional<std::string>& name, const std::string& actor) {
  auto setup = on_loop([&] { return std::pair(daemon_.config().channels, daemon_.watchman().origin()); });
  if (!setup) return std::unexpected(setup.error());
  const std::vector<alert::Channel>& channels = setup->first;
  if (channels.empty())
    return refuse(Conflict,
                  "no channel is configured, so nobody would be told; add 'channels' to the configuration, and run "
                  "'dagward reload'");
  std::vector<std::string_view> known;
  std::vector<std::future<ChannelTest>> tries;
  for (const alert::Channel& channel : channels) {
    known.push_back(channel.name);
    if (name && name != channel.name) continue;
    tries.push_back(std::async(std::launch::async, [&] {
      return ChannelTest{channel.name, alert::test_channel(channel, setup->second, actor)};
    }));
  }
  if (tries.empty())
    return refuse(NotFound, fmt::format("there is no channel {}; there is: {}", in_quotes(name.value_or("")),
                                        fmt::join(known, ", ")));
  std::vector<ChannelTest> results;
  results.reserve(tries.size());
  for (auto& each : tries) results.push_back(each.get());
  return on_loop([&] {
    for (const ChannelTest& result : results) {
      if (result.error.empty()) daemon_.watchman().channel_works(result.channel);
    }
    return results;
  });
}

Answer<std::vector<CursorView>> Desk::cursors(const std::string& dag) {
  return ask([&](Engine& engine, Instant) { return engine.cursors(dag); });
}

Answer<CursorView> Desk::move_cursor(const std::string& dag, const std::string& name,
                                     const std::optional<std::string>& value, CursorSource source,
                                     const std::string& actor) {
  return ask([&](Engine& engine, Instant now) { return engine.move_cursor(dag, name, value, source, actor, now); });
}

Answer<std::vector<CursorChange>> Desk::cursor_history(const std::string& dag, const std::string& name,
                                                       std::int64_t limit) {
  const auto present = cursors(dag);
  if (!present) return std::unexpected(present.error());
  auto changes = read([&] { return reader_.cursor_history(dag, name, limit); });
  if (!changes || !changes->empty() || name.empty()) return changes;
  const auto cursor = find_cursor(*present, dag, name);
  return cursor ? changes : std::unexpected(cursor.error());
}

}  // namespace dagward::daemon
