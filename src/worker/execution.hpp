#pragma once

#include <sys/resource.h>

#include <optional>

#include "dagward/logscan/cause.hpp"
#include "dagward/logscan/log_file.hpp"
#include "dagward/logscan/patterns.hpp"
#include "dagward/worker/outputs.hpp"
#include "dagward/worker/protocol.hpp"
#include "keeper.hpp"
#include "scratch.hpp"
#include "tree.hpp"

namespace dagward::worker {

/// One attempt, from its spawn until its whole process tree is gone. The process must be a child subreaper with no
/// other children: only then does `ECHILD` prove that.
///
///   Running  --main process exits-->        Ending, with a moment for `> >(tee log)` to finish
///   Running  --timeout, stop, bad output--> Ending, with SIGTERM and `kill_grace`
///   Ending   --time is up-->                SIGKILL, again and again
///   any      --no child is left-->          the outcome
///
/// With a container, a `Keeper` stands in the place of the tree.
class Execution {
 public:
  /// Throws `std::runtime_error`, as does `start`.
  explicit Execution(Job job);
  void start(const Scratch& scratch);

  /// It is stopped for `reason`, or else at the daemon's wish. The first word stands.
  void stop(std::optional<Reason> reason, std::string cause);

  void read_log();
  /// Does what is due, and gives the outcome once there is one.
  std::optional<Outcome> advance();

  [[nodiscard]] int log_fd() const { return log_pipe_.read.get(); }
  [[nodiscard]] SteadyTime next_wakeup() const;
  [[nodiscard]] bool ends_with_daemon() const { return job_.ends_with_daemon; }

  /// Brings the report, the warning and the traces up to date. Returns whether the daemon should hear of it.
  bool describe(Status& status);

  [[nodiscard]] bool may_pass_on_scratch(const Outcome& outcome) const;

 private:
  [[nodiscard]] std::vector<std::string> command() const;
  void hand_over(const os::Fd& file) const;
  void spawn_leader();
  void keep_log(std::string_view masked);
  bool read_log_piece();
  bool reap_children();
  bool hear_keeper();
  bool is_anything_left() { return keeper_ ? hear_keeper() : reap_children(); }
  void check_limits(SteadyTime now);
  void kill_leftovers(SteadyTime now);
  void read_outputs(SteadyTime now);
  void take_exit_status();
  void judge_own_end();
  Outcome conclude();

  Job job_;
  os::Pipe log_pipe_;  ///< Both ends stay open, so that a task's exit wakes the worker once, and not twice.
  std::uint64_t log_pipe_inode_ = 0;
  logscan::Masker masker_;
  logscan::LogWriter log_;
  logscan::Tail tail_;
  logscan::LineMatcher matcher_;
  std::optional<OutputFile> outputs_;
  MemoryGauge gauge_;

  pid_t leader_ = 0;
  std::int64_t leader_start_time_ = 0;
  std::optional<int> leader_status_;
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
  std::optional<Keeper> keeper_;  ///< Last, since its thread uses the job and the log's pipe.
};

}  // namespace dagward::worker
