// dagward-worker runs one attempt at a time, and keeps its result until a daemon has committed it.

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

#include "dagward/model/text.hpp"
#include "dagward/os/scheduling.hpp"
#include "dagward/os/signals.hpp"
#include "worker/attempt/execution.hpp"
#include "worker/files/record.hpp"
#include "worker/files/run_dir.hpp"
#include "worker/files/scratch.hpp"
#include "worker/files/worker_files.hpp"
#include "worker/protocol/channel.hpp"

namespace dagward::worker {
namespace {

constexpr Duration kEnginePatienceAtShutdown = 3s;

class Worker {
 public:
  explicit Worker(const os::Path& stem) : stem_(stem), record_(record_path(stem)) {}

  void run() {
    accept_daemon();
    while (has_purpose()) {
      wait_and_handle();
      if (execution_) advance();
      if (const auto due = record_.sync_due(); due && os::now().steady >= *due) record_.sync();
      tell_daemon();
      if (!status_.attempt) scratch_.remove();
      scratch_.close_if_removed();
    }
    if (!execution_) scratch_.remove();
    if (status_.attempt) {
      record_.sync();
    } else {
      remove_worker_files(stem_);
    }
  }

 private:
  /// With no daemon, a result can wait in the record as well as in a process.
  [[nodiscard]] bool has_purpose() const {
    if (execution_) return !leaves_its_container();
    return (status_.attempt && !record_.is_current()) || (daemon_ && !told_to_quit_);
  }

  /// In a shutdown the engine does not come back. Whoever finds the record removes the container.
  [[nodiscard]] bool leaves_its_container() const {
    return told_to_quit_ && status_.container && !status_.warning.empty() &&
           os::now().steady >= *told_to_quit_ + kEnginePatienceAtShutdown;
  }

  void wait_and_handle() {
    const auto daemon_events = static_cast<short>(daemon_ && daemon_->has_unsent() ? POLLIN | POLLOUT : POLLIN);
    std::array<pollfd, 4> waits{{{signals_.fd(), POLLIN, 0},
                                 {execution_ ? execution_->log_fd() : -1, POLLIN, 0},
                                 {daemon_ ? daemon_->fd() : -1, daemon_events, 0},
                                 {kListenerFd, POLLIN, 0}}};
    auto wakeup = record_.sync_due();
    if (execution_) wakeup = std::min(execution_->next_wakeup(), wakeup.value_or(SteadyTime::max()));
    ::poll(waits.data(), waits.size(), os::poll_timeout(wakeup));
    if (waits[0].revents != 0) take_signals();
    if (waits[1].revents != 0 && execution_) execution_->read_log();
    if (waits[2].revents != 0) take_orders();
    if (waits[3].revents != 0) accept_daemon();
  }

  void take_signals() {
    // A task that sheds processes without pause raises SIGCHLD as fast as it is taken. The rest wait for the next turn.
    for (int taken = 0; taken < 8; ++taken) {
      const auto signal = signals_.take();
      if (!signal) return;
      if (*signal != SIGTERM && *signal != SIGINT) continue;
      if (!told_to_quit_) told_to_quit_ = os::now().steady;
      if (execution_) execution_->stop(Reason::Lost, "its worker was told to quit, as when the machine shuts down");
    }
  }

  /// Whatever is unread on the old connection is dropped before the answer, so the new daemon may send it again.
  void accept_daemon() {
    os::Fd socket(::accept4(kListenerFd, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!socket) return;
    daemon_.emplace(std::move(socket));
    has_news_ = true;
    tell_daemon();
  }

  void take_orders() {
    if (!daemon_) return;
    const bool connected = daemon_->receive();
    while (auto order = daemon_->next(take_order)) {
      if (order->forget && order->forget == status_.attempt && status_.outcome) {
        status_ = {.version = kProtocolVersion};
        record_.cancel_sync();
      }
      if (order->stop && order->stop == status_.attempt && execution_) execution_->stop(std::nullopt, "");
      if (order->run && !status_.attempt && !told_to_quit_) start(std::move(*order->run));
    }
    if (connected) return;
    daemon_.reset();
    if (execution_ && execution_->ends_with_daemon()) execution_->stop(std::nullopt, "");
  }

  void start(Job job) {
    const AttemptKey key = job.key;
    const std::string run_dir = job.run_dir;
    status_ = {.version = kProtocolVersion,
               .attempt = key,
               .run_folder = job.run_folder,
               .boot = os::boot_id(),
               .scratch = job.scratch};
    if (job.container) status_.container = job.container->handle;
    try {
      make_scratch(job);
      Execution& execution = execution_.emplace(std::move(job));
      execution.describe(status_);
      record_.begin(status_);
      // Unlike a process, a container is still there after a power cut.
      if (status_.container) record_.sync();
      execution.start(scratch_);
      execution.describe(status_);
      record_.update(status_);
    } catch (const std::runtime_error& error) {
      finish({.key = key,
              .reason = Reason::StartError,
              .cause = one_line(error.what()),
              .run_dir_is_empty = look_into(run_dir) != FolderContent::Something});
    }
  }

  /// Makes the folders above it again if somebody has deleted them. A container's has one more, which is private.
  void make_scratch(const Job& job) {
    try {
      scratch_.make(job.scratch);
    } catch (const std::system_error& error) {
      if (error.code() != std::errc::no_such_file_or_directory) throw;
      const os::Path parent = os::Path(job.scratch).parent_path();
      if (job.container) os::make_folder(parent.parent_path(), 0711);
      os::make_folder(parent, job.container ? 0700 : 0711);
      scratch_.make(job.scratch);
    }
  }

  void advance() {
    if (!execution_) return;
    auto outcome = execution_->advance();
    const bool changed = execution_->describe(status_);
    if (outcome) {
      finish(std::move(*outcome));
    } else if (changed) {
      record_.update(status_);
      has_news_ = true;
    }
  }

  void finish(Outcome outcome) {
    const bool may_pass_on_scratch = execution_ && execution_->may_pass_on_scratch(outcome);
    execution_.reset();
    status_.report.reset();
    status_.outcome = std::move(outcome);
    // The result first, since a large TMPDIR takes time; and again if it is TMPDIR that has filled the disk.
    record_.update(status_);
    if (!may_pass_on_scratch || !scratch_.is_unused()) scratch_.remove();
    if (!record_.is_current()) {
      scratch_.close_if_removed();
      record_.update(status_);
    }
    has_news_ = true;
  }

  /// At most one status is on its way, so a daemon that does not read costs no memory.
  void tell_daemon() {
    if (!daemon_) return;
    daemon_->flush();
    if (daemon_->has_unsent() || !std::exchange(has_news_, false)) return;
    daemon_->queue(encode(status_));
    daemon_->flush();
  }

  os::Path stem_;
  os::Signals signals_{SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGPIPE, SIGXFSZ};
  RecordFile record_;
  Scratch scratch_;
  std::optional<Channel> daemon_;
  std::optional<Execution> execution_;
  Status status_{.version = kProtocolVersion};
  bool has_news_ = false;
  std::optional<SteadyTime> told_to_quit_;
};

int run(std::span<char*> arguments) {
  int listening = 0;
  socklen_t size = sizeof listening;
  if (arguments.size() != 2 || ::getsockopt(kListenerFd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) < 0) {
    fmt::print(stderr, "dagward-worker is started by 'dagward serve', not by hand\n");
    return 2;
  }
  ::close(kListenerFd + 1);
  ::prctl(PR_SET_NAME, "dagward-worker");
  os::take_short_turns(false);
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
