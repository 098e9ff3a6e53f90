#include "worker/pod/pod_worker.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "dagward/os/socket.hpp"
#include "worker/attempt/worker_events.hpp"
#include "worker/pod/pod_attempt.hpp"

namespace dagward::worker {
namespace {

constexpr int kStartedAgain = 70;
constexpr int kToldToQuit = 128 + SIGTERM;
constexpr Bytes kLargestChunk = 64 * kKiB;
/// Each message costs the API server and the daemon the same, so lines that follow one another closely go together.
constexpr Duration kPauseBetweenSmallChunks = 50ms;

std::optional<SteadyTime> earlier_of(std::optional<SteadyTime> one, std::optional<SteadyTime> other) {
  return one && other ? std::min(one, other) : one ? one : other;
}

class PodWorker {
 public:
  explicit PodWorker(const PodLayout& layout) : layout_(layout), listener_(os::listen_at(layout.socket(), 0600)) {}

  int run() {
    while (must_stay()) {
      const WorkerEvents events = wait_for_events(signals_, running(), daemon_, listener_.get(), next_wakeup());
      for (const int signal : events.signals) take_signal(signal);
      if (events.has_log) running()->read_log();
      if (events.has_orders) take_orders();
      if (events.has_caller) accept_daemon();
      advance();
      send();
    }
    return is_forgotten_ ? 0 : kToldToQuit;
  }

 private:
  RunningAttempt* running() { return attempt_ ? attempt_->running() : nullptr; }

  bool must_stay() {
    if (running() != nullptr) return true;
    if (is_forgotten_ || (told_to_quit_ && !attempt_)) return false;
    const auto end = end_of_wait_for_daemon();
    return !end || os::now().steady < *end;
  }

  /// A worker that has been told to quit stays only while a daemon may be fetching its result.
  [[nodiscard]] std::optional<SteadyTime> end_of_wait_for_daemon() const {
    if (!told_to_quit_ || daemon_ || !attempt_ || !attempt_->ended_at()) return std::nullopt;
    return std::max({*told_to_quit_, *attempt_->ended_at(), daemon_left_at_}) + kTimeToFetchResult;
  }

  [[nodiscard]] std::optional<SteadyTime> next_wakeup() const {
    if (!attempt_) return std::nullopt;
    return earlier_of(earlier_of(attempt_->last_stop(), end_of_wait_for_daemon()), chunk_due());
  }

  void take_signal(int signal) {
    if (signal == SIGCHLD || signal == SIGPIPE || signal == SIGXFSZ || signal == SIGHUP) return;
    if (!told_to_quit_) told_to_quit_ = os::now().steady;
    if (RunningAttempt* attempt = running())
      attempt->stop(Reason::Lost, "its pod was told to stop, as when it is deleted, evicted or preempted");
  }

  /// Closing the old connection ends its relay.
  void accept_daemon() {
    auto caller = accept_channel(listener_.get());
    if (!caller) return;
    daemon_ = std::move(caller);
    next_offset_.reset();
    has_unsent_status_ = true;
  }

  void take_orders() {
    const bool is_connected = daemon_->receive();
    while (auto order = daemon_->next(take_pod_order)) take_order(std::move(*order));
    if (is_connected) return;
    daemon_.reset();
    daemon_left_at_ = os::now().steady;
  }

  void take_order(PodOrder order) {
    const bool is_stop = order.stop || order.forget;
    if (order.log_from) next_offset_ = order.log_from;
    if (order.forget) is_forgotten_ = true;
    if (RunningAttempt* attempt = running(); attempt != nullptr && is_stop) attempt->stop(std::nullopt, "");
    if (attempt_ || told_to_quit_ || (!is_stop && !order.start)) return;
    if (is_stop) {
      attempt_.emplace(order.key);
    } else {
      attempt_.emplace(std::move(*order.start), layout_);
    }
    has_unsent_status_ = true;
  }

