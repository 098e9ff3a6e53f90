#pragma once

#include <functional>
#include <vector>

#include "dagward/os/process.hpp"

namespace dagward::worker {

/// Every process that can be seen now.
std::vector<os::Process> all_processes();

/// Those of `processes` that are roots, or descend from one.
std::vector<os::Process> with_descendants(const std::vector<os::Process>& processes,
                                          const std::function<bool(const os::Process&)>& is_root);

/// This process's living descendants at one moment.
class Descendants {
 public:
  explicit Descendants(pid_t session);

  /// Those that are in the session, or descend from one that is.
  [[nodiscard]] const std::vector<os::Process>& of_session() const { return of_session_; }
  [[nodiscard]] const std::vector<os::Process>& others() const { return others_; }
  [[nodiscard]] std::vector<os::Process> all() const;

  /// These signal whole process groups, which no process escapes by forking, and each process once. No child may have
  /// been reaped since the moment, because a child is what keeps the id of its group from being given to a stranger.
  void signal_session(int signal) const { signal_part(true, signal); }
  void signal_others(int signal) const { signal_part(false, signal); }

 private:
  void signal_part(bool is_session, int signal) const;

  pid_t session_;
  std::vector<os::Process> of_session_;
  std::vector<os::Process> others_;
  std::vector<os::Process> children_;  ///< The dead ones too.
};

/// Signals every living descendant of this process, and gives them.
std::vector<os::Process> signal_descendants(int signal);

/// Measures this process's descendants. It remembers which processes are others', so a sample reads few files.
class MemoryGauge {
 public:
  /// Shared pages count once. Returns the most that has been seen so far.
  Bytes sample();
  [[nodiscard]] Bytes peak() const { return peak_; }

 private:
  std::vector<pid_t> strangers_;
  Bytes peak_ = 0;
};

}  // namespace dagward::worker
