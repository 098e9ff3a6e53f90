#pragma once

// The inside of `Pool`.

#include <deque>
#include <list>
#include <map>
#include <set>

#include "dagward/os/serial_thread.hpp"
#include "dagward/worker/pool.hpp"
#include "worker/pool/freeze_detector.hpp"
#include "worker/pool/orphans.hpp"
#include "worker/pool/salvage.hpp"
#include "worker/pool/unrecorded.hpp"
#include "worker/protocol/channel.hpp"

namespace dagward::worker {

/// A job that has been asked for and has not come yet. Dropping the request gives up on the job.
struct JobRequest {
  Pool::PendingJob pending;
  SteadyTime since;
  bool has_warned = false;
};

/// A worker process, or what is left of one.
struct Member {
  os::Path stem;
  pid_t child = 0;     ///< It is 0 if the worker was adopted.
  bool heard = false;  ///< It is known which attempt it has, if any.
  Status status;
  std::optional<Channel> channel;  ///< It is empty once the connection is gone.
  std::optional<os::Watch> watch;
  bool blocked = false;  ///< Its socket is full.
  bool salvaged = false;
  bool retired = false;
  SteadyTime since;  ///< When it last took an attempt, or became idle.

  std::optional<WorkerProcess> worker;
  FreezeDetector detector;
  SteadyTime next_look;
  bool stop_sent = false;
  std::optional<SteadyTime> killed_at;
  std::optional<Outcome> ending;  ///< Why the daemon ended it by a signal. This takes the place of `lost`.

  std::optional<Salvage> salvage;  ///< Only the pool's thread uses it.
  SteadyTime disconnected_at;
  Status remains;                         ///< The last record of a worker that has gone, until `read_remains` takes it.
  std::optional<JobRequest> job_request;  ///< The job's secrets are needed to check the outputs that the worker left.

  /// Whether the process is known and belongs to this home, so that it may be signalled.
  [[nodiscard]] bool is_own_process() const { return worker && worker->origin != Origin::OtherHome; }
  /// Whether the daemon waits for this worker to answer, to finish or to exit, and so must notice if it is frozen.
  [[nodiscard]] bool is_awaited() const {
    return is_own_process() && !salvaged && !killed_at && (status.attempt || !heard || retired);
  }
  /// A new worker's greeting crosses its first order, and a record may still be of the attempt before.
  [[nodiscard]] bool is_current(const Status& news) const {
    return !heard || (news.attempt && news.attempt == status.attempt);
  }
};

struct Attempt {
  Launch launch;
  Member* member = nullptr;
  int sends_left = 0;
  bool stop_wanted = false;
  bool is_unrecorded = false;  ///< It may have begun although it has no record.
  std::optional<JobRequest> job_request;
  std::optional<Outcome> own_outcome;  ///< It is set if the attempt ended without a worker.
};

class Pool::Members {
 public:
  Members(os::Loop& loop, os::Path folder, const os::Path& program, Listener listener);
  void reconcile(std::vector<LiveAttempt> live);
  void settle(std::span<const AttemptKey> keys);
  void start(std::vector<Launch> launches);
  void stop(AttemptKey key);
  [[nodiscard]] bool is_adopting() const;
  [[nodiscard]] bool has_strays() const;
  [[nodiscard]] bool has_unfinished_attempts() const;

 private:
  /// An order that waits for the next one spares the worker a wake-up.
  enum class Flush : std::uint8_t { Now, Later };

  // pool_members.cpp starts workers, gives them attempts and hears them.
  [[nodiscard]] os::Path new_stem() const;
  /// The connection is made before the worker exists, so the worker notices if the daemon dies at any moment.
  Member& spawn_member();
  void listen_to(Member& member, os::Fd socket);
  void send(Member& member, const Order& order, Flush when = Flush::Now);
  /// A worker whose socket has been deleted takes no orders, but it stops its task when it is told to quit.
  void send_stop(Member& member);
  void flush(Member& member);
  void receive(Member& member);
  /// Tries once more to remove the `TMPDIR` that the worker could not, and warns of what stays.
  void report_what_stayed(const Member& member);
  /// Takes in a new status of the worker. The member may be destroyed by it.
  void hear(Member& member, Status status);
  Attempt* attempt_of(const Member& member);
  /// Passes a member's status on to the engine, or deals with an attempt that the engine does not have.
  void review(Member& member);
  /// Frees a worker whose outcome nobody needs any more. The member may be destroyed by it.
  void release(Member& member, Flush when = Flush::Now);
  void retire(Member& member);
  void retire_idle();
  void assign(Member& member, Job job);
  void warn(const Member& member, const std::string& text);

  // pool_jobs.cpp gets each attempt its job, and ends an attempt whose job does not come.
  /// A copy of a home has the same runs, so the name of a container also tells whose it is.
  [[nodiscard]] Result<Job> with_own_container_name(Result<Job> job) const;
  /// `request` is set for as long as the job has not come.
  void request_job(const Launch& launch, std::optional<JobRequest>& request, JobReceiver receive);
  /// Gets the attempt's job and gives it to a worker, or else ends the attempt.
  void place(Attempt& attempt);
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
  void place_unplaced();
  /// For an attempt that has no worker and no record. If it may have begun all the same, it is lost.
  void place_again(Attempt& attempt);
  void disconnect(Member& member, std::optional<Status> assumed = {});
  /// Off the loop: waits until the worker and its task are both gone, and then reads what it left.
  void salvage(Member& member);
  /// The record of a worker that lives takes the place of its messages. An outcome is read once the worker has exited.
  void follow_record(Member& member, std::optional<Status> record);
  void weigh_record(Member& member, std::optional<Status> record);
  void prepare_to_read_remains(Member& member, Status status);
  /// Makes an outcome of what a dead worker left, off the loop. Without the job, its outputs stay unread.
  void read_remains(Member& member, std::optional<Job> job);
  void conclude_salvage(Member& member, Status status);

  // pool_freezes.cpp continues or kills workers that do not run.
  /// The timer rests while every worker is idle.
  void keep_looking();
  void look_for_frozen();
  void look_at(Member& member, SteadyTime now);
  /// It is killed if that loses nothing, or once its attempt must end. Until then it may still thaw.
  void deal_with_frozen(Member& member, SteadyTime now);

  os::Loop& loop_;
  os::Path folder_;
  UnrecordedList unrecorded_{folder_};
  os::Fd program_;
  Listener listener_;
  std::list<Member> members_;
  std::map<AttemptKey, Attempt> attempts_;
  std::deque<Member*> idle_;    ///< The worker that has been idle for longest comes first.
  std::size_t newly_idle_ = 0;  ///< At most this many at the end of `idle_` have orders that are not sent yet.
  std::set<Member*> strays_;
  std::vector<Member*> to_salvage_;
  bool adopted_ = false;
  int unheard_ = 0;
  bool salvage_failed_ = false;  ///< Only the pool's thread uses it.
  os::Timer<SteadyTime> idle_timer_;
  os::Timer<SteadyTime> look_timer_;
  os::Timer<SteadyTime> job_timer_;
  os::Timer<SteadyTime> salvage_timer_;
  OrphanRemover orphans_{loop_};
  os::SerialThread thread_;
};

}  // namespace dagward::worker
