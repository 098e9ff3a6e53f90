#pragma once

#include <vector>

#include "dagward/os/process.hpp"

namespace dagward::worker {

/// Measures the memory of this process's descendants through `/proc`. It remembers which processes are not among them,
/// so that a sample reads few files.
class MemorySampler {
 public:
  /// Takes a sample, in which shared pages count once, and returns the largest sample so far.
  Bytes sample();
  [[nodiscard]] Bytes peak() const { return peak_; }

 private:
  std::vector<pid_t> unrelated_;  ///< In rising order.
  Bytes peak_ = 0;
};

}  // namespace dagward::worker
