#include "worker/cgroup/attempt_cgroup.hpp"

#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <ranges>

#include "dagward/model/text.hpp"

namespace dagward::worker {
namespace {

/// Returns the cgroup and those that the task has made below it, with each before its children.
std::vector<os::Path> cgroups_from(const os::Path& folder) {
  std::vector<os::Path> folders{folder};
  std::error_code gone;
  for (std::filesystem::recursive_directory_iterator entry(folder, gone), end; entry != end; entry.increment(gone)) {
    if (entry->is_directory(gone)) folders.push_back(entry->path());
  }
  return folders;
}

}  // namespace

AttemptCgroup::AttemptCgroup(const os::Path& folder, Bytes limit) : cgroup_{.folder = folder}, limit_(limit) {
  const auto make = [&] { return ::mkdir(folder.c_str(), 0755) == 0; };
  if (!make()) {
    remove_cgroup(folder);
    if (!make()) os::throw_errno("cannot create the cgroup " + folder.string());
  }
  struct statfs file_system{};
  ::statfs(folder.c_str(), &file_system);
  cgroup_.version = file_system.f_type == CGROUP2_SUPER_MAGIC ? 2 : 1;
  // This has the kernel kill the whole attempt, so that no part of it goes on without the rest.
  if (cgroup_.version == 2) os::write_cgroup_setting(folder / "memory.oom.group", "1");
  const os::Path limit_file = folder / (cgroup_.version == 1 ? "memory.limit_in_bytes" : "memory.max");
  if (limit == 0 || os::write_cgroup_setting(limit_file, std::to_string(limit))) return;
  const int error = errno;
  remove_cgroup(folder);
  throw std::system_error(error, std::generic_category(), "cannot limit the memory of the cgroup " + folder.string());
}

AttemptCgroup::~AttemptCgroup() { remove_cgroup(cgroup_.folder); }

std::string AttemptCgroup::out_of_memory_cause() const {
  return own_limit_cause(cgroup_, limit_)
      .value_or(
          "the kernel killed it, because the tasks together needed more than 'memory_budget' or than the machine has");
}

std::vector<os::Process> processes_in_cgroup(const os::Path& folder) {
  std::vector<os::Process> processes;
  for (const os::Path& each : cgroups_from(folder)) {
    const std::string pids = os::try_read_file(each / "cgroup.procs", kGiB).value_or("");
    for (const std::string_view line : split(pids, '\n')) {
      const auto pid = parse_integer(line);
      auto process = pid ? os::find_process(static_cast<pid_t>(*pid)) : std::nullopt;
      if (process && !process->dead) processes.push_back(std::move(*process));
    }
  }
  return processes;
}

void kill_cgroup(const os::Path& folder) {
  if (os::write_cgroup_setting(folder / "cgroup.kill", "1")) return;
  for (const os::Process& process : processes_in_cgroup(folder)) os::signal_process(process, SIGKILL);
}

void remove_cgroup(const os::Path& folder) {
  if (::rmdir(folder.c_str()) == 0 || errno == ENOENT) return;
  const std::vector<os::Path> folders = cgroups_from(folder);
  for (const os::Path& each : folders | std::views::reverse) ::rmdir(each.c_str());
}

}  // namespace dagward::worker
