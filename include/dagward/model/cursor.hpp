#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "dagward/model/states.hpp"

namespace dagward {

/// Returns why `value` cannot be the value of a cursor with this order, or nothing if it can.
std::optional<std::string> cursor_problem(std::optional<CursorOrder> order, std::string_view value);

/// Returns whether `to` comes before `from`. A `from` that does not fit the order, such as an empty one, counts as
/// coming before every value.
bool steps_back(CursorOrder order, std::string_view from, std::string_view to);

}  // namespace dagward
