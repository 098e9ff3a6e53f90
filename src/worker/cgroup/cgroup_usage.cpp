#include "worker/cgroup/cgroup_usage.hpp"

#include <algorithm>

namespace dagward::worker {
namespace {

/// The figures of the cache are slow to read, and make no difference to a peak as small as this.
constexpr Bytes kSmallPeak = 8 * kMiB;

}  // namespace

Bytes memory_held(const os::Path& folder) {
  const auto figure = [&](const char* name) { return os::read_cgroup_number(folder / "memory.stat", name); };
  if (const auto anonymous = figure("anon")) return *anonymous + figure("shmem").value_or(0);
  // These are the names in version 1.
  return figure("total_rss").value_or(0) + figure("total_shmem").value_or(0);
}

CgroupCounters::CgroupCounters(os::Cgroup cgroup) : cgroup_(std::move(cgroup)) {
  const os::Path& folder = cgroup_.folder;
  const bool is_first = cgroup_.version == 1;
  peak_ = os::CgroupNumber(folder / (is_first ? "memory.max_usage_in_bytes" : "memory.peak"));
  cpu_time_ =
      is_first ? os::CgroupNumber(folder / "cpuacct.usage") : os::CgroupNumber(folder / "cpu.stat", "usage_usec");
  oom_kills_ = os::CgroupNumber(folder / (is_first ? "memory.oom_control" : "memory.events"), "oom_kill");
}

std::optional<Bytes> CgroupCounters::peak_memory(Bytes largest_process) const {
  const std::optional<Bytes> peak = peak_with_cache();
  if (!peak || *peak <= kSmallPeak) return peak;
  Bytes cache = 0;
  for (const char* list : {"active_file", "inactive_file"})
    cache += os::read_cgroup_number(cgroup_.folder / "memory.stat", list).value_or(0);
  return std::max(*peak - cache, std::min(largest_process, *peak));
}

std::optional<Duration> CgroupCounters::cpu_time() const {
  const auto used = cpu_time_.read();
  if (!used) return std::nullopt;
  const bool is_in_nanoseconds = cgroup_.version == 1;
  return std::chrono::microseconds(is_in_nanoseconds ? *used / 1000 : *used);
}

std::optional<std::string> own_limit_cause(const os::Cgroup& cgroup, Bytes limit) {
  const bool has_met_limit = cgroup.version == 1 ? CgroupCounters(cgroup).peak_with_cache() > limit - kMiB
                                                 : os::read_cgroup_number(cgroup.folder / "memory.events", "oom") > 0;
  if (limit == 0 || !has_met_limit) return std::nullopt;
  return "it needed more than its 'memory' of " + format_size(limit);
}

}  // namespace dagward::worker
