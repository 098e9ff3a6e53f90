#pragma once

#include "state.hpp"

namespace dagward::engine {

/// Queues an ended run again, for what did not succeed, or for `from` and all downstream of it.
Answer<> reopen_run(State& state, StoredRun run, const std::optional<std::string>& from);

}  // namespace dagward::engine
