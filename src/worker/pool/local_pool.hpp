#pragma once

// The pool whose workers are children of this process. Its methods are in local_pool.cpp and the pool_*.cpp files.

#include <deque>
#include <list>
#include <map>
#include <set>

#include "dagward/os/serial_thread.hpp"
#include "dagward/worker/pool.hpp"
#include "worker/cgroup/budget_cgroup.hpp"
#include "worker/pool/frozen_worker_detector.hpp"
#include "worker/pool/orphans.hpp"
#include "worker/pool/unrecorded.hpp"
#include "worker/pool/worker_recovery.hpp"
#include "worker/protocol/watched_channel.hpp"

namespace dagward::worker {

/// A job that has been asked for and has not come yet. Dropping the request gives up on the job.
struct JobRequest {
  Pool::PendingJob pending;
  SteadyTime since;
  bool has_warned = false;
};

/// The start of the name of each cgroup in which a worker runs processes.
inline constexpr std::string_view kWorkerCgroup = "worker-";

/// What the job of a worker that has died is wanted for.
enum class JobUse : std::uint8_t { ReadOutputs, TakeOver };

/// The pool's view of one worker process. It stays after the process has died, until its attempt's outcome is stored.
struct PooledWorker {
  os::Path stem;
  pid_t child = 0;               ///< The worker's pid, or 0 if an earlier daemon started the worker.
  bool is_status_known = false;  ///< Whether the pool knows which attempt, if any, the worker has.
  Status status;
  std::optional<WatchedChannel> channel;  ///< It is empty once the connection is gone.
  bool is_recovered = false;
  bool retired = false;
  SteadyTime since;  ///< When the worker last took an attempt, or became idle.

  std::optional<WorkerProcess> worker;
  FrozenWorkerDetector detector;
  SteadyTime next_look;
  bool stop_sent = false;
  bool is_killed_for_memory = false;
  std::optional<SteadyTime> killed_at;
  std::optional<Outcome> ending;  ///< Why the daemon has signalled the worker to end. It replaces the reason `lost`.

  std::optional<WorkerRecovery> recovery;  ///< Only the pool's thread uses it.
  SteadyTime disconnected_at;
  Status last_record;  ///< The last record of a worker that has gone, until `build_lost_outcome` takes it.
  std::optional<JobRequest> job_request;  ///< The job's secrets are needed to check the outputs that the worker left.
  JobUse job_use = JobUse::ReadOutputs;

  /// Whether the process is known and belongs to this home, so that it may be signalled.
  [[nodiscard]] bool is_own_process() const { return worker && worker->origin != Origin::OtherHome; }
  /// Whether the daemon waits for this worker to answer, to finish or to exit, and so must notice if it is frozen.
  [[nodiscard]] bool is_awaited() const {
    return is_own_process() && !is_recovered && !killed_at && (status.attempt || !is_status_known || retired);
  }
  /// Whether a status is about the worker's present attempt. A status that was sent or stored earlier may arrive late.
  [[nodiscard]] bool is_current(const Status& news) const {
    return !is_status_known || (news.attempt && news.attempt == status.attempt);
  }
};

struct Attempt {
  Assignment assignment;
  PooledWorker* member = nullptr;
  int sends_left = assignment.may_send ? 2 : 0;
  int take_overs_left = 3;
  bool is_prepared = false;    ///< Whether a worker has been given the attempt, and its commit is still in flight.
  bool is_unrecorded = false;  ///< Whether the attempt may have begun although no worker has a record of it.
  std::optional<JobRequest> job_request;
  std::optional<Outcome> own_outcome;  ///< It is set if the attempt ended without a worker.
};

class LocalPool final : public Pool {
 public:
  /// The task service is started only once, which matters to `BudgetCgroup::make`, and its workers keep their memory
  /// private.
  LocalPool(os::Loop& loop, os::Path folder, Listener listener, bool is_in_service);
  ~LocalPool() override;

  void reconcile(std::vector<Assignment> live) override;
  void settle(std::span<const AttemptKey> keys) override;
  void prepare(const Assignment& assignment) override;
  void start(std::vector<Assignment> assignments) override;
  void stop(AttemptKey key) override;
  void set_memory_budget(Bytes budget) override;
  [[nodiscard]] bool is_adopting() const override;
  [[nodiscard]] bool has_strays() const override;
  [[nodiscard]] bool has_unfinished_attempts() const override;
  [[nodiscard]] std::string cgroup() const override { return cgroup_ ? cgroup_->folder().native() : ""; }

 private:
  /// An order can be held back and sent with the next one, which spares the worker a wake-up.
  enum class Flush : std::uint8_t { Now, Later };

  // local_pool.cpp starts workers, gives them attempts and takes in their statuses.
  [[nodiscard]] os::Path new_stem() const;
  PooledWorker& spawn_member();
  /// The connection is made before the worker exists, so the worker notices if the daemon dies at any moment.
  void spawn_worker(PooledWorker& member);
  void listen_to(PooledWorker& member, os::Fd socket);
  static void send(PooledWorker& member, const Order& order, Flush when = Flush::Now);
  /// A worker whose socket has been deleted takes no orders, but it stops its task when it is told to quit.
  static void send_stop(PooledWorker& member);
  void receive(PooledWorker& member);
  /// Tries once more to remove the `TMPDIR` that the worker could not, and warns of what stays.
  void warn_of_undeleted_scratch(const PooledWorker& member);
  /// Takes in a new status of the worker. The member may be destroyed by it.
  void take_in_status(PooledWorker& member, Status status);
  Attempt* attempt_of(const PooledWorker& member);
  /// Passes a member's status on to the engine, or deals with an attempt that the engine does not have.
  void review(PooledWorker& member);
  /// Frees a worker whose outcome nobody needs any more. The member may be destroyed by it.
  void release(PooledWorker& member, Flush when = Flush::Now);
  void retire(PooledWorker& member);
  void retire_idle();
  void assign(PooledWorker& member, Job job, bool is_prepared = false);
  void let_go(Attempt& prepared);
  void warn(const PooledWorker& member, const std::string& text);
  void warn(const Assignment& assignment, const std::string& text) const;

