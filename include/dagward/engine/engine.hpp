#pragma once

#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "dagward/engine/batch.hpp"
#include "dagward/engine/earlier_backfill.hpp"
#include "dagward/engine/ended_run.hpp"
#include "dagward/engine/retry_request.hpp"
#include "dagward/engine/settings.hpp"
#include "dagward/engine/waiting_order.hpp"
#include "dagward/model/answers/future_runs.hpp"
#include "dagward/model/answers/views.hpp"

namespace dagward::engine {

/// When the engine next has work, on each of the two clocks.
struct Wakeups {
  std::optional<Time> wall;
  std::optional<SteadyTime> steady;
};

struct Load {
  int running_tasks = 0;  ///< Those in pods count too.
  std::size_t ready_tasks = 0;
  std::size_t running_runs = 0;
  int running_pods = 0;
};

struct Rooms;
struct SlotStates;

/// Makes every decision about DAGs, runs and incidents. It has no I/O, clock or thread. Each call changes its memory at
/// once, and `decide` hands over those changes. If a batch cannot be committed, the engine is ahead of the store and
/// must be thrown away; a new one made from the store carries on, exactly as after a crash.
class Engine {
 public:
  /// Resumes from the stored state. `boot` identifies the machine's present boot. `seed` determines the jitter of
  /// retries and the names of run folders.
  Engine(Snapshot snapshot, Limits limits, std::string boot, std::uint64_t seed, Instant now);
  ~Engine();

  /// Returns the attempts that should be running, for comparison with what the workers have.
  [[nodiscard]] std::vector<LiveAttempt> live_attempts() const;

  void set_limits(Limits limits);
  /// Tells the engine when the database took no writes, so that it blames the slots missed meanwhile on that.
  void note_outage(Interval span);
  /// Until it has a policy, the engine keeps incidents and sends nothing.
  void set_policy(AlertPolicy policy, Instant now);
  void load(const Catalog& catalog, Instant now);

  /// These take in what a worker says. A report or an outcome may come twice, or for an attempt that ended long ago,
  /// and then changes nothing.
  void report(const Report& report, Instant now);
  void finish(const Outcome& outcome, Instant now);
  /// A placement that has a pod is answered in `Effects::placed`, each time that it comes.
  void place(const Placement& placement, Instant now);

  /// Takes in files of the DAG's `watch` that have settled, or that are gone, in order. It stops when the DAG can take
  /// no more for now, and returns how many it has taken. A version that has had its run changes nothing.
  std::size_t take_files(const std::string& dag, std::span<const SeenFile> files, Instant now);
  /// Returns, by path, the version of each of the DAG's watched files that has had its run.
  [[nodiscard]] const std::map<std::string, std::string>& seen_files(const std::string& dag) const;

  // Operators' commands. `actor` is recorded with each.
  /// Queues a manual run. The caller must have checked the params against `runnable`, and that no run has the key.
  Answer<RunId> trigger(const TriggerRequest& request, const std::string& actor, Instant now);
  /// Plans a backfill, and starts it unless it is a dry run. The caller must have checked the params.
  /// `earlier` matters only to a request that has `missing` and overrides a param.
  Answer<BackfillPlans> backfill(const BackfillRequest& request, const std::string& actor, Instant now,
                                 std::span<const EarlierBackfill> earlier = {});
  /// Gives up the DAG's gaps in the range, and returns them.
  Answer<std::vector<Gap>> accept_gaps(const std::string& id, const SlotRange& range, const std::string& actor,
                                       Instant now);
  Answer<> cancel_backfill(BackfillId id, const std::string& actor, Instant now);
  /// Approves or rejects a task that waits for approval. For a task that fans out, it answers every waiting instance.
  Answer<> answer(RunId id, const std::string& task, bool approves, const std::string& actor, Instant now);
  Answer<> cancel(RunId id, bool force, const std::string& actor, Instant now);
  void cancel_running(const std::string& actor, Instant now);
  /// Runs part of an ended run again. `run` must be read from the store after all decisions about it were committed.
  Answer<> retry(StoredRun run, const RetryRequest& request, const std::string& actor, Instant now);
  /// Marks a task as a success. `run` is read as for `retry`, but if the run is active, the engine uses its own copy.
  Answer<> mark_success(StoredRun run, const std::string& task, const std::string& actor, Instant now,
                        RunFolder folder = RunFolder::HasFiles, const Relatives& relatives = {});
  /// Pauses or resumes a DAG, or without `id` every DAG that is `among` these. It gives the ids of those DAGs.
  Answer<std::vector<std::string>> set_paused(const std::optional<std::string>& id, bool paused,
                                              const std::string& actor, Instant now, const ChosenDags& among = {});
  /// Takes the DAGs that are ahead of the clock back to the present, and gives their ids.
  Answer<std::vector<std::string>> rewind(const FutureRuns& future, const std::string& actor, Instant now);
  /// Moves a cursor for an operator. `source` is `Set` or `Reset`. Without a value, the cursor goes back to its
  /// `initial`.
  Answer<CursorView> move_cursor(const std::string& id, const std::string& name,
                                 const std::optional<std::string>& value, CursorSource source, const std::string& actor,
                                 Instant now);

