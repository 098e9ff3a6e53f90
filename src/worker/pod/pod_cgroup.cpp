#include "worker/pod/pod_cgroup.hpp"

#include "worker/cgroup/cgroup_usage.hpp"

namespace dagward::worker {
namespace {

std::optional<Duration> cpu_time_of(const os::Cgroup& cgroup) { return CgroupCounters(cgroup).cpu_time(); }

}  // namespace

PodCgroup::PodCgroup(const os::Path& process)
    : memory_(os::find_cgroup("memory", process)),
      cpu_(os::find_cgroup("cpuacct", process)),
      earlier_kills_(memory_ ? CgroupCounters(*memory_).oom_kills() : 0),
      earlier_cpu_time_(cpu_.and_then(cpu_time_of)) {}

bool PodCgroup::has_run_out_of_memory() const {
  return memory_ && CgroupCounters(*memory_).oom_kills() > earlier_kills_;
}

void PodCgroup::complete(TaskEnd& end, Bytes limit) const {
  if (const auto used = cpu_.and_then(cpu_time_of); used && earlier_cpu_time_)
    end.cpu_time = *used - *earlier_cpu_time_;
  if (!memory_) return;
  if (const auto peak = CgroupCounters(*memory_).peak_memory(end.peak_memory.value_or(0))) end.peak_memory = peak;
  if (!has_run_out_of_memory()) return;
  end.reason = Reason::Memory;
  end.cause =
      own_limit_cause(*memory_, limit).value_or("the kernel killed it, because its pod or its node ran out of memory");
}

}  // namespace dagward::worker
