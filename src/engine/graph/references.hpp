#pragma once

// The values behind `${{ }}`: outputs of upstream tasks, params and matrix axes.

#include "engine/graph/run.hpp"

namespace dagward::engine {

/// Returns the text with its references filled in for this task. It fails if a reference has no value, or if the result
/// has `limit` bytes or more.
Result<std::string> fill_in(const Run& run, TaskIndex task, std::string_view text, std::size_t limit);

/// The params, with the definition's defaults for those that are not given.
Variables with_default_params(Variables params, const Dag& definition);

/// Returns the params without those that `present` no longer declares and that were left at their default in `earlier`.
Variables without_dropped_defaults(Variables params, const Dag& earlier, const Dag& present);

}  // namespace dagward::engine
