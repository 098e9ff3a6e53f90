#include "dagward/kubernetes/unproved.hpp"

#include <fmt/core.h>

namespace dagward::kubernetes {

std::string unproved_obstacle(std::string_view what, const PodHandle& pod) {
  const std::string time = format_time(std::chrono::ceil<std::chrono::seconds>(pod.ends_by));
  return fmt::format("{}; the task may still be running, so it is not tried again before {}Z", what,
                     time.substr(0, time.find('.')));
}

}  // namespace dagward::kubernetes
