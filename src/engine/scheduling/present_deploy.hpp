#pragma once

#include "engine/run/active_runs.hpp"

namespace dagward::engine {

/// Gives a queued run that has never started the present file, tree and callees, all together, and tells whether it
/// has. The run is then the last in its DAG's queue.
///
/// A run keeps all of its own if it has any result already, if it was called, or if the present file is broken, gone
/// or does not fit it.
bool take_present_deploy(Context& context, const DagRegistry& dags, ActiveRuns& runs, RunId id);

}  // namespace dagward::engine
