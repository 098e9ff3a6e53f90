#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace dagward::engine {

/// What has become of a run's `DAGWARD_RUN_DIR`.
enum class RunFolder : std::uint8_t { HasFiles, Empty, Gone };

struct RetryRequest {
  std::optional<std::string> from;  ///< Without a task, all that is unfinished runs again.
  RunFolder folder = RunFolder::HasFiles;
};

}  // namespace dagward::engine
