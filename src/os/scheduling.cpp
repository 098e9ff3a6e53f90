#include "dagward/os/scheduling.hpp"

#include <linux/sched.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

namespace dagward::os {
namespace {

/// `sched_attr`, which Debian 12's C library lacks.
struct Attributes {
  std::uint32_t size;
  std::uint32_t policy;
  std::uint64_t flags;
  std::int32_t nice;
  std::uint32_t priority;
  std::uint64_t turn_nanoseconds;
  std::uint64_t deadline;
  std::uint64_t period;
};

}  // namespace

void request_short_time_slices(bool is_inherited) {
  Attributes attributes{};
  if (::syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) < 0 || attributes.policy != SCHED_OTHER)
    return;
  // The flag that keeps the setting from children would also take a raised priority from them.
  const bool may_be_short = is_inherited || attributes.nice >= 0;
  attributes.turn_nanoseconds = may_be_short ? 100'000 : 0;
  if (may_be_short && !is_inherited) attributes.flags |= SCHED_FLAG_RESET_ON_FORK;
  ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

std::uint64_t raise_limit_on_open_files() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const std::uint64_t before = limit.rlim_cur;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
  return before;
}

}  // namespace dagward::os
