#include "worker/cgroup/cgroup_usage.hpp"

#include <algorithm>

namespace dagward::worker {
namespace {

/// The figures of the cache are slow to read, and make no difference to a peak as small as this.
constexpr Bytes kSmallPeak = 8 * kMiB;

std::optional<Bytes> peak_with_cache(const os::Cgroup& cgroup) {
  return os::read_cgroup_number(cgroup.folder / (cgroup.version == 1 ? "memory.max_usage_in_bytes" : "memory.peak"));
}

}  // namespace

Bytes memory_held(const os::Path& folder) {
  const auto figure = [&](const char* name) { return os::read_cgroup_number(folder / "memory.stat", name); };
  if (const auto anonymous = figure("anon")) return *anonymous + figure("shmem").value_or(0);
  // These are the names in version 1.
  return figure("total_rss").value_or(0) + figure("total_shmem").value_or(0);
}

std::optional<Bytes> peak_memory_of(const os::Cgroup& cgroup, Bytes largest_process) {
  const std::optional<Bytes> peak = peak_with_cache(cgroup);
  if (!peak || *peak <= kSmallPeak) return peak;
  Bytes cache = 0;
  for (const char* list : {"active_file", "inactive_file"})
    cache += os::read_cgroup_number(cgroup.folder / "memory.stat", list).value_or(0);
  return std::max(*peak - cache, std::min(largest_process, *peak));
}

std::optional<Duration> cpu_time_of(const os::Cgroup& cgroup) {
  const bool is_in_nanoseconds = cgroup.version == 1;
  const auto used = is_in_nanoseconds ? os::read_cgroup_number(cgroup.folder / "cpuacct.usage")
                                      : os::read_cgroup_number(cgroup.folder / "cpu.stat", "usage_usec");
  if (!used) return std::nullopt;
  return std::chrono::microseconds(is_in_nanoseconds ? *used / 1000 : *used);
}

std::int64_t oom_kills_in(const os::Cgroup& cgroup) {
  const char* events = cgroup.version == 1 ? "memory.oom_control" : "memory.events";
  return os::read_cgroup_number(cgroup.folder / events, "oom_kill").value_or(0);
}

std::optional<std::string> own_limit_cause(const os::Cgroup& cgroup, Bytes limit) {
  const bool has_met_limit = cgroup.version == 1 ? peak_with_cache(cgroup) > limit - kMiB
                                                 : os::read_cgroup_number(cgroup.folder / "memory.events", "oom") > 0;
  if (limit == 0 || !has_met_limit) return std::nullopt;
  return "it needed more than its 'memory' of " + format_size(limit);
}

}  // namespace dagward::worker
