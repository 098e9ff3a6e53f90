#include "dagward/model/decimal.hpp"

#include <algorithm>
#include <tuple>

#include "dagward/model/text.hpp"

namespace dagward {
namespace {

/// A number whose value is `sign` times 0.`digits` times ten to the power of `exponent`.
struct Decimal {
  int sign = 0;
  std::int64_t exponent = 0;
  std::string digits;  ///< It has no zero at either end.

  bool operator<(const Decimal& other) const {
    if (sign != other.sign) return sign < other.sign;
    const auto order = std::tie(exponent, digits) <=> std::tie(other.exponent, other.digits);
    return sign < 0 ? order > 0 : order < 0;
  }
};

int take_sign(std::string_view& text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  return is_negative ? -1 : 1;
}

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::optional<std::int64_t> parse_exponent(std::string_view text) {
  // This cap is far beyond any number's count of digits, and far from overflow.
  constexpr std::int64_t kLargest = 1'000'000'000'000'000;
  const int sign = take_sign(text);
  if (!is_digits(text)) return std::nullopt;
  std::int64_t size = 0;
  for (const char digit : text) size = std::min((size * 10) + (digit - '0'), kLargest);
  return sign * size;
}

std::optional<Decimal> parse_decimal(std::string_view text) {
  text = trim(text);
  const int sign = take_sign(text);
  const std::size_t letter = text.find_first_of("eE");
  const auto exponent = letter == std::string_view::npos ? 0 : parse_exponent(text.substr(letter + 1));
  std::string digits(text.substr(0, letter));
  const std::size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1);
  if (!exponent || !is_digits(digits)) return std::nullopt;
  const std::size_t first = digits.find_first_not_of('0');
  if (first == std::string::npos) return Decimal{};
  return Decimal{sign, *exponent + static_cast<std::int64_t>(point) - static_cast<std::int64_t>(first),
                 digits.substr(first, digits.find_last_not_of('0') + 1 - first)};
}

}  // namespace

bool is_number_below(std::string_view number, std::string_view bound) {
  const auto left = parse_decimal(number);
  const auto right = parse_decimal(bound);
  return left && right && *left < *right;
}

}  // namespace dagward
