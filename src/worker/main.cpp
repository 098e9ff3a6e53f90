// dagward-worker runs one attempt at a time, and keeps its result until a daemon has committed it.
//
// Its first argument is its stem. The task service adds the number of the home, and such a worker keeps its memory
// private. Where tasks share the daemon's account, they can read every secret anyway.

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>

#include "dagward/model/text.hpp"
#include "dagward/os/private_memory.hpp"
#include "dagward/os/scheduling.hpp"
#include "dagward/os/signals.hpp"
#include "worker/attempt/running_attempt.hpp"
#include "worker/attempt/runtimes.hpp"
#include "worker/attempt/worker_events.hpp"
#include "worker/cgroup/attempt_cgroup.hpp"
#include "worker/files/record.hpp"
#include "worker/files/scratch.hpp"
#include "worker/files/worker_files.hpp"
#include "worker/protocol/channel.hpp"

namespace dagward::worker {
namespace {

constexpr Duration kRemovalTimeAtShutdown = 3s;
/// In a chain of short tasks two workers take turns, and each is idle while the other's task runs.
constexpr Duration kKeepingTime = 20ms;

/// The worker's event loop. It takes the daemon's orders, drives the attempt, and keeps its status in the record.
class Worker {
 public:
  explicit Worker(const os::Path& stem) : stem_(stem), record_(record_path(stem)) {}

  void run() {
    accept_daemon();
    while (must_stay()) {
      wait_and_handle();
      if (attempt_) advance();
      if (const auto due = record_.sync_due(); due && os::now().steady >= *due) record_.sync();
      send_status();
      if (!status_.attempt && (!keeps_until_ || os::now().steady >= *keeps_until_)) remove_what_was_kept();
      scratch_.close_if_removed();
    }
    if (!attempt_) remove_what_was_kept();
    if (status_.attempt) {
      record_.sync();
    } else {
      remove_worker_files(stem_);
    }
  }

 private:
  /// A worker with no daemon exits once its result is in the record, where the next daemon will find it.
  [[nodiscard]] bool must_stay() const {
    if (attempt_) return !gives_up_on_removal();
    return (status_.attempt && !record_.is_current()) || (daemon_ && !told_to_quit_);
  }

  /// In a shutdown, a container engine that has stopped does not come back. The next daemon finds the task's handle in
  /// the record, and removes the task then.
  [[nodiscard]] bool gives_up_on_removal() const {
    return told_to_quit_ && attempt_->runtime().traits().outlives_worker && !status_.warning.empty() &&
           os::now().steady >= *told_to_quit_ + kRemovalTimeAtShutdown;
  }

  void remove_what_was_kept() {
    keeps_until_.reset();
    cgroup_.reset();
    scratch_.remove();
  }

  void wait_and_handle() {
    const WorkerEvents events = wait_for_events(signals_, attempt_ ? &*attempt_ : nullptr, daemon_, kListenerFd,
                                                status_.attempt ? record_.sync_due() : keeps_until_);
    for (const int signal : events.signals) take_signal(signal);
    if (events.has_log && attempt_) attempt_->read_log();
    if (events.has_orders) take_orders();
    if (events.has_caller) accept_daemon();
  }

  void take_signal(int signal) {
    if (signal == kRestoreRecordSignal) record_.replace_if_deleted(status_);
    if (signal != SIGTERM && signal != SIGINT) return;
    if (!told_to_quit_) told_to_quit_ = os::now().steady;
    if (attempt_) attempt_->stop(Reason::Lost, "its worker was told to quit, as when the machine shuts down");
  }

  /// Whatever is unread on the old connection is dropped before the answer, so the new daemon may send it again.
  void accept_daemon() {
    auto caller = accept_channel(kListenerFd);
    if (!caller) return;
    daemon_ = std::move(caller);
    has_unsent_status_ = true;
    send_status();
  }

  void take_orders() {
    if (!daemon_) return;
    const bool connected = daemon_->receive();
    while (auto order = daemon_->next(take_order)) {
      if (order->prepare) order = take_prepared(std::move(*order->prepare));
      if (!order) continue;
      if (order->forget && order->forget == status_.attempt && status_.outcome) {
        status_ = {.version = kProtocolVersion};
        record_.cancel_sync();
        keeps_until_ = os::now().steady + kKeepingTime;
      }
      if (order->stop && order->stop == status_.attempt && attempt_) attempt_->stop(std::nullopt, "");
      if (order->fail && order->fail->key == status_.attempt && attempt_)
        attempt_->stop(order->fail->reason, std::move(order->fail->cause));
      if (order->run && !status_.attempt && !told_to_quit_) start(std::move(*order->run));
    }
    if (connected) return;
    daemon_.reset();
    if (attempt_ && attempt_->ends_with_daemon()) attempt_->stop(std::nullopt, "");
  }

  /// Turns the job into an order to run it, if the order after it has not come yet or is its `go`.
  std::optional<Order> take_prepared(Job job) {
    if (!daemon_) return std::nullopt;
    const std::optional<Order> next = daemon_->next(take_order);
    if (!next) job.go_socket = daemon_->fd();
    if (!next || next->go == job.key) return Order{.run = std::move(job)};
    give_attempt_back();
    return std::nullopt;
  }

