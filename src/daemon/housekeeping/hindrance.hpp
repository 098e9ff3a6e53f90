#pragma once

#include <optional>
#include <string>

namespace dagward::daemon {

/// Why the home or its disk makes new tasks wait. It is empty if they may start.
struct Hindrance : std::optional<std::string> {
  /// The housekeeper is still mending it or looking for its cause. So tasks wait, but it is too early for an alert.
  bool is_being_looked_into = false;
};

}  // namespace dagward::daemon
