#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "dagward/model/records.hpp"

namespace dagward::engine {

/// What has become of a run's `DAGWARD_RUN_DIR`.
enum class RunFolder : std::uint8_t { HasFiles, Empty, Gone };

/// A run that `dag` tasks link to the one that is retried or marked, and that may have to be reopened with it.
struct Relative {
  StoredRun run;
  RunFolder folder = RunFolder::HasFiles;
};

using Relatives = std::map<RunId, Relative>;

/// Reads the run's callers, and the runs below it whose calls have not succeeded. `read` gives nothing for a run that
/// is no longer stored.
Relatives find_relatives(const StoredRun& run, const std::function<std::optional<Relative>(RunId)>& read);

struct RetryRequest {
  /// The task from which to run again. Without one, everything that is unfinished runs again.
  std::optional<std::string> from;
  RunFolder folder = RunFolder::HasFiles;
  bool without_files = false;  ///< Whether the operator says that the tasks need none of the files that are gone.
  Relatives relatives;
};

}  // namespace dagward::engine
