#include "dagward/model/cursor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "dagward/model/text.hpp"
#include "dagward/model/units.hpp"

namespace dagward {
namespace {

/// A cursor must fit in an environment variable, or no later attempt could start.
constexpr Bytes kLargestCursor = 127 * kKiB;

/// Kept as digits, since ids often have more of them than a double holds.
struct Decimal {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;

  [[nodiscard]] auto magnitude() const { return std::tuple(whole.size(), whole, fraction); }
  bool operator<(const Decimal& other) const {
    if (negative != other.negative) return negative;
    return negative ? other.magnitude() < magnitude() : magnitude() < other.magnitude();
  }
};

std::optional<Decimal> parse_decimal(std::string_view text) {
  // `psql -t` and `wc` pad their numbers.
  text = trim(text);
  const bool minus = text.starts_with('-');
  if (minus) text.remove_prefix(1);
  const std::size_t point = std::min(text.find('.'), text.size());
  std::string_view whole = text.substr(0, point);
  std::string_view fraction = text.substr(std::min(point + 1, text.size()));
  const auto all_digits = [](std::string_view part) {
    return part.find_first_not_of("0123456789") == std::string_view::npos;
  };
  if ((whole.empty() && fraction.empty()) || !all_digits(whole) || !all_digits(fraction)) return std::nullopt;
  whole.remove_prefix(std::min(whole.find_first_not_of('0'), whole.size()));
  fraction = fraction.substr(0, fraction.find_last_not_of('0') + 1);
  return Decimal{minus && !(whole.empty() && fraction.empty()), whole, fraction};
}

}  // namespace

std::optional<std::string> cursor_problem(std::optional<CursorOrder> order, std::string_view value) {
  if (std::ssize(value) > kLargestCursor) {
    return fmt::format("the value is over the limit of {} for a cursor", format_size(kLargestCursor));
  }
  if (find_unstorable(value) != std::string_view::npos) return "the value is not UTF-8 text";
  if (order == CursorOrder::Number && !parse_decimal(value)) {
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
    case CursorOrder::Number: return before(parse_decimal(to), parse_decimal(from));
    case CursorOrder::Timestamp: return before(parse_time(trim(to)), parse_time(trim(from)));
    case CursorOrder::Text: break;
  }
  return to < from;
}

}  // namespace dagward
