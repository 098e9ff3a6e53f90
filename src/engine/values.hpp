#pragma once

// What a task is given: the values behind `${{ }}`, and the order for its attempt.

#include "state.hpp"

namespace dagward::engine {

/// The text with its references filled in for this task, or why one has no value or the result is `limit` or more.
Parsed<std::string> fill_in(Run& run, TaskIndex task, std::string_view text, std::size_t limit);

/// The order for the task's live attempt. It is the same each time, so it can be sent again after a crash.
Launch launch_of(const State& state, Run& run, TaskIndex task);

/// The run's params, with the definition's defaults for those that it has gained since they were given.
Variables with_default_params(Variables params, const Dag& definition);

/// The params without those that `present` no longer has and that stood at their default in `earlier`.
Variables without_dropped_defaults(Variables params, const Dag& earlier, const Dag& present);

}  // namespace dagward::engine
