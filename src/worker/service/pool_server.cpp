#include "worker/service/pool_server.hpp"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "dagward/os/scheduling.hpp"
#include "worker/pool/local_pool.hpp"

namespace dagward::worker {
namespace {

constexpr struct flock kWholeFile{.l_type = F_WRLCK, .l_whence = SEEK_SET};

bool has_hung_up(const Channel& daemon) {
  pollfd wait{daemon.fd(), POLLRDHUP, 0};
  return ::poll(&wait, 1, 0) > 0;
}

/// Returns 0 if the file is not locked.
pid_t holder_of(const os::Fd& file) {
  struct flock lock = kWholeFile;
  os::checked(::fcntl(file.get(), F_GETLK, &lock), "cannot lock the folder of workers");
  return lock.l_type == F_UNLCK ? 0 : lock.l_pid;
}

/// `/proc` may hide a service from its own account, so it is the lock that proves the pid to be still the holder's.
void kill_holder(const os::Fd& file) {
  const pid_t holder = holder_of(file);
  const os::Fd handle(static_cast<int>(::syscall(SYS_pidfd_open, holder, 0)));
  if (handle && holder_of(file) == holder) ::syscall(SYS_pidfd_send_signal, handle.get(), SIGKILL, nullptr, 0);
}

/// Takes the lock that lets one service at a time use the folder, and kills a service that still has it. That one's
/// daemon has gone or has given up on it, and its unread orders could start an attempt a second time. The result is
/// empty if it is this service that has been given up on.
os::Fd take_place_of_earlier_service(const os::Path& folder, const Channel& daemon) {
  os::Fd file = os::open_file(folder / "service.lock", O_RDWR | O_CREAT | O_NOFOLLOW);
  while (!has_hung_up(daemon)) {
    if (struct flock lock = kWholeFile; ::fcntl(file.get(), F_SETLK, &lock) == 0) return file;
    kill_holder(file);
    ::poll(nullptr, 0, 5);
  }
  return {};
}

/// Carries the daemon's orders out on a local pool, and sends back what the pool says.
class PoolServer {
 public:
  PoolServer(os::Loop& loop, Channel channel, const os::Path& folder, std::uint64_t open_files)
      : loop_(loop),
        open_files_(open_files),
        daemon_(loop, std::move(channel), [this] { receive(); }),
        pool_(loop, folder,
              {.prepare_job = std::bind_front(&PoolServer::prepare_job, this),
               .report = [this](const Report& report) { tell({.report = report}); },
               .outcome = [this](const Outcome& outcome) { tell({.outcome = outcome}); },
               .warning = [this](const std::string& text) { tell({.warning = text}); },
               .changed = [this] { flush_soon(); }},
              true) {}

  void carry_out(ServiceOrder order) {
    if (order.memory_budget) pool_.set_memory_budget(*order.memory_budget);
    if (order.reconcile) {
      ++reconciliations_;
      pool_.reconcile(std::move(*order.reconcile));
    }
    pool_.settle(order.settle);
    for (const AttemptKey key : order.settle) receivers_.erase(key);
    is_job_coming_ = true;
    pool_.start(std::move(order.start));
    is_job_coming_ = false;
    for (PreparedJob& prepared : order.jobs) hand_over(std::move(prepared));
    if (order.stop) pool_.stop(*order.stop);
    if (order.wants_state) told_state_.reset();
    flush_soon();
  }

  void receive() {
    const bool is_connected = daemon_.get().receive();
    while (auto order = daemon_.get().next(take_service_order)) carry_out(std::move(*order));
    if (!is_connected) loop_.stop();
  }

 private:
  Pool::PendingJob prepare_job(AttemptKey key, Pool::JobReceiver receive) {
    auto pending = std::make_shared<Pool::JobReceiver>(std::move(receive));
    receivers_[key] = pending;
    if (!is_job_coming_) tell({.wants_job = key});
    return pending;
  }

  void hand_over(PreparedJob prepared) {
    // An operator may have raised the limit on open files for either unit.
    if (prepared.job) prepared.job->open_files = std::max(prepared.job->open_files.value_or(0), open_files_);
    const auto waiting = receivers_.extract(prepared.key);
    const auto receive = waiting ? waiting.mapped().lock() : nullptr;
    if (receive) (*receive)(prepared.job ? Result<Job>(std::move(*prepared.job)) : std::unexpected(prepared.refusal));
  }

  void tell(const ServiceNews& news) {
    daemon_.get().queue(encode(news));
    flush_soon();
  }

  // News that arises together is sent together, and so shares a commit.
  void flush_soon() {
    if (std::exchange(is_flush_posted_, true)) return;
    loop_.post([this] {
      is_flush_posted_ = false;
      // Once it has named its attempts, the daemon knows by itself which of them have ended.
      const PoolState state{reconciliations_, pool_.is_adopting(), pool_.has_strays(),
                            reconciliations_ == 0 && pool_.has_unfinished_attempts(), pool_.cgroup()};
      if (std::exchange(told_state_, state) != state) daemon_.get().queue(encode(ServiceNews{.state = state}));
      daemon_.flush();
    });
  }

  os::Loop& loop_;
  std::uint64_t open_files_;
  WatchedChannel daemon_;
  std::map<AttemptKey, std::weak_ptr<Pool::JobReceiver>> receivers_;
  bool is_job_coming_ = false;
  bool is_flush_posted_ = false;
  int reconciliations_ = 0;
  std::optional<PoolState> told_state_;
  LocalPool pool_;
};

}  // namespace

void serve_pool(Channel channel, ServiceOrder first) {
  const os::Fd lock = take_place_of_earlier_service(first.pool_folder, channel);
  if (!lock) return;
  // The pool needs a descriptor for each worker.
  const std::uint64_t open_files = os::raise_limit_on_open_files();
  os::request_short_time_slices(true);
  os::Loop loop;
  PoolServer server(loop, std::move(channel), first.pool_folder, open_files);
  server.carry_out(std::move(first));
  // More orders may have been read together with the first.
  loop.post([&] { server.receive(); });
  loop.run();
}

}  // namespace dagward::worker
