#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <string_view>

#include "dagward/model/time.hpp"

namespace dagward {

/// A value read from a user's text, or the message that says what is wrong with it.
template <class T>
using Result = std::expected<T, std::string>;

using Bytes = std::int64_t;
inline constexpr Bytes kKiB = 1024;
inline constexpr Bytes kMiB = 1024 * kKiB;
inline constexpr Bytes kGiB = 1024 * kMiB;

/// Keeps every sum of a time and a duration far from overflow.
inline constexpr Duration kLongestDuration = std::chrono::days(3650);

/// Decimal digits with an optional minus sign, and nothing else.
std::optional<std::int64_t> parse_integer(std::string_view text);

/// A finite decimal number, perhaps with an exponent or blanks around it. It is exact for any 64-bit integer.
std::optional<long double> parse_number(std::string_view text);

/// `500ms`, `90s`, `1h30m`, `1.5h`, `7d`.
Result<Duration> parse_duration(std::string_view text);
/// The inverse of `parse_duration`, to the millisecond.
std::string format_duration(Duration span);
/// For a person: `300ms`, `4.5s`, `3m12s`, `5h3m`, `2d4h`.
std::string brief(Duration span);

/// `512MiB`, `2GB`, `1.5GiB`.
Result<Bytes> parse_size(std::string_view text);
std::string format_size(Bytes size);

}  // namespace dagward
