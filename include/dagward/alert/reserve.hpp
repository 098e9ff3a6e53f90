#pragma once

#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "dagward/os/file.hpp"

namespace dagward::alert {

/// Holds spare descriptors and idle threads, and gives them up while an alert is sent. That leaves room for a socket or
/// a command even when tasks have used up all that the account may have. It is safe to call from any thread.
class AlertResourceReserve {
 public:
  /// Fills the reserve. Set `with_processes` if a channel runs a command: each idle thread then holds the place of a
  /// process.
  void hold(bool with_processes);
  /// Runs `work` with the reserve given up, and takes back as much as can be had afterwards.
  void lend_to(const std::function<void()>& work);

 private:
  void fill();

  std::mutex mutex_;
  bool with_processes_ = false;
  int borrowers_ = 0;
  std::vector<os::Fd> descriptors_;
  std::vector<std::jthread> threads_;
};

}  // namespace dagward::alert