  void advance() {
    if (running() == nullptr) {
      // The first process of a container also inherits the orphans of whatever else was started in it.
      while (::waitpid(-1, nullptr, WNOHANG | __WALL) > 0) {
      }
      return;
    }
    if (attempt_->advance()) has_unsent_status_ = true;
    // A task that has cleared out the folders around its `TMPDIR` must not put its result out of reach.
    if (running() == nullptr && ::access(layout_.socket().c_str(), F_OK) < 0)
      listener_ = os::listen_at(layout_.socket(), 0600);
  }

  /// Returns when the next chunk of the log is to be sent, if there is one and the channel has room for it.
  [[nodiscard]] std::optional<SteadyTime> chunk_due() const {
    const logscan::LogWriter* log = attempt_ ? attempt_->log() : nullptr;
    if (log == nullptr || !daemon_ || daemon_->has_unsent() || !next_offset_ || *next_offset_ >= log->size())
      return std::nullopt;
    const bool is_urgent = attempt_->ended_at() || log->size() - *next_offset_ >= kLargestChunk;
    return is_urgent ? last_chunk_at_ : last_chunk_at_ + kPauseBetweenSmallChunks;
  }

  /// At most one status and one chunk are on their way, so a daemon that does not read costs no memory, and never holds
  /// the task up.
  void send() {
    if (!daemon_) return;
    daemon_->flush();
    if (daemon_->has_unsent()) return;
    const SteadyTime now = os::now().steady;
    const auto due = chunk_due();
    if (std::exchange(has_unsent_status_, false)) {
      PodStatus status{.pod_uid = pod_uid_, .clock = now};
      if (attempt_) attempt_->describe(status);
      daemon_->queue(encode(PodMessage{.status = std::move(status)}));
    }
    if (due && now >= *due) {
      logscan::LogChunk chunk = attempt_->log()->read(*next_offset_, kLargestChunk);
      next_offset_ = chunk.offset + std::ssize(chunk.bytes);
      last_chunk_at_ = now;
      daemon_->queue(encode(PodMessage{.log = std::move(chunk)}));
    }
    daemon_->flush();
  }

  const PodLayout& layout_;
  std::string pod_uid_ = os::environment(kPodUidVariable).value_or("");
  /// A container is stopped with its image's STOPSIGNAL, and common images name each of those after the first four.
  os::Signals signals_{SIGCHLD, SIGPIPE, SIGXFSZ, SIGHUP,   SIGTERM, SIGINT,
                       SIGQUIT, SIGUSR1, SIGUSR2, SIGWINCH, SIGPWR,  SIGRTMIN + 3};
  os::Fd listener_;
  std::optional<PodAttempt> attempt_;
  std::optional<SteadyTime> told_to_quit_;
  bool is_forgotten_ = false;

  std::optional<Channel> daemon_;
  SteadyTime daemon_left_at_;
  bool has_unsent_status_ = false;
  std::optional<Bytes> next_offset_;
  SteadyTime last_chunk_at_;
};

/// Returns false if a worker has run in this pod before. A daemon sends its job to any worker that says it has had
/// none, so the note must outlast even a power cut.
bool note_first_start(const PodLayout& layout) {
  const os::Fd note = os::try_open(layout.work_folder() / "started", O_WRONLY | O_CREAT | O_EXCL);
  if (!note && errno == EEXIST) return false;
  if (!note || ::fsync(os::open_file(layout.work_folder(), O_RDONLY).get()) < 0)
    os::throw_errno("cannot write to " + layout.work_folder().string());
  return true;
}

}  // namespace

int run_pod_worker(const PodLayout& layout) {
  if (!note_first_start(layout)) {
    std::fputs("this container has run before, and its task must not run twice\n", stderr);
    return kStartedAgain;
  }
  // With `shareProcessNamespace`, this is not process 1.
  os::checked(::prctl(PR_SET_CHILD_SUBREAPER, 1), "cannot become a subreaper");
  return PodWorker(layout).run();
}

}  // namespace dagward::worker
