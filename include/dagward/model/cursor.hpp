#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "dagward/model/states.hpp"

namespace dagward {

/// Why `value` cannot be a cursor of this order; nothing if it can.
std::optional<std::string> cursor_problem(std::optional<CursorOrder> order, std::string_view value);

/// Whether `to` comes before `from`. A `from` that does not fit the order, such as none, is before everything.
bool steps_back(CursorOrder order, std::string_view from, std::string_view to);

}  // namespace dagward
