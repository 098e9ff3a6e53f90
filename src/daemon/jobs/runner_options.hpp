#pragma once

#include <functional>
#include <string_view>

namespace dagward::daemon {

struct RunnerOptions {
  bool ends_with_daemon = false;  ///< No later daemon will adopt the attempts, so they must not outlive this one.
  /// Takes a warning about an attempt, for the daemon's log.
  std::function<void(std::string_view)> warn = [](std::string_view) {};
};

}  // namespace dagward::daemon
