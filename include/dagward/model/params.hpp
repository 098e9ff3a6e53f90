#pragma once

// Whether values fit a DAG's `params`.

#include "dagward/model/dag.hpp"

namespace dagward {

inline constexpr std::size_t kMostParams = 1000;

/// Why the param cannot have this value, in words that follow its name; nothing if it can.
std::optional<std::string> param_value_problem(const Param& param, const std::string& value);

/// What a run gets for these values: each is checked, and defaults fill in the rest. The error lists every mistake.
Result<Variables> settle_params(const Dag& dag, const Variables& given);

}  // namespace dagward
