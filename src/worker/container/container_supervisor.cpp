#include "worker/container/container_supervisor.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "worker/container/file_access.hpp"
#include "worker/files/container_files.hpp"

namespace dagward::worker {
namespace {

constexpr Duration kFirstPause = 250ms;
constexpr Duration kLongestPause = 10s;

}  // namespace

bool remove_until_gone(Container& container, const std::stop_token& stop, const WarningHandler& warn) {
  for (Duration pause = kFirstPause; !stop.stop_requested(); pause = std::min(2 * pause, kLongestPause)) {
    const auto removed = container.remove(stop);
    if (removed) {
      if (const auto opened = open_files_of_container(container.handle(), stop); !opened) warn(opened.error());
      return true;
    }
    warn("the attempt, and any retry, waits until its container is known to be gone; " + removed.error());
    rest(stop, pause);
  }
  return false;
}

ContainerSupervisor::ContainerSupervisor(const Job& job, int log)
    : container_(job.container.value().handle, job.take_over.value_or(TakeOver{}).container_cgroup) {
  if (job.take_over) {
    snapshot_.image_digest = job.take_over->image_digest;
    snapshot_.runtime_id = job.take_over->runtime_id;
    snapshot_.is_attaching = true;
  } else {
    open_files_to_container(job);
  }
  thread_ = std::jthread([this, &job, log](const std::stop_token& quitting) {
    ::prctl(PR_SET_CHILD_SUBREAPER, 0);
    run_container(job, log, quitting);
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    publish([this] { snapshot_.phase = TaskPhase::Gone; });
  });
}

ContainerSupervisor::~ContainerSupervisor() {
  terminating_.request_stop();
  killing_.request_stop();
}

TaskSnapshot ContainerSupervisor::poll() {
  const std::scoped_lock lock(mutex_);
  return snapshot_;
}

bool ContainerSupervisor::terminate() {
  terminating_.request_stop();
  return true;
}

void ContainerSupervisor::kill() { killing_.request_stop(); }

void ContainerSupervisor::complete_handle(Status& status) const {
  const std::scoped_lock lock(mutex_);
  status.container_cgroup = cgroup_;
}

TaskEnd ContainerSupervisor::end(std::string_view log_tail) const {
  const std::scoped_lock lock(mutex_);
  TaskEnd ending = end_;
  if (ending.reason && ending.cause.empty())
    ending.cause = "cannot start its container: " + container_cli_error(log_tail);
  return ending;
}

void ContainerSupervisor::publish(const std::function<void()>& change) {
  const std::scoped_lock lock(mutex_);
  change();
  ::kill(::getpid(), SIGCHLD);
}

void ContainerSupervisor::publish_end(TaskEnd ending) {
  publish([&] {
    snapshot_.phase = TaskPhase::BeingRemoved;
    snapshot_.exit_code = ending.exit_code;
    end_ = std::move(ending);
  });
}

void ContainerSupervisor::publish_warning(const std::string& warning) {
  publish([&] { snapshot_.warning = warning; });
}

bool ContainerSupervisor::create_and_start(const Job& job, int log) {
  const auto digest = container_.create(job, log, terminating_.get_token());
  if (!digest) publish_end({.reason = Reason::StartError, .cause = digest.error()});
  if (!digest || terminating_.stop_requested()) return false;
  publish([&] {
    snapshot_.image_digest = *digest;
    snapshot_.runtime_id = container_.id();
  });
  container_.start();
  return true;
}

bool ContainerSupervisor::take_over(const Job& job, int log) {
  const std::stop_token stop = killing_.get_token();
  for (Duration pause = kFirstPause; !stop.stop_requested(); pause = std::min(2 * pause, kLongestPause)) {
    const auto obstacle = container_.take_over(job, log, stop);
    if (obstacle && !obstacle->empty()) publish_end({.reason = Reason::Lost, .cause = *obstacle});
    if (obstacle) return obstacle->empty();
    publish_warning("its worker died, and another waits to take its container over; " + obstacle.error());
    rest(stop, pause);
  }
  return false;
}

void ContainerSupervisor::run_container(const Job& job, int log, const std::stop_token& quitting) {
  if (!job.take_over && !create_and_start(job, log)) {
    // Nothing has run, so the attempt need not wait for an engine that is unreachable.
    std::ignore = container_.remove(quitting);
    return;
  }
  const bool is_running = !job.take_over || take_over(job, log);
  if (is_running && !wait_for_end(terminating_.get_token()) && !killing_.stop_requested()) {
    container_.terminate(killing_.get_token());
    wait_for_end(killing_.get_token());
  }
  remove_until_gone(container_, quitting, [this](const std::string& warning) { publish_warning(warning); });
}

bool ContainerSupervisor::wait_for_end(const std::stop_token& stop) {
  for (Duration pause = kFirstPause; !stop.stop_requested(); pause = std::min(2 * pause, kLongestPause)) {
    container_.find_cgroup(stop);
    publish([this] { cgroup_ = container_.cgroup(); });
    auto ending = container_.wait(stop);
    if (ending) {
      publish_end(std::move(*ending));
      return true;
    }
    if (!stop.stop_requested()) publish_warning(ending.error());
    publish([this] { snapshot_.is_attaching = false; });
    rest(stop, pause);
  }
  return false;
}

}  // namespace dagward::worker
