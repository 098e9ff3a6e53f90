#include "dagward/model/cursor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "dagward/model/decimal.hpp"
#include "dagward/model/text.hpp"
#include "dagward/model/units.hpp"

namespace dagward {
namespace {

/// A cursor must fit in an environment variable, or no later attempt could start.
constexpr Bytes kLargestCursor = 127 * kKiB;

/// Digits, perhaps with a minus sign and a point. An exponent would show that a float has rounded the value.
bool is_plain_decimal(std::string_view text) {
  // `psql -t` and `wc` pad their numbers.
  text = trim(text);
  if (text.starts_with('-')) text.remove_prefix(1);
  const auto points = std::ranges::count(text, '.');
  return points <= 1 && points < std::ssize(text) && text.find_first_not_of("0123456789.") == std::string_view::npos;
}

/// The time, and the digits of its fraction that are finer than a `Time`'s microseconds.
std::optional<std::pair<Time, std::string_view>> parse_exact_time(std::string_view text) {
  constexpr std::size_t kDigitsInTime = 6;
  const auto time = parse_time(trim(text));
  if (!time) return std::nullopt;
  const std::size_t point = text.find_first_of(".,");
  std::string_view fraction = point == std::string_view::npos ? "" : text.substr(point + 1);
  fraction = fraction.substr(0, fraction.find_first_not_of("0123456789"));
  fraction.remove_prefix(std::min(kDigitsInTime, fraction.size()));
  return std::pair(*time, fraction.substr(0, fraction.find_last_not_of('0') + 1));
}

}  // namespace

std::optional<std::string> cursor_problem(std::optional<CursorOrder> order, std::string_view value) {
  if (std::ssize(value) > kLargestCursor) {
    return fmt::format("the value is over the limit of {} for a cursor", format_size(kLargestCursor));
  }
  if (find_unstorable(value) != std::string_view::npos) return "the value is not UTF-8 text";
  if (order == CursorOrder::Number && !is_plain_decimal(value)) {
    return in_quotes(value) + " is not a decimal number, and the cursor has 'order: number'";
  }
  if (order == CursorOrder::Timestamp && !parse_time(trim(value))) {
    return in_quotes(value) + " is not a time like 2026-01-31T09:00:00Z, and the cursor has 'order: time'";
  }
  return std::nullopt;
}

bool steps_back(CursorOrder order, std::string_view from, std::string_view to) {
  const auto before = [](const auto& next, const auto& last) { return next && last && *next < *last; };
  switch (order) {
    case CursorOrder::Number: return is_plain_decimal(from) && is_number_below(to, from);
    case CursorOrder::Timestamp: return before(parse_exact_time(to), parse_exact_time(from));
    case CursorOrder::Text: break;
  }
  return to < from;
}

}  // namespace dagward
