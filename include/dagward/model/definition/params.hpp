#pragma once

// Checks of the values that are given for a DAG's `params`.

#include "dagward/model/definition/dag.hpp"

namespace dagward {

inline constexpr std::size_t kMostParams = 1000;

/// Returns why the param cannot have this value, or nothing if it can. The text is worded to follow the param's name.
std::optional<std::string> param_value_problem(const Param& param, const std::string& value);

/// Returns what is wrong with the value that the param is given, or with its having none, as a whole sentence.
std::optional<std::string> param_mistake(const Param& param, const Variables& given);

/// Returns the params of a run: the given values, each checked, and defaults for the rest. The error lists every
/// mistake.
Result<Variables> resolve_params(const Dag& dag, const Variables& given);

}  // namespace dagward
