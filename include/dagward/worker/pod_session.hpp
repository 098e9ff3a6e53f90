#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "dagward/worker/job.hpp"

namespace dagward::worker {

/// How long after now a task with these limits must have ended. It allows a minute for the job to reach the pod. A job
/// that takes longer has that much less time, and is `lost` if that does not suffice.
Duration longest_pod_attempt(Duration timeout, Duration kill_grace);

/// The `terminationGracePeriodSeconds` in which the task has its `kill_grace`, and the rest of its log can be read.
std::chrono::seconds pod_grace_period(Duration kill_grace);

/// A job for a pod. The worker there sets the job's `log`, `scratch` and `run_dir`, and ignores what only means
/// something on the daemon's machine: `tree`, `account`, `open_files`, `container` and `cgroup`. An empty `workdir` is
/// the image's. `env` goes on top of the container's own variables.
struct PodJob {
  Job job;
  /// Nothing of the task runs after this time of the daemon's clock, however late the job arrives.
  SteadyTime ends_by;
  bool has_run_volume = false;
};

/// What the bytes of one `receive` have brought. Its texts can be stored.
struct PodNews {
  std::optional<Report> report;
  std::string warning;             ///< For the daemon's log. Each one is given once.
  std::optional<Outcome> outcome;  ///< It is given once, when the whole log is in the home.
};

/// The daemon's side of the conversation with the worker in one attempt's pod, over any number of streams in turn. It
/// writes the attempt's log, and goes on after what an earlier daemon has written. It trusts nothing that the pod says.
///
/// Orders may be given at any time, and each new stream repeats those that have not taken effect. After each call that
/// is not `const`, send what `take_output` returns.
class PodSession {
 public:
  /// Orders go only to the pod with this uid. It does no I/O.
  PodSession(AttemptKey key, std::string pod_uid, os::Path log, Bytes max_log_size);
  PodSession(PodSession&&) noexcept;
  PodSession& operator=(PodSession&&) noexcept;
  ~PodSession();

  /// Begins a new stream of `PodLayout::stream_command`. Nothing of an earlier stream may be received after this.
  void connect();
  /// Takes in the stream's standard output. After an error, close the stream, and connect again after a pause. The
  /// error says what holds the attempt up, such as a full disk in the home.
  Result<PodNews> receive(std::string_view bytes, Instant now);
  /// Returns the bytes for the stream's standard input, which may be none.
  std::string take_output();

  /// Whether the worker has said on this stream that it has had no job, and none has been given to this session.
  [[nodiscard]] bool needs_job() const;
  /// Call this only once the pod's handle is committed. The job is kept until the worker has it.
  void send_job(PodJob job);
  /// Has the attempt end as `stopped`. A worker that has had no job yet will never take one.
  void stop();
  /// Has the worker exit, once its task is gone. Call it when the outcome is committed.
  void forget();

  /// Whether the worker has answered on this stream.
  [[nodiscard]] bool is_heard() const;
  /// Whether the worker has said that nothing of the task runs. The outcome follows when the log has arrived.
  [[nodiscard]] bool has_ended() const;
  [[nodiscard]] const std::optional<Outcome>& outcome() const;
  /// Makes the outcome for a worker that is gone and has given none. It has the size of the home's log, and an excerpt
  /// if this session has sent the job.
  [[nodiscard]] Outcome outcome_without_worker(Reason reason, std::string cause) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace dagward::worker
