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
