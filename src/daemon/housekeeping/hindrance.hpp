#pragma once

#include <optional>
#include <string>

namespace dagward::daemon {

/// Why the home, its disk or the cluster makes new tasks wait. It is empty if they may start.
struct Hindrance : std::optional<std::string> {
  /// It is still being mended, or its cause is being looked for. So it is too early for an alert.
  bool is_being_looked_into = false;
};

}  // namespace dagward::daemon