  Answer<Incident> acknowledge(IncidentId id, const std::string& actor, Instant now);
  /// Holds back the DAG's alerts, and gives the time at which that silence ends.
  Answer<Time> silence(const std::string& id, Duration span, const std::string& actor, Instant now);

  /// Records a command that the daemon has carried out by itself, and that is about no DAG.
  void record_daemon_action(const std::string& actor, const std::string& verb, const std::string& detail, Instant now);

  // These open and resolve incidents about the daemon itself. Repeating a call does no harm.
  void raise_incident(const IncidentKey& key, IncidentDetails trouble, Instant now);
  void resolve_incident(const IncidentKey& key, std::string summary, Instant now);
  /// Takes in an incident that was opened and sent while there was no database.
  void adopt_incident(Incident incident, Instant now);
  /// Sends every open incident to a channel that is new or has changed, and so may not know of them.
  void resend_open_incidents(const std::string& channel, Instant now);
  /// Stores a message that belongs to no incident, and has it delivered.
  void send_message(const std::string& channel, Alert alert);
  void forget_messages(std::span<const std::int64_t> delivered);
  /// Makes the next batch a commit even if nothing has changed, to prove that commits work.
  void force_commit();

  /// Gives up on a run whose rows the database rejects. A stored run fails. For a run that was never stored, the slot,
  /// backfill or `after` that made it is given up, so that the run is not made again.
  void abandon(const RunRecord& run, const std::string& cause, Instant now);

  /// Acts on what is due, starts what may start, and gives all that has changed since the last call.
  Batch decide(Instant now);

  /// Returns when `decide` next has work, if no event comes first.
  [[nodiscard]] Wakeups wakeups() const;

  [[nodiscard]] bool is_active(RunId run) const;
  /// Returns how far an active run has come, or nothing once the run has ended.
  [[nodiscard]] std::optional<RunProgress> progress(RunId id) const;
  [[nodiscard]] bool is_backfilling(BackfillId id) const;
  [[nodiscard]] Load current_load() const;
  [[nodiscard]] std::vector<PoolUse> pools() const;
  [[nodiscard]] WaitingOrder waiting_order() const;
  /// Returns the definition that a new run of the DAG would have, or why the DAG cannot run.
  [[nodiscard]] Answer<DagPtr> runnable(const std::string& id) const;
  /// The DAGs that are not retired.
  [[nodiscard]] std::vector<DagView> dags(Instant now) const;
  /// Returns one DAG. A retired DAG is found too, since its history stays.
  [[nodiscard]] Answer<DagView> dag(const std::string& id, Instant now) const;
  [[nodiscard]] Answer<std::vector<CursorView>> cursors(const std::string& id) const;
  /// Returns the gaps of one DAG, or without `id` of all that are not retired, each DAG's oldest first.
  [[nodiscard]] Answer<std::vector<Gap>> gaps(const std::optional<std::string>& id, const SlotRange& range) const;
  /// Returns the states of the slots in the stretch, for the DAGs that `gaps` would choose. One without slots has none.
  [[nodiscard]] Answer<std::vector<SlotStates>> slot_states(const std::optional<std::string>& id, Interval stretch,
                                                            Instant now) const;
  /// Returns, for each DAG with an `after`, the upstreams that lack work which it needs for a run that it owes.
  [[nodiscard]] std::map<std::string, std::set<std::string>> awaited_upstreams(Instant now);
  /// The answer to `dagward why DAG`. The id must be one that `dag` finds.
  [[nodiscard]] std::vector<Explanation> explain_dag(const std::string& id, Instant now);
  /// The answer to `dagward why RUN`. It gives nothing once the run has ended.
  [[nodiscard]] std::optional<std::vector<Explanation>> explain_run(RunId id, Instant now);
  /// Gives a failed run's commit, and those since its DAG's last success. It gives nothing if the run has no commit.
  [[nodiscard]] std::optional<Explanation> explain_commits(const RunRecord& run) const;
  [[nodiscard]] std::vector<Incident> open_incidents() const;
  /// The numeric outputs of the last success of each task and instance that the DAGs have now.
  [[nodiscard]] std::vector<OutputSample> readings() const;
  [[nodiscard]] IncidentId last_incident() const;
  /// What is wrong with the DAG folder as a whole.
  [[nodiscard]] const std::vector<std::string>& folder_problems() const;
  /// Returns the commits that a run has, or that a new run may get.
  [[nodiscard]] std::set<std::string> revisions_in_use() const;
  /// Recomputes from the records each count that the engine keeps up to date, and names the counts that differ. It
  /// takes time in proportion to all active runs, so only tests call it.
  [[nodiscard]] std::vector<std::string> wrong_counters() const;

 private:
  friend class Forecaster;

  std::unique_ptr<Rooms> rooms_;
};

}  // namespace dagward::engine
