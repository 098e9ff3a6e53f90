#include "worker/pool/survivors.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <set>

#include "dagward/model/text.hpp"
#include "worker/attempt/runtimes.hpp"
#include "worker/cgroup/attempt_cgroup.hpp"
#include "worker/files/attempt_mark.hpp"
#include "worker/files/scratch.hpp"
#include "worker/files/worker_files.hpp"
#include "worker/pool/worker_process.hpp"
#include "worker/process/tree.hpp"

namespace dagward::worker {
namespace {

bool has_marked_limit(const os::Process& process, const Status& status) {
  // The worker has the mark too, and is not part of its task.
  if (process.name == kWorkerName) return false;
  return mark_on(process.pid) == mark_of(status.run_folder, status.scratch);
}

bool has_log_as_output(const os::Process& process, const Status& status) {
  return std::ranges::any_of(std::array{"fd/1", "fd/2"}, [&](const char* descriptor) {
    std::error_code unreadable;
    const os::Path target = std::filesystem::read_symlink(os::proc_path(process.pid, descriptor), unreadable);
    return target == fmt::format("pipe:[{}]", status.log_pipe);
  });
}

bool has_output_variable(const os::Process& process, const Status& status) {
  const auto variables = os::read_proc_file(process.pid, "environ", 8 * kMiB);
  return variables && variables->contains("DAGWARD_OUTPUT=" + output_path(status.scratch) + '\0');
}

bool bears_mark(const os::Process& process, const Status& status) {
  if (process.pid == status.leader && process.start_time == status.leader_start_time) return true;
  if (process.start_time < status.leader_start_time) return false;
  if (has_log_as_output(process, status) || has_marked_limit(process, status)) return true;
  // A daemon in a container may give its tasks the same paths.
  const os::Path folder = os::Path(status.scratch).parent_path();
  return has_output_variable(process, status) && origin_of(process, folder, folder) != Origin::OtherHome;
}

}  // namespace

void mark_worker(pid_t worker, const Job& job) {
  // Such a task is found by its handle, and the helpers that its runtime's client leaves behind serve other tasks too.
  if (runtime_for(job).traits().outlives_worker) return;
  const rlimit limit{.rlim_cur = mark_of(job.run_folder, job.scratch), .rlim_max = RLIM_INFINITY};
  ::prlimit(worker, RLIMIT_LOCKS, &limit, nullptr);
}

std::vector<os::Process> find_survivors(const Status& status) {
  if (status.boot != os::boot_id()) return {};
  const std::vector<os::Process> processes = all_processes();
  // A task starts a session of its own, so whoever shares a session with one of its processes is one too.
  std::set<pid_t> sessions;
  for (const os::Process& process : processes) {
    if (bears_mark(process, status)) sessions.insert(process.session);
  }
  sessions.erase(::getsid(0));
  sessions.erase(0);
  const std::set<pid_t> in_cgroup =
      status.cgroup.empty() ? std::set<pid_t>() : pids_of(processes_in_cgroup(status.cgroup));
  return with_descendants(processes, [&](const os::Process& each) {
    return sessions.contains(each.session) || in_cgroup.contains(each.pid);
  });
}

bool kill_survivors(const Status& status) {
  const auto survivors = find_survivors(status);
  for (const os::Process& process : survivors) os::signal_process(process, SIGKILL);
  // A process that was made after the others had been listed is found only here.
  if (!status.cgroup.empty() && status.boot == os::boot_id() && !kill_and_remove_cgroup(status.cgroup)) return true;
  return !survivors.empty();
}

}  // namespace dagward::worker
