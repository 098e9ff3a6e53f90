#pragma once

#include <span>

#include "engine/scheduling/run_starter.hpp"

namespace dagward::engine {

/// Carries out `watch`: it queues one run for each version of each file, and remembers which have had theirs.
class FileTriggers {
 public:
  FileTriggers(Context& context, const ActiveRuns& runs, RunStarter& starter, std::vector<SeenFile> stored);

  void rename(const DagRenamed& rename);
  /// Is told of a run for a file whose rows the database has rejected, and which was therefore never stored.
  void note_rejected_run(const RunRecord& run);
};

}  // namespace dagward::engine