  // pool_jobs.cpp gets each attempt its job, and ends an attempt whose job does not come.
  /// Returns an ending for the names of containers and cgroups, because a copy of the home has the same run ids.
  [[nodiscard]] std::string name_suffix() const;
  [[nodiscard]] std::string cgroup_for(const PooledWorker& member) const;
  /// Adds to the job what only the pool knows, and sets who may enter the folder of runs. Throws `std::system_error`.
  void prepare_place(Job& job);
  /// Asks the listener for the attempt's job. `request` is set until the job has come.
  void request_job(AttemptKey key, std::optional<JobRequest>& request, JobReceiver receive);
  /// Gets the attempt's job and gives it to a worker, or else ends the attempt.
  void place(Attempt& attempt);
  /// Throws `std::system_error`.
  void hand_over(Attempt& attempt, Job job);
  void give_to_worker(Attempt& attempt, Result<Job> job);
  void end_without_worker(Attempt& attempt, Outcome outcome) const;
  void look_at_job_requests();

  // pool_recovery.cpp deals with the workers of an earlier daemon, and with those that have no connection.
  /// Workers are looked for among the processes too, since their files may have been deleted.
  void adopt_all();
  void adopt(const os::Path& stem, std::optional<WorkerProcess> worker);
  /// `listed` is what the list on disk says. Without one, the record of any attempt may have been deleted.
  void note_unrecorded(const std::optional<std::set<std::string>>& listed);
  void notice_deleted_records();
  /// Only once every worker has answered does the lack of a record prove that an attempt never began.
  [[nodiscard]] std::vector<os::Path> cgroups_without_worker() const;
  void place_unplaced();
  /// Starts an attempt that has no worker and no record, or reports it as lost if it may have begun all the same.
  void place_again(Attempt& attempt);
  void disconnect(PooledWorker& member, std::optional<Status> assumed = {});
  /// Checks, off the loop, whether the worker and its task are both gone, and reads the worker's record.
  void advance_recovery(PooledWorker& member);
  /// Takes the status of a living worker that has no connection from its record. An outcome is taken only after its
  /// exit.
  void follow_record(PooledWorker& member, std::optional<Status> record);
  void take_final_record(PooledWorker& member, std::optional<Status> record);
  /// Gives a task that has outlived its worker to a new one, which takes the dead worker's socket and record too. If
  /// that cannot be done, or there is no job, the task is removed.
  void take_over(PooledWorker& member, std::optional<Job> job);
  void remove_orphan(PooledWorker& member, Status record);
  void request_job_of_dead_worker(PooledWorker& member, Status status);
  /// Makes an outcome of what a dead worker left, off the loop. Without the job, its outputs stay unread.
  void build_lost_outcome(PooledWorker& member, std::optional<Job> job);
  void finish_recovery(PooledWorker& member, Status status);

  // pool_memory.cpp holds tasks to the budget together with the containers that are outside the budget's cgroup.
  [[nodiscard]] bool has_container_outside(const PooledWorker& member) const;
  void schedule_memory_check(const PooledWorker& member);
  [[nodiscard]] Bytes memory_of_all_tasks() const;
  void check_memory();

  // pool_freezes.cpp continues or kills workers that do not run.
  /// Sets the timer for the next check. The timer is not set again while every worker is idle.
  void schedule_freeze_check();
  void look_for_frozen();
  void look_at(PooledWorker& member, SteadyTime now);
  /// Kills a frozen worker if that loses nothing, or once its attempt must end. Until then the worker may yet run
  /// again.
  void deal_with_frozen(PooledWorker& member, SteadyTime now);

  os::Loop& loop_;
  os::Path folder_;
  UnrecordedAttemptsFile unrecorded_{folder_};
  os::Fd program_;
  bool is_in_service_;
  Bytes memory_budget_ = 0;
  std::unique_ptr<BudgetCgroup> cgroup_;  ///< It is null if the machine gives this process none.
  Listener listener_;
  std::list<PooledWorker> members_;
  std::map<AttemptKey, Attempt> attempts_;
  std::deque<PooledWorker*> idle_;  ///< The worker that has been idle for longest comes first.
  std::size_t newly_idle_ = 0;      ///< At most this many at the end of `idle_` have orders that are not sent yet.
  std::set<PooledWorker*> strays_;
  std::vector<PooledWorker*> to_recover_;
  bool adopted_ = false;
  int unknown_statuses_ = 0;
  bool recovery_failed_ = false;  ///< Only the pool's thread uses it.
  os::Timer<SteadyTime> idle_timer_;
  os::Timer<SteadyTime> look_timer_;
  os::Timer<SteadyTime> job_timer_;
  os::Timer<SteadyTime> recovery_timer_;
  os::Timer<SteadyTime> memory_timer_{loop_, [this] { check_memory(); }};
  OrphanRemover orphans_{loop_};
  os::SerialThread thread_;
};

}  // namespace dagward::worker
