#pragma once

#include <fmt/core.h>

#include <condition_variable>
#include <mutex>
#include <set>

#include "daemon/wiring/daemon.hpp"
#include "dagward/store/reader.hpp"

namespace dagward::daemon {

/// How the API's handler threads reach the daemon: the present by way of its loop, and the past from the store. Every
/// call but `close` blocks, so none may be made on the loop or on a server's thread.
class DaemonProxy {
 public:
  DaemonProxy(os::Loop& loop, Daemon& daemon) : loop_(loop), daemon_(daemon) {}

  /// Refuses all who wait for the loop, now and later. It is called once the loop has stopped.
  void close();

  /// Runs `start` on the loop, and waits until it, or something later, calls the `Done` that it is given.
  Answer<> await(const std::function<void(EngineDriver::Done)>& start);
  /// Runs `work` on the loop, and gives its result. It needs no database.
  template <class Work>
  auto on_loop(Work work) -> Answer<decltype(work())>;
  /// Runs `command` on the engine, and gives its answer once all that it saw or changed is committed.
  template <class Command>
  auto ask(Command command) -> std::invoke_result_t<Command, engine::Engine&, Instant>;
  /// Runs `query` on this thread, and turns an error of the store into a refusal.
  template <class Query>
  auto read(Query query) -> Answer<decltype(query())>;

  /// Returns once all that was asked before is committed, even if its caller has given up on an answer.
  Answer<> wait_for_earlier_commits();
  /// Has the daemon read the DAG files that were just saved. Whoever saves a file and then gives a command about its
  /// DAG means the new file.
  Answer<> load_saved_dags();
  Answer<DagView> dag_view(const std::string& id);
  /// It refuses a tag or an owner that no DAG has, since that is most likely a typing mistake.
  Answer<ChosenDags> chosen_dags(const Selectors& selectors);

 private:
  os::Loop& loop_;
  Daemon& daemon_;
  std::mutex mutex_;
  std::set<std::condition_variable*> awaiting_;
  bool closed_ = false;
};

/// Checks `params` and fills in their defaults. It gives the definition that they were checked against.
Answer<DagPtr> prepare_run(const engine::Engine& engine, const std::string& dag, Variables& params,
                           bool without_defaults);

/// Turns a run that was not found into a refusal.
template <class T>
Answer<T> found_run(Answer<std::optional<T>> answer, RunId id) {
  if (!answer) return std::unexpected(answer.error());
  if (std::optional<T>& run = *answer) return std::move(*run);
  return refuse(Refusal::Kind::NotFound, fmt::format("there is no run {}; 'dagward runs' lists them", id));
}

template <class Work>
auto DaemonProxy::on_loop(Work work) -> Answer<decltype(work())> {
  Answer<decltype(work())> result;
  const Answer<> done = await([&](EngineDriver::Done finish) {
    result = work();
    finish({});
  });
  return done ? std::move(result) : std::unexpected(done.error());
}

template <class Command>
auto DaemonProxy::ask(Command command) -> std::invoke_result_t<Command, engine::Engine&, Instant> {
  std::invoke_result_t<Command, engine::Engine&, Instant> result;
  const Answer<> done = await([&](EngineDriver::Done finish) {
    daemon_.driver().submit([&](engine::Engine& engine, Instant now) { result = command(engine, now); },
                            std::move(finish));
  });
  if (!done) return std::unexpected(done.error());
  return result;
}

template <class Query>
auto DaemonProxy::read(Query query) -> Answer<decltype(query())> {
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