  void start(Job job) {
    const AttemptKey key = job.key;
    status_ = {.version = kProtocolVersion,
               .attempt = key,
               .run_folder = job.run_folder,
               .boot = os::boot_id(),
               .scratch = job.scratch};
    if (cgroup_ && !cgroup_->pass_on(job.cgroup, job.memory)) cgroup_.reset();
    const TaskRuntime& runtime = runtime_for(job);
    runtime.write_handle(job, status_);
    if (job.take_over) return take_over(std::move(job), runtime);
    try {
      scratch_.make(job.scratch, runtime.traits().needs_private_folders);
      RunningAttempt& attempt = attempt_.emplace(std::move(job), runtime);
      attempt.update_status(status_);
      record_.begin(status_);
      if (runtime.traits().outlives_worker) record_.sync();
      attempt.start(scratch_);
      attempt.update_status(status_);
      record_.update(status_);
    } catch (const NotStarted&) {
      give_attempt_back();
    } catch (const std::runtime_error& error) {
      finish({.key = key, .reason = Reason::StartError, .cause = one_line(error.what())});
    }
  }

  /// Ends this worker with no trace of the attempt. The pool then sends it to another, as it does with any attempt
  /// that never began.
  void give_attempt_back() {
    attempt_.reset();
    remove_what_was_kept();
    status_ = {.version = kProtocolVersion};
    // The pool may hold the record open, and so read it even after it has been deleted.
    record_.begin(status_);
    told_to_quit_ = os::now().steady;
  }

  /// A failure ends this worker and gives no outcome, because the task may still be running.
  void take_over(Job job, const TaskRuntime& runtime) {
    status_.report = job.take_over.value_or(TakeOver{}).report;
    scratch_.take_over(job.scratch);
    RunningAttempt& attempt = attempt_.emplace(std::move(job), runtime);
    attempt.start(scratch_);
    attempt.update_status(status_);
    record_.begin(status_);
    record_.update(status_);
  }

  void advance() {
    if (!attempt_) return;
    auto outcome = attempt_->advance();
    const bool changed = attempt_->update_status(status_);
    if (outcome) {
      finish(std::move(*outcome));
    } else if (changed) {
      record_.update(status_);
      has_unsent_status_ = true;
    }
  }

  void finish(Outcome outcome) {
    const bool allows_reuse = attempt_ && attempt_->allows_reuse(outcome);
    attempt_.reset();
    if (!allows_reuse) cgroup_.reset();
    status_.report.reset();
    status_.outcome = std::move(outcome);
    // The result is recorded first, since removing a large TMPDIR takes time. If that write fails, it is tried again
    // afterwards, because it may be TMPDIR that has filled the disk.
    record_.update(status_);
    status_.keeps_scratch = allows_reuse && scratch_.is_unused();
    if (!status_.keeps_scratch) scratch_.remove();
    if (!record_.is_current()) {
      scratch_.close_if_removed();
      record_.update(status_);
    }
    has_unsent_status_ = true;
  }

  /// At most one status is on its way, so a daemon that does not read costs no memory.
  void send_status() {
    if (!daemon_) return;
    daemon_->flush();
    if (daemon_->has_unsent() || !std::exchange(has_unsent_status_, false)) return;
    daemon_->queue(encode(status_));
    daemon_->flush();
  }

  os::Path stem_;
  os::Signals signals_{SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGPIPE, SIGXFSZ, kRestoreRecordSignal};
  WorkerRecordFile record_;
  ScratchFiles scratch_;
  std::optional<AttemptCgroup>& cgroup_ = cgroup_of_worker();
  std::optional<Channel> daemon_;
  std::optional<RunningAttempt> attempt_;
  Status status_{.version = kProtocolVersion};
  bool has_unsent_status_ = false;
  std::optional<SteadyTime> keeps_until_;  ///< Until then an idle worker keeps its scratch files and its cgroup.
  std::optional<SteadyTime> told_to_quit_;
};

int run(std::span<char*> arguments) {
  int listening = 0;
  socklen_t size = sizeof listening;
  if (arguments.size() < 2 || ::getsockopt(kListenerFd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) < 0) {
    fmt::print(stderr, "dagward-worker is started by 'dagward serve', not by hand\n");
    return 2;
  }
  if (arguments.size() > 2) os::make_memory_private();
  ::close(kListenerFd + 1);
  ::prctl(PR_SET_NAME, "dagward-worker");
  // A result should be on its way while other tasks still keep the cores busy.
  os::request_short_time_slices(false);
  os::checked(::prctl(PR_SET_CHILD_SUBREAPER, 1), "cannot become a subreaper");
  Worker(arguments[1]).run();
  return 0;
}

}  // namespace
}  // namespace dagward::worker

int main(int argc, char** argv) {
  try {
    return dagward::worker::run({argv, static_cast<std::size_t>(argc)});
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
