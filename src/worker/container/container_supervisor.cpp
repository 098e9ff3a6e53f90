#include "worker/container/container_supervisor.hpp"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "dagward/os/file_tree.hpp"
#include "dagward/worker/container_cli.hpp"
#include "worker/container/container_request.hpp"
#include "worker/files/scratch.hpp"

namespace dagward::worker {
namespace {

constexpr Duration kFirstPause = 250ms;
constexpr Duration kLongestPause = 10s;

/// For any uid inside. Other accounts of the machine cannot pass through the folders above these.
void open_files_to_container(const Job& job) {
  const auto set_mode = [](const std::string& path, mode_t mode) {
    if (::chmod(path.c_str(), mode) < 0) os::throw_errno("cannot open " + path + " to the container");
  };
  // An earlier container may have made it its own. What an earlier task has mounted there keeps its own mode.
  struct stat status{};
  const bool is_open = ::stat(job.run_dir.c_str(), &status) == 0 && (status.st_mode & 0777) == 0777;
  if (!is_open && !os::leads_elsewhere(job.run_dir)) set_mode(job.run_dir, 0777);
  set_mode(job.scratch, 01777);
  set_mode(output_path(job.scratch), 0666);
  if (job.script.empty()) return;
  os::write_at(os::open_file(script_path(job.scratch), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW), 0, job.script);
  set_mode(script_path(job.scratch), 0644);
}

/// The same container, with the machine's programs and libraries over its own, for an image that has no `chmod`.
ContainerHandle with_programs_of_machine(ContainerHandle handle) {
  for (const char* folder : {"/usr", "/bin", "/lib", "/lib64"}) {
    if (::access(folder, X_OK) == 0) handle.client.options.push_back(mount_option(folder, folder) + ",readonly");
  }
  handle.client.options.emplace_back("--env=PATH=/usr/bin:/bin");
  return handle;
}

/// The change of modes would go on into a mount, so a folder that holds one is left as it is. Its removal says so
/// later.
Result<void> release_files(ContainerHandle handle, const std::stop_token& stop) {
  if (::geteuid() == 0) return {};
  std::erase_if(handle.folders,
                [](const std::string& folder) { return os::leads_elsewhere(folder) || os::holds_mount(folder); });
  auto released = container_of(handle)->release_files(stop);
  if (released || container_of(with_programs_of_machine(std::move(handle)))->release_files(stop)) return {};
  return released;
}

}  // namespace

bool clear_away(Container& container, const ContainerHandle& handle, const std::stop_token& stop, const Warn& warn) {
  for (Duration pause = kFirstPause; !stop.stop_requested(); pause = std::min(2 * pause, kLongestPause)) {
    const auto removed = container.remove(stop);
    if (removed) {
      if (const auto released = release_files(handle, stop); !released) warn(released.error());
      return true;
    }
    warn("the attempt, and any retry, waits until its container is known to be gone; " + removed.error());
    rest(stop, pause);
  }
  return false;
}

ContainerSupervisor::ContainerSupervisor(const Job& job, int log)
    : handle_(job.container.value_or(ContainerJob{}).handle), container_(container_of(handle_)) {
  open_files_to_container(job);
  thread_ = std::jthread([this, &job, log](const std::stop_token& quitting) {
    ::prctl(PR_SET_CHILD_SUBREAPER, 0);
    see_through(job, log, quitting);
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    tell([](ChangeNotice& news) { news.is_gone = true; });
  });
}

ContainerSupervisor::~ContainerSupervisor() {
  terminate();
  kill();
}

ContainerSupervisor::ChangeNotice ContainerSupervisor::news() const {
  const std::scoped_lock lock(mutex_);
  return news_;
}

void ContainerSupervisor::tell(const std::function<void(ChangeNotice&)>& change) {
  const std::scoped_lock lock(mutex_);
  change(news_);
  ::kill(::getpid(), SIGCHLD);
}

void ContainerSupervisor::see_through(const Job& job, int log, const std::stop_token& quitting) {
  const auto digest = container_->create(job, log, terminating_.get_token());
  if (!digest || terminating_.stop_requested()) {
    if (!digest) tell([&](ChangeNotice& news) { news.end = {.reason = Reason::StartError, .cause = digest.error()}; });
    // Nothing has run, so an engine that is away need not hold the attempt.
    std::ignore = container_->remove(quitting);
    return;
  }
  tell([&](ChangeNotice& news) { news.image_digest = *digest; });
  container_->start();
  if (!await_end(terminating_.get_token()) && !killing_.stop_requested()) {
    container_->terminate(killing_.get_token());
    await_end(killing_.get_token());
  }
  clear_away(*container_, handle_, quitting,
             [this](const std::string& words) { tell([&](ChangeNotice& n) { n.warning = words; }); });
}

bool ContainerSupervisor::await_end(const std::stop_token& stop) {
  for (Duration pause = kFirstPause; !stop.stop_requested(); pause = std::min(2 * pause, kLongestPause)) {
    const auto end = container_->wait(stop);
    if (end) {
      tell([&](ChangeNotice& news) { news.end = *end; });
      return true;
    }
    if (!stop.stop_requested()) tell([&](ChangeNotice& news) { news.warning = end.error(); });
    rest(stop, pause);
  }
  return false;
}

}  // namespace dagward::worker
