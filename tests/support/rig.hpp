#pragma once

#include <map>
#include <optional>
#include <set>

#include "dagward/engine/engine.hpp"
#include "support/memory_store.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {

/// A fixture with the real engine on a simulated clock, in which the test plays the workers. Each step makes the engine
/// decide, and commits the result to a `MemoryStore`.
class Rig : public ::testing::Test {
 protected:
  Rig() { restart(); }

  /// Writes `NAME.yaml` in the DAG folder.
  void put(const std::string& name, const std::string& yaml);
  void remove(const std::string& name);
  void load();
  /// Puts `files` live as a new commit with a tree of its own.
  void deploy(const std::string& commit);

  /// Lets time pass, and has the engine decide at each of its wake-ups on the way.
  void pass(Duration span);
  void pass_until(std::string_view time) { pass(at(time) - now.wall); }
  void step_clock(Duration span);
  /// Replaces the engine with a new one made from the store, as if the daemon had been down for `downtime`.
  void restart(Duration downtime = {});
  void decide();

  RunId trigger(const std::string& dag, const Variables& params = {});
  Answer<> retry(RunId run, const std::optional<std::string>& from = {});
  void cancel(RunId run, bool force = false);
  Answer<> mark(RunId run, const std::string& task);
  void set_paused(const std::string& dag, bool paused);

  // These act on the oldest live attempt of a task with this id.
  [[nodiscard]] const Launch& launch(const std::string& task) const;
  void end(const std::string& task, Outcome outcome);
  void succeed(const std::string& task, Variables outputs = {}) {
    end(task, {.exit_code = 0, .outputs = std::move(outputs)});
  }
  void fail(const std::string& task, int code = 1, const std::string& cause = "it broke") {
    end(task, {.reason = Reason::Exit, .cause = cause, .exit_code = code});
  }
  void report(const std::string& task, Report report);
  /// Ends the attempts that the engine has asked to stop.
  void obey_stops();

  [[nodiscard]] std::vector<std::string> running() const;
  [[nodiscard]] RunState state(RunId run) const { return store.runs.at(run).state; }
  [[nodiscard]] const TaskRecord& task(RunId run, const std::string& id) const;
  /// Returns the states of the run's tasks, as in `a:success b:failed`.
  [[nodiscard]] std::string states(RunId run) const;
  /// The slots that have a run, as `HH:MM` in UTC.
  [[nodiscard]] std::vector<std::string> slots() const;
  [[nodiscard]] std::int64_t missed_slots() const;
  [[nodiscard]] std::string cursor(const std::string& dag, const std::string& name = "") const;

  /// All that `dagward why` says of a run that has not ended, or of a DAG.
  std::string why(RunId run);
  std::string why(const std::string& dag);

  /// Returns each alert since the last call, as `EVENT KIND`.
  std::vector<std::string> news();
  [[nodiscard]] const Alert& last_alert() const { return sent.at(sent.size() - 1).alert; }

  engine::AlertPolicy policy{{{"ops", {}}}};
  std::vector<Message> sent;
  std::size_t seen = 0;
  Instant now{at("2026-03-02T00:00:30Z"), SteadyTime(1h)};
  engine::Limits limits{.workers = 8, .memory_budget = kGiB};
  std::string boot = "first boot";
  engine::RunFolder run_folder = engine::RunFolder::HasFiles;  ///< The state in which a retry finds the run's folder.
  /// If set, it is called as each attempt starts, and an outcome that it returns ends the attempt at once.
  std::function<std::optional<Outcome>(const Launch&)> performer;

  std::map<std::string, std::string> files;
  std::vector<Commit> commits;  ///< The newest is first. Without any, the DAGs have no trees.
  MemoryStore store;
  std::optional<engine::Engine> engine;
  std::map<AttemptKey, Launch> live;
  std::set<AttemptKey> told_to_stop;
};

inline std::optional<Outcome> always_succeeds(const Launch&) { return Outcome{.exit_code = 0}; }

}  // namespace dagward::test
