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

/// The figures of the cache are slow to read, and make no difference to a peak as small as this.
constexpr Bytes kSmallPeak = 8 * kMiB;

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
  if (limit == 0 || os::write_cgroup_setting(file("memory.limit_in_bytes", "memory.max"), std::to_string(limit)))
    return;
  const int error = errno;
  remove_cgroup(folder);
  throw std::system_error(error, std::generic_category(), "cannot limit the memory of the cgroup " + folder.string());
}

AttemptCgroup::~AttemptCgroup() { remove_cgroup(cgroup_.folder); }

os::Path AttemptCgroup::file(const char* in_version_1, const char* in_version_2) const {
  return cgroup_.folder / (cgroup_.version == 1 ? in_version_1 : in_version_2);
}

std::string AttemptCgroup::out_of_memory_cause() const {
  const bool has_met_limit = cgroup_.version == 1 ? peak_with_cache() > limit_ - kMiB
                                                  : os::read_cgroup_number(cgroup_.folder / "memory.events", "oom") > 0;
  if (limit_ > 0 && has_met_limit) return "it needed more than its 'memory' of " + format_size(limit_);
  return "the kernel killed it, because the tasks together needed more than 'memory_budget' or than the machine has";
}

std::optional<Bytes> AttemptCgroup::peak_with_cache() const {
  return os::read_cgroup_number(file("memory.max_usage_in_bytes", "memory.peak"));
}

std::optional<Bytes> AttemptCgroup::peak_memory(Bytes largest_process) const {
  const std::optional<Bytes> peak = peak_with_cache();
  if (!peak || *peak <= kSmallPeak) return peak;
  Bytes cache = 0;
  for (const char* list : {"active_file", "inactive_file"})
    cache += os::read_cgroup_number(cgroup_.folder / "memory.stat", list).value_or(0);
  return std::max(*peak - cache, std::min(largest_process, *peak));
}

std::optional<Duration> AttemptCgroup::cpu_time() const {
  const auto used =
      cgroup_.version == 2 ? os::read_cgroup_number(cgroup_.folder / "cpu.stat", "usage_usec") : std::nullopt;
  return used ? std::optional<Duration>(std::chrono::microseconds(*used)) : std::nullopt;
}

Bytes memory_held(const os::Path& folder) {
  const auto figure = [&](const char* name) { return os::read_cgroup_number(folder / "memory.stat", name); };
  if (const auto anonymous = figure("anon")) return *anonymous + figure("shmem").value_or(0);
  // These are the names in version 1.
  return figure("total_rss").value_or(0) + figure("total_shmem").value_or(0);
}

bool has_run_out_of_memory(const os::Cgroup& cgroup) {
  return os::read_cgroup_number(cgroup.folder / (cgroup.version == 1 ? "memory.oom_control" : "memory.events"),
                                "oom_kill") > 0;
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
