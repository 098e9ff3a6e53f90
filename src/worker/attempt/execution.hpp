#pragma once

#include <sys/resource.h>

#include <optional>

#include "dagward/worker/outputs.hpp"
#include "dagward/worker/protocol.hpp"
#include "worker/attempt/attempt_log.hpp"
#include "worker/container/container_supervisor.hpp"
#include "worker/files/scratch.hpp"
#include "worker/process/leftovers.hpp"
#include "worker/process/tree.hpp"

namespace dagward::worker {

/// One attempt, from its spawn until its whole process tree is gone. The process must be a child subreaper with no
/// other children: only then does `ECHILD` prove that.
///
///   Running           --main process exits-->        Waiting, while its leftovers have `kill_grace` to finish
///   Running, Waiting  --timeout, stop, bad output--> Stopping, with SIGTERM
///   Waiting, Stopping --time is up-->                SIGKILL, again and again
///   any               --no child is left-->          the outcome
///
/// With a container, a `ContainerSupervisor` stands in the place of the tree.
class Execution {
 public:
  /// Throws `std::runtime_error`, as does `start`.
  explicit Execution(Job job);
  void start(const Scratch& scratch);

  /// It is stopped for `reason`, or else at the daemon's wish. Only the first call counts.
  void stop(std::optional<Reason> reason, std::string cause);

  void read_log() { log_.read_some(); }
  /// Does what is due, and gives the outcome once there is one.
  std::optional<Outcome> advance();

  [[nodiscard]] int log_fd() const { return log_.pipe().read.get(); }
  [[nodiscard]] SteadyTime next_wakeup() const;
  [[nodiscard]] bool ends_with_daemon() const { return job_.ends_with_daemon; }

  /// Brings the report, the warning and the traces up to date. Returns whether the daemon should hear of it.
  bool describe(Status& status);

  [[nodiscard]] bool may_pass_on_scratch(const Outcome& outcome) const;

 private:
  [[nodiscard]] std::vector<std::string> command() const;
  void hand_over(const os::Fd& file) const;
  void spawn_leader();
  void take_reason(std::optional<Reason> reason, std::string cause);
  void stop_leftovers(std::optional<Reason> reason, std::string cause);
  void cut_grace_short();
  [[nodiscard]] bool is_under_limits() const;
  void note_leader_exit(int status);
  bool reap_children();
  bool hear_keeper();
  bool is_anything_left() { return supervisor_ ? hear_keeper() : reap_children(); }
  void check_limits(SteadyTime now);
  void kill_what_is_due();
  void read_outputs(SteadyTime now);
  void take_exit_status();
  [[nodiscard]] LeftoverReport leftover_report() const;
  [[nodiscard]] bool has_unchecked_output() const;
  void judge_own_end(const LeftoverReport& leftovers);
  Outcome conclude();

  Job job_;
  AttemptLog log_;
  std::optional<OutputFile> outputs_;
  MemoryGauge gauge_;

  pid_t leader_ = 0;
  std::int64_t leader_start_time_ = 0;
  std::optional<int> leader_status_;
  std::optional<LeftoverWatch> leftovers_;  ///< Once the main process has exited by itself.
  bool has_more_to_reap_ = false;
  bool is_stopping_ = false;
  Outcome outcome_;
  std::optional<std::string> words_before_stop_;  ///< What it says about SIGTERM is not why it got it.
  std::string warning_;

  SteadyTime started_;
  std::pair<std::optional<std::string>, std::optional<std::string>> position_;  ///< `progress` and `checkpoint`.
  SteadyTime last_moved_;
  SteadyTime next_read_;
  SteadyTime next_sample_;
  SteadyTime next_progress_;
  std::optional<SteadyTime> ending_;  ///< When what is left gets SIGKILL.
  SteadyTime next_kill_;

  std::optional<ContainerEnd> container_end_;
  std::optional<ContainerSupervisor> supervisor_;  ///< Last, since its thread uses the job and the log's pipe.
};

}  // namespace dagward::worker
