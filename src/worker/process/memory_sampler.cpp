#include "worker/process/memory_sampler.hpp"

#include <unistd.h>

#include <algorithm>

#include "worker/process/tree.hpp"

namespace dagward::worker {

Bytes MemorySampler::sample() {
  const std::vector<pid_t> pids = os::list_pids();
  std::vector<pid_t> unknown;
  std::ranges::set_difference(pids, unrelated_, std::back_inserter(unknown));
  const std::vector<os::Process> seen = find_processes(unknown);
  const std::vector<os::Process> ours = own_descendants(seen);

  // A process whose parent ended during the scan cannot be traced either way, and is read again next time.
  const auto unrelated = with_descendants(seen, [&, self = ::getpid()](const os::Process& process) {
    return process.pid != self && process.parent != self &&
           (process.parent == 0 || std::ranges::binary_search(unrelated_, process.parent));
  });
  std::erase_if(unrelated_, [&](pid_t pid) { return !std::ranges::binary_search(pids, pid); });
  for (const os::Process& process : unrelated) unrelated_.push_back(process.pid);
  std::ranges::sort(unrelated_);
  std::erase_if(unrelated_, [own = pids_of(ours)](pid_t pid) { return own.contains(pid); });

  Bytes total = 0;
  for (const os::Process& process : ours) total += process.resident;
  // Dividing up shared pages walks page tables, so it is done only if the quick sum would be a new peak.
  if (total > peak_ && ours.size() > 1) {
    total = 0;
    for (const os::Process& process : ours) total += os::proportional_memory(process);
  }
  return peak_ = std::max(peak_, total);
}

}  // namespace dagward::worker
