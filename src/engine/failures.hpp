#pragma once

// The `failed` incident: one for a DAG, however many of its runs fail.

#include "state.hpp"

namespace dagward::engine {

/// The task has failed for good, so its run is sure to fail, though others may go on for hours.
void note_doom(State& state, Run& run, TaskIndex task);
/// Reports the runs that `note_doom` was told of and that have not ended since. Failures in one batch share an alert.
void report_doomed_runs(State& state);

/// As a run ends. The caller saves its record.
void report_ending(State& state, StoredRun& run);

/// What went wrong in a run that has failed or is sure to.
Trouble describe_failure(const StoredRun& run);

StoredRun copy_of(const Run& run);

}  // namespace dagward::engine
