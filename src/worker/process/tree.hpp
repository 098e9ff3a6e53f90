#pragma once

// Finding and signalling trees of processes through `/proc`.

#include <functional>
#include <set>
#include <vector>

#include "dagward/os/process.hpp"

namespace dagward::worker {

/// Returns every process that can be seen now.
std::vector<os::Process> all_processes();

/// Returns the processes with these pids, leaving out those that are gone.
std::vector<os::Process> find_processes(const std::vector<pid_t>& pids);

std::set<pid_t> pids_of(const std::vector<os::Process>& processes);

/// Returns the living ones among `processes` that are roots or descend from one. The roots come first.
std::vector<os::Process> with_descendants(const std::vector<os::Process>& processes,
                                          const std::function<bool(const os::Process&)>& is_root);

/// Returns the living ones among `processes` that descend from this process.
std::vector<os::Process> own_descendants(const std::vector<os::Process>& processes);

/// A list of this process's living descendants, taken when the object is made.
class Descendants {
 public:
  explicit Descendants(pid_t session);

  /// Returns the processes that are in the session, or descend from one that is.
  [[nodiscard]] const std::vector<os::Process>& of_session() const { return of_session_; }
  [[nodiscard]] const std::vector<os::Process>& others() const { return others_; }
  [[nodiscard]] std::vector<os::Process> all() const;

  /// These signal each process once, and whole process groups where they can, so that no process escapes by forking.
  /// No child may have been reaped since the list was taken, because only a child keeps the id of its group from being
  /// given to an unrelated process.
  void signal_session(int signal) const { signal_part(true, signal); }
  void signal_others(int signal) const { signal_part(false, signal); }

 private:
  void signal_part(bool is_session, int signal) const;

  pid_t session_;
  std::vector<os::Process> of_session_;
  std::vector<os::Process> others_;
  std::vector<os::Process> children_;  ///< This includes children that have exited and are not reaped yet.
};

/// Signals every living descendant of this process.
void signal_descendants(int signal);

}  // namespace dagward::worker
