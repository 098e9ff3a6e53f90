#pragma once

// A passage is a line of a log with the lines that belong to it, such as a stack trace. These functions work on the
// bytes as they were printed, and are quick enough for a log that has nothing but errors.

#include <cstdint>
#include <string_view>

namespace dagward::logscan {

inline constexpr std::string_view kTraceback = "Traceback (most recent call last):";

/// A longer line is data, or an error that quotes data, and only its start is read.
inline constexpr std::size_t kLongestScannedLine = 16 * 1024UL;
inline constexpr std::size_t kLongestPassage = 48 * 1024UL;

/// Returns the passage that begins with the first line of `text`, without its last line break.
std::string_view first_passage(std::string_view text);

/// These two return up to `count` whole lines, from the start or from the end of `text`.
std::string_view first_lines(std::string_view text, std::size_t count);
std::string_view last_lines(std::string_view text, std::size_t count);

/// Passages have the same fingerprint if they differ only in numbers, ids and paths that cannot change their meaning.
std::uint64_t fingerprint_of(std::string_view passage);

/// Passages have the same outline if they have the same words with stems, among as many other words.
std::uint64_t outline_of(std::string_view passage);

}  // namespace dagward::logscan
