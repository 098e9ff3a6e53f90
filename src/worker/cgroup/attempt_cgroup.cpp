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

/// The peak of a cgroup cannot be set back, so this is how far that of an earlier attempt may raise a later one's.
constexpr Bytes kLargestPeakForReuse = 2 * kMiB;

/// Returns the cgroup and those that the task has made below it, with each before its children.
std::vector<os::Path> cgroups_from(const os::Path& folder) {
  std::vector<os::Path> folders{folder};
  std::error_code gone;
  for (std::filesystem::recursive_directory_iterator entry(folder, gone), end; entry != end; entry.increment(gone)) {
    if (entry->is_directory(gone)) folders.push_back(entry->path());
  }
  return folders;
}

os::Cgroup cgroup_at(const os::Path& folder) {
  struct statfs file_system{};
  ::statfs(folder.c_str(), &file_system);
  return {.folder = folder, .version = file_system.f_type == CGROUP2_SUPER_MAGIC ? 2 : 1};
}

}  // namespace

AttemptCgroup::Folder::Folder(os::Path where) : path(std::move(where)) {
  const auto make = [&] { return ::mkdir(path.c_str(), 0755) == 0; };
  if (!make()) {
    remove_cgroup(path);
    if (!make()) os::throw_errno("cannot create the cgroup " + path.string());
  }
  handle = os::try_open(path, O_PATH | O_DIRECTORY);
}

AttemptCgroup::Folder::~Folder() { remove_cgroup(path); }

AttemptCgroup::AttemptCgroup(const os::Path& folder, Bytes limit)
    : folder_(folder), entrance_(cgroup_at(folder)), counters_(get()), limit_(limit) {
  // This has the kernel kill the whole attempt, so that no part of it goes on without the rest.
  if (get().version == 2) os::write_cgroup_setting(folder / "memory.oom.group", "1");
  const os::Path limit_file = folder / (get().version == 1 ? "memory.limit_in_bytes" : "memory.max");
  if (limit == 0) {
    kernel_limit_ = os::CgroupNumber(limit_file);
    first_kernel_limit_ = kernel_limit_.read();
  } else if (!os::write_cgroup_setting(limit_file, std::to_string(limit))) {
    os::throw_errno("cannot limit the memory of the cgroup " + folder.string());
  }
}

std::optional<Duration> AttemptCgroup::cpu_time() const {
  return counters_.cpu_time().transform([this](Duration total) { return total - earlier_cpu_time_; });
}

// A task may have set a limit on its own cgroup, or made others below it, each of which adds a link.
bool AttemptCgroup::pass_on(const std::string& folder, Bytes limit) {
  struct stat status{};
  if (limit != 0 || limit_ != 0 || folder != folder_.path.native() ||
      counters_.peak_with_cache() > kLargestPeakForReuse || kernel_limit_.read() != first_kernel_limit_ ||
      ::fstat(folder_.handle.get(), &status) < 0 || status.st_nlink > 2)
    return false;
  earlier_cpu_time_ = counters_.cpu_time().value_or(Duration());
  return true;
}

std::optional<AttemptCgroup>& cgroup_of_worker() {
  static std::optional<AttemptCgroup> cgroup;
  return cgroup;
}

std::string AttemptCgroup::out_of_memory_cause() const {
  return own_limit_cause(get(), limit_)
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

bool kill_and_remove_cgroup(const os::Path& folder) {
  kill_cgroup(folder);
  if (!processes_in_cgroup(folder).empty()) return false;
  remove_cgroup(folder);
  return true;
}

}  // namespace dagward::worker
