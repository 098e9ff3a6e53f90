// An engine usually keeps a container in a cgroup that cannot be put below the budget's, so no limit of the kernel
// covers the sum. While such a container runs, the pool adds up the kernel's counters, and kills the largest task.

#include <fmt/core.h>

#include "worker/cgroup/attempt_cgroup.hpp"
#include "worker/pool/local_pool.hpp"

namespace dagward::worker {
namespace {

constexpr Duration kBudgetCheckInterval = 100ms;

Bytes memory_of_task(const Status& status) {
  const std::string& cgroup = status.container_cgroup.empty() ? status.cgroup : status.container_cgroup;
  return status.outcome || cgroup.empty() ? 0 : memory_held(cgroup);
}

}  // namespace

bool LocalPool::has_container_outside(const PooledWorker& member) const {
  const Status& status = member.status;
  return !status.outcome && !status.container_cgroup.empty() &&
         !(cgroup_ && cgroup_->contains(status.container_cgroup));
}

void LocalPool::schedule_memory_check(const PooledWorker& member) {
  if (!memory_timer_.is_set() && has_container_outside(member))
    memory_timer_.set(os::now().steady + kBudgetCheckInterval);
}

Bytes LocalPool::memory_of_all_tasks() const {
  Bytes held = cgroup_ ? cgroup_->held() : 0;
  for (const PooledWorker& member : members_) {
    if (has_container_outside(member)) held += memory_of_task(member.status);
  }
  return held;
}

void LocalPool::check_memory() {
  for (const PooledWorker& member : members_) schedule_memory_check(member);
  if (!memory_timer_.is_set() || memory_budget_ == 0 || memory_of_all_tasks() <= memory_budget_) return;
  PooledWorker* largest = nullptr;
  Bytes most = 0;
  Bytes soon_free = 0;
  for (PooledWorker& member : members_) {
    const Bytes held = memory_of_task(member.status);
    if (member.is_killed_for_memory) {
      soon_free += held;
    } else if (held > most) {
      most = held;
      largest = &member;
    }
  }
  // The sum is read again, since a task that has just died is in the first one and not in `soon_free`.
  if (largest == nullptr || memory_of_all_tasks() - soon_free <= memory_budget_) return;
  largest->is_killed_for_memory = true;
  const std::string cause =
      fmt::format("the tasks together needed more than the 'memory_budget' of {}, and it was the largest, with {}",
                  format_size(memory_budget_), format_size(most));
  send(*largest,
       {.fail =
            Outcome{.key = largest->status.attempt.value_or(AttemptKey{}), .reason = Reason::Memory, .cause = cause}});
}

}  // namespace dagward::worker
