#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dagward/model/attempt.hpp"
#include "dagward/model/views.hpp"

namespace dagward::engine {

struct Limits {
  int workers = 1;
  Bytes memory_budget = 0;
  bool start_runs = true;
  bool start_tasks = true;

  bool operator==(const Limits&) const = default;
};

/// A line for the daemon's log.
struct Notice {
  enum class Level : std::uint8_t { Info, Warning, Error };

  Level level = Level::Info;
  std::string text;
};

/// What to do once the changes are committed, in this order, and never before.
struct Effects {
  std::vector<AttemptKey> settled;  ///< Their outcomes are stored, so their workers may forget them.
  std::vector<Launch> launches;
  std::vector<AttemptKey> stops;
  std::vector<Notice> notices;
};

struct Batch {
  std::optional<Changes> changes;  ///< None if there is nothing to store.
  Effects effects;
};

struct Wakeups {
  std::optional<Time> wall;
  std::optional<SteadyTime> steady;
};

struct Load {
  int running_tasks = 0;
  std::size_t ready_tasks = 0;
  std::size_t running_runs = 0;
};

struct State;

/// Decides everything, and does nothing: it has no I/O, clock or thread. Events change its memory at once, and
/// `decide` hands over what they changed. If a batch cannot be committed, the engine is ahead of the store and must
/// be thrown away; a new one made from the store carries on, exactly as after a crash.
class Engine {
 public:
  /// `boot` names the machine's present boot. `seed` gives the jitter and the names of run folders.
  Engine(Snapshot snapshot, Limits limits, std::string boot, std::uint64_t seed, Instant now);
  ~Engine();

  /// The attempts that should be running.
  [[nodiscard]] std::vector<LiveAttempt> live_attempts() const;

  void set_limits(Limits limits);
  void load(const Catalog& catalog, Instant now);

  /// Both may repeat, and may be for an attempt that is long settled.
  void report(const Report& report, Instant now);
  void finish(const Outcome& outcome, Instant now);

  // Operators' commands. `actor` is recorded with each.
  Answer<RunId> trigger(const std::string& dag, const std::string& actor, Instant now);
  Answer<> cancel(RunId run, bool force, const std::string& actor, Instant now);
  void cancel_running(const std::string& actor, Instant now);
  /// `run` is as stored, with all that was decided about it committed.
  Answer<> retry(StoredRun run, const std::optional<std::string>& from, const std::string& actor, Instant now);
  /// Without `dag`, every DAG. Gives the ids that it applied to.
  Answer<std::vector<std::string>> set_paused(const std::optional<std::string>& dag, bool paused,
                                              const std::string& actor, Instant now);
  /// `source` is `Set` or `Reset`. Without a value, the cursor goes back to its `initial`.
  Answer<CursorView> move_cursor(const std::string& dag, const std::string& name,
                                 const std::optional<std::string>& value, CursorSource source, const std::string& actor,
                                 Instant now);

  /// The database refuses what was decided about this run: fails it, or gives up its slot if it was never stored.
  void abandon(const RunRecord& run, const std::string& cause, Instant now);

  /// Acts on what is due, starts what may start, and gives all that has changed since the last call.
  Batch decide(Instant now);

  /// When `decide` next has work, if no event comes first.
  [[nodiscard]] Wakeups wakeups() const;

  [[nodiscard]] bool is_active(RunId run) const;
  /// Nothing once the run has ended.
  [[nodiscard]] std::optional<RunProgress> progress(RunId id) const;
  [[nodiscard]] Load current_load() const;
  /// Those that are not retired.
  [[nodiscard]] std::vector<DagView> dags(Instant now) const;
  /// A retired DAG is found too, since its history stays.
  [[nodiscard]] Answer<DagView> dag(const std::string& id, Instant now) const;
  [[nodiscard]] Answer<std::vector<CursorView>> cursors(const std::string& dag) const;
  /// What is wrong with the DAG folder as a whole.
  [[nodiscard]] const std::vector<std::string>& folder_problems() const;

 private:
  State& at(Instant now);

  std::unique_ptr<State> state_;
};

}  // namespace dagward::engine
