#pragma once

#include <memory>
#include <vector>

#include "dagward/os/cgroup.hpp"
#include "dagward/os/loop.hpp"

namespace dagward::worker {

/// The cgroup above those of a home's attempts, which holds them to `memory_budget` together. Workers, the daemon and
/// the database are outside it, so when the budget is used up, the kernel kills the largest task and nothing else. It
/// lives on the loop.
class BudgetCgroup {
 public:
  /// Returns null if this process has been given no cgroup for memory. To use one of version 2, the process moves to a
  /// cgroup below its own, so it must have no children yet. `name` must be the same whenever the home is.
  ///
  /// systemd cannot start a unit again while cgroups that the unit made are in use. So a service's cgroup is used only
  /// if `is_started_once`, as an instance for one connection is.
  static std::unique_ptr<BudgetCgroup> make(os::Loop& loop, const std::string& name, bool is_started_once);

  BudgetCgroup(os::Loop& loop, os::Cgroup cgroup, std::vector<os::Path> earlier);

  void set_budget(Bytes budget);

  // These two also cover the cgroups of earlier instances of the service.
  [[nodiscard]] Bytes held() const;
  [[nodiscard]] bool contains(std::string_view folder) const;

  /// The folder in which to make an attempt's cgroup.
  [[nodiscard]] const os::Path& folder() const { return cgroup_.folder; }
  /// Throws `std::system_error`.
  void restore_if_removed();
  /// Removes the cgroup. No worker may be about to start a task in it.
  void remove() const;

 private:
  [[nodiscard]] bool create() const;
  void set_limits();

  os::Cgroup cgroup_;
  /// The cgroups of earlier instances of the service, whose tasks are still running and so share the budget. A process
  /// cannot be moved from one instance to another.
  std::vector<os::Path> earlier_;
  Bytes budget_ = 0;
  os::Timer<SteadyTime> timer_;
};

}  // namespace dagward::worker
