#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace dagward::engine {

/// What has become of a run's `DAGWARD_RUN_DIR`.
enum class RunFolder : std::uint8_t { HasFiles, Empty, Gone };

struct RetryRequest {
  /// The task from which to run again. Without one, everything that is unfinished runs again.
  std::optional<std::string> from;
  RunFolder folder = RunFolder::HasFiles;
  bool without_files = false;  ///< Whether the operator says that the tasks need none of the files that are gone.
};

}  // namespace dagward::engine
