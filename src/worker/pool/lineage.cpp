#include "dagward/worker/lineage.hpp"

#include "dagward/model/text.hpp"
#include "dagward/os/file_tree.hpp"
#include "dagward/os/mounts.hpp"
#include "worker/files/attempt_mark.hpp"
#include "worker/files/scratch.hpp"
#include "worker/files/worker_files.hpp"

namespace dagward::worker {
namespace {

bool is_worker_of(const os::Process& process, const os::Path& workers) {
  if (process.name != kWorkerName) return false;
  const std::string line = os::read_proc_file(process.pid, "cmdline", 16 * kKiB).value_or("");
  const auto arguments = split(line, '\0');
  return arguments.size() >= 2 && os::Path(arguments[1]).parent_path() == workers;
}

/// Returns the process and its ancestors, as far as this account may see them.
std::vector<os::Process> ancestry_of(pid_t pid) {
  std::vector<os::Process> ancestry;
  for (auto process = os::find_process(pid); process;) {
    ancestry.push_back(*process);
    process = os::find_process(ancestry.back().parent);
    // An ancestor that has just ended has left its children to another, so the search goes back to the first of them.
    while (!process && !ancestry.empty()) {
      process = os::find_process(ancestry.back().pid);
      if (process && process->parent == ancestry.back().parent) return ancestry;
      ancestry.pop_back();
    }
  }
  return ancestry;
}

}  // namespace

Lineage::Lineage(pid_t pid, const os::Path& workers) {
  for (const os::Process& process : ancestry_of(pid)) {
    is_known_ = true;
    // A task can change its own mark, so its worker's is the one that counts.
    is_below_worker_ = is_worker_of(process, workers);
    if (is_below_worker_) marks_.clear();
    if (const auto mark = mark_on(process.pid)) marks_.insert(*mark);
    if (is_below_worker_) return;
  }
  const std::string mounts = os::read_proc_file(pid, "mountinfo", kGiB).value_or("");
  for (const os::Mount& mount : os::parse_mounts(mounts)) {
    if (mount.point.ends_with(output_path(""))) mounted_outputs_.emplace(mount.point);
  }
}

bool Lineage::belongs_to(const std::string& run_folder, const std::string& scratch) const {
  return marks_.contains(mark_of(run_folder, scratch)) ||
         mounted_outputs_.contains(os::escaped_for_mount_table(output_path(scratch)));
}

}  // namespace dagward::worker
