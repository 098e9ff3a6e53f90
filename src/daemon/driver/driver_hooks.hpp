#pragma once

#include <optional>
#include <string>

#include "dagward/engine/engine.hpp"

namespace dagward::daemon {

/// A decision that is now in the database, or that had nothing to store.
struct StoredBatch {
  /// If the commit's answer was lost, only the tally is here, and the next engine repeats the other effects.
  engine::Effects effects;
  /// How long each attempt that the batch has started had been ready. The launches themselves have gone to the runner.
  std::vector<Duration> dispatch_times;
  /// How long the commit took. It is empty if there was nothing to store, or if the answer was lost.
  std::optional<Duration> commit_time;
  IncidentId last_incident = 0;
  bool ends_a_run = false;  ///< A backfill's end counts too.
  bool ends_an_outage = false;
};

/// The storage takes no writes.
struct StorageFailure {
  std::string reason;
  bool is_new_reason = false;
  bool is_lost = false;  ///< The engine is about to be thrown away. Otherwise the storage is only slow.
  SteadyTime since;
  IncidentId last_incident = 0;  ///< The last incident id that the engine gave out, or 0 if there is no engine.
};

/// The program that a driver works for: the daemon, `dagward try`, or the simulation. It supplies the engine's
/// settings, and may take part in each step. All calls are made on the loop.
class DriverHooks {
 public:
  virtual ~DriverHooks() = default;

  /// The driver asks before each decision.
  virtual engine::Limits limits() = 0;
  /// The driver asks as each engine starts, since the first outcome that it hears may already resolve an incident.
  virtual std::optional<engine::AlertPolicy> alert_policy() { return std::nullopt; }

  /// A new engine is about to start from this snapshot. It knows nothing that the last one did not get committed.
  virtual void before_engine_starts(Snapshot& /*snapshot*/) {}
  virtual void before_decision(engine::Engine& /*engine*/, Instant /*now*/) {}
  /// The engine has just been given the DAG files, which is the only time that its definitions change.
  virtual void after_load(engine::Engine& /*engine*/, Instant /*now*/) {}
  /// The engine has been told of all that has happened, and decides next.
  virtual void after_commands(engine::Engine& /*engine*/, Instant /*now*/) {}
  virtual void before_commit(const Changes& /*changes*/) {}
  /// The driver starts and stops the batch's attempts itself. Its messages and notices are left to this hook.
  virtual void after_commit(const StoredBatch& /*batch*/) {}
  virtual void on_storage_failure(const StorageFailure& /*failure*/) {}
  /// The driver has done all that it can for now, so this is the moment to see whether the program may exit.
  virtual void after_turn() {}
};

}  // namespace dagward::daemon
