#pragma once

#include <string_view>

namespace dagward {

/// Compares two numbers in the form that `parse_number` reads, digit by digit: an id or an amount may have more digits
/// than any float holds. It is false if either is no number.
bool is_number_below(std::string_view number, std::string_view bound);

}  // namespace dagward
