#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dagward/model/attempt.hpp"
#include "dagward/model/future_runs.hpp"
#include "dagward/model/views.hpp"

namespace dagward::engine {

struct Limits {
  int workers = 1;
  Bytes memory_budget = 0;
  bool start_runs = true;
  bool start_tasks = true;
  bool start_cleanups = false;  ///< `when: always` tasks start even while other tasks may not.
  std::string hold;             ///< In words, why runs or tasks may not start.
  std::map<std::string, int> pools;

  bool operator==(const Limits&) const = default;
};

struct AlertPolicy {
  std::map<std::string, Severity> channels;  ///< Each with the least severity that it takes.
  Duration remind_every = 12h;

  bool operator==(const AlertPolicy&) const = default;
};

/// What has become of a run's `DAGWARD_RUN_DIR`.
enum class RunFolder : std::uint8_t { HasFiles, Empty, Gone };

struct RetryRequest {
  std::optional<std::string> from;  ///< Without a task, all that is unfinished runs again.
  RunFolder folder = RunFolder::HasFiles;
};

/// The subject of the `broken` incident for a configuration that is invalid.
inline const std::string kConfiguration = "configuration";

/// A line for the daemon's log.
struct Notice {
  enum class Level : std::uint8_t { Info, Warning, Error };

  Level level = Level::Info;
  std::string text;
};

/// A numeric output under `expect`.
struct Reading {
  std::string dag;
  std::string task;
  std::string part;  ///< `api,arm64` for the instance `build[api,arm64]`.
  std::string name;
  double value = 0;
};

/// What a batch has brought to an end, for those who count.
struct Tally {
  std::vector<std::pair<std::string, RunState>> runs;  ///< With the DAG.
  std::vector<std::tuple<std::string, std::string, TaskState>>
      attempts;                   ///< With the DAG and the task, not the instance.
  std::vector<Reading> readings;  ///< Met or not, but none of a backfill.
};

/// What to do once the changes are committed, in this order, and never before.
struct Effects {
  std::vector<AttemptKey> settled;  ///< Their outcomes are stored, so their workers may forget them.
  std::vector<Launch> launches;
  std::vector<AttemptKey> stops;
  std::vector<Message> messages;
  std::vector<Notice> notices;
  Tally tally;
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
  /// Until it has a policy, the engine keeps incidents and sends nothing.
  void set_policy(AlertPolicy policy, Instant now);
  void load(const Catalog& catalog, Instant now);

  /// Both may repeat, and may be for an attempt that is long settled.
  void report(const Report& report, Instant now);
  void finish(const Outcome& outcome, Instant now);

  // Operators' commands. `actor` is recorded with each.
  /// The caller has checked the params against `runnable`, and that no run has the key.
  Answer<RunId> trigger(const TriggerRequest& request, const std::string& actor, Instant now);
  /// The caller has checked the params. There is at least one slot.
  Answer<BackfillId> backfill(const BackfillRequest& request, std::vector<Interval> slots, const std::string& actor,
                              Instant now);
  Answer<> cancel_backfill(BackfillId id, const std::string& actor, Instant now);
  /// Approves or rejects a task that waits for that, or all such instances of one.
  Answer<> answer(RunId id, const std::string& task, bool approves, const std::string& actor, Instant now);
  Answer<> cancel(RunId id, bool force, const std::string& actor, Instant now);
  void cancel_running(const std::string& actor, Instant now);
  /// `run` is as stored, with all that was decided about it committed.
  Answer<> retry(StoredRun run, const RetryRequest& request, const std::string& actor, Instant now);
  /// `run` is as for `retry`, and is not looked at if it has not ended.
  Answer<> mark_success(StoredRun run, const std::string& task, const std::string& actor, Instant now);
  /// Without `id`, every DAG. Gives the ids that it applied to.
  Answer<std::vector<std::string>> set_paused(const std::optional<std::string>& id, bool paused,
                                              const std::string& actor, Instant now);
  /// Takes a DAG, or without `id` every DAG, back to the present after the clock had been ahead.
  Answer<> rewind(const std::optional<std::string>& id, const FutureRuns& future, const std::string& actor,
                  Instant now);
  /// `source` is `Set` or `Reset`. Without a value, the cursor goes back to its `initial`.
  Answer<CursorView> move_cursor(const std::string& id, const std::string& name,
                                 const std::optional<std::string>& value, CursorSource source, const std::string& actor,
                                 Instant now);

  Answer<Incident> acknowledge(IncidentId id, const std::string& actor, Instant now);
  /// Gives the time at which it ends.
  Answer<Time> silence(const std::string& id, Duration span, const std::string& actor, Instant now);

  // Troubles of the daemon's own. Each call may repeat.
  void raise_trouble(const Topic& topic, Trouble trouble, Instant now);
  void resolve_trouble(const Topic& topic, std::string summary, Instant now);
  /// Takes in an incident that was opened and sent while there was no database.
  void adopt_incident(Incident incident, Instant now);
  /// The channel is new or has changed, so it may not know of the incidents that are open.
  void retell(const std::string& channel, Instant now);
  void forget_messages(std::span<const std::int64_t> delivered);
  /// Makes the next batch a commit even if nothing has changed, to prove that commits work.
  void insist_on_commit();

  /// The database refuses what was decided about this run: fails it, or gives up what made it if it was never stored.
  void abandon(const RunRecord& run, const std::string& cause, Instant now);

  /// Acts on what is due, starts what may start, and gives all that has changed since the last call.
  Batch decide(Instant now);

  /// When `decide` next has work, if no event comes first.
  [[nodiscard]] Wakeups wakeups() const;

  [[nodiscard]] bool is_active(RunId run) const;
  /// Nothing once the run has ended.
  [[nodiscard]] std::optional<RunProgress> progress(RunId id) const;
  [[nodiscard]] bool is_backfilling(BackfillId id) const;
  [[nodiscard]] Load current_load() const;
  [[nodiscard]] std::vector<PoolUse> pools() const;
  /// The definition that a new run of the DAG would have, or why it can have none.
  [[nodiscard]] Answer<DagPtr> runnable(const std::string& id) const;
  /// Those that are not retired.
  [[nodiscard]] std::vector<DagView> dags(Instant now) const;
  /// A retired DAG is found too, since its history stays.
  [[nodiscard]] Answer<DagView> dag(const std::string& id, Instant now) const;
  [[nodiscard]] Answer<std::vector<CursorView>> cursors(const std::string& id) const;
  /// Of a DAG that `dag` finds.
  [[nodiscard]] std::vector<Explanation> explain_dag(const std::string& id, Instant now);
  /// Nothing once the run has ended.
  [[nodiscard]] std::optional<std::vector<Explanation>> explain_run(RunId id, Instant now);
  [[nodiscard]] std::vector<Incident> open_incidents() const;
  /// Each as at its last success, for the tasks and instances that the DAGs have now.
  [[nodiscard]] std::vector<Reading> readings() const;
  [[nodiscard]] IncidentId last_incident() const;
  /// What is wrong with the DAG folder as a whole.
  [[nodiscard]] const std::vector<std::string>& folder_problems() const;

 private:
  State& at(Instant now);

  std::unique_ptr<State> state_;
};

/// The slots that a backfill covers, none of them later than `now`. It leaves `missing` and the params to the caller.
Answer<PlannedBackfill> plan_backfill(const Dag& dag, const BackfillRequest& request, Time now);

/// `run` has its definition.
std::vector<Explanation> explain_ended_run(const StoredRun& run, Time now);

}  // namespace dagward::engine
