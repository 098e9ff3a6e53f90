#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <string_view>

#include "dagward/model/time.hpp"

namespace dagward {

/// A value, or a message for the user that says why there is none.
template <class T>
using Result = std::expected<T, std::string>;

using Bytes = std::int64_t;
inline constexpr Bytes kKiB = 1024;
inline constexpr Bytes kMiB = 1024 * kKiB;
inline constexpr Bytes kGiB = 1024 * kMiB;

/// The longest duration that is accepted. It keeps every sum of a time and a duration far from overflow.
inline constexpr Duration kLongestDuration = std::chrono::days(3650);

/// Parses decimal digits with an optional minus sign, and accepts nothing else.
std::optional<std::int64_t> parse_integer(std::string_view text);

/// Parses a finite decimal number, which may have an exponent and blanks around it. Any 64-bit integer stays exact.
std::optional<long double> parse_number(std::string_view text);

/// Parses a duration such as `500ms`, `90s`, `1h30m`, `1.5h` or `7d`.
Result<Duration> parse_duration(std::string_view text);
/// The inverse of `parse_duration`, to the millisecond.
std::string format_duration(Duration span);
/// Formats a duration roughly, for a person to read: `300ms`, `4.5s`, `3m12s`, `5h3m` or `2d4h`.
std::string brief(Duration span);

/// Parses a size such as `512MiB`, `2GB` or `1.5GiB`.
Result<Bytes> parse_size(std::string_view text);
std::string format_size(Bytes size);

}  // namespace dagward
