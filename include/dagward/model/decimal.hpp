#pragma once

#include <string_view>

namespace dagward {

/// Returns whether `number` is less than `bound`, or false if either is not a number as `parse_number` reads them. It
/// compares digit by digit, because an id or an amount may have more digits than any float holds.
bool is_number_below(std::string_view number, std::string_view bound);

}  // namespace dagward
