#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dagward {

/// Returns the offset of the first byte that PostgreSQL and JSON cannot hold (a NUL, or not UTF-8), or `npos`.
std::size_t find_unstorable(std::string_view bytes);

/// Turns any bytes into text that can be stored. U+FFFD replaces each byte that cannot be, and `…` replaces whatever
/// does not fit in `limit` bytes.
std::string storable(std::string_view bytes, std::size_t limit = std::string::npos);

/// Like `storable`, but also removes colour codes and control characters, so the text is safe on one line of a
/// terminal.
std::string one_line(std::string_view bytes, std::size_t limit = 500);

/// Prepares a user's text for use inside a message: on one line, shortened, and in single quotes.
std::string in_quotes(std::string_view bytes);

/// Quotes the text for a command that a person will paste, unless a shell would read it as one plain word anyway.
std::string shell_word(std::string_view text);

/// Returns a count with its noun, such as `1 task` or `2 tasks`.
std::string count_of(std::int64_t count, std::string_view noun);

/// Lists at most `most` of the items and counts the rest, as in `a, b, c and 4 more`.
std::string some_of(std::span<const std::string> items, std::size_t most = 5);

std::size_t count_characters(std::string_view text);

/// Returns how many terminal cells the text takes. A Korean letter takes two.
std::size_t display_width(std::string_view text);

/// Returns the text in Unicode's composed form (NFC). Some systems store file names decomposed, but nobody types them
/// so.
std::string composed(const std::string& text);

/// Encodes the text for a part of a URL. Letters, digits, `-._~` and the characters of `also_kept` stay as they are.
std::string percent_encoded(std::string_view text, std::string_view also_kept = "");
std::string percent_decoded(std::string_view text);

std::string_view trim(std::string_view text);
std::string lower_ascii(std::string_view text);
std::string upper_ascii(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::vector<std::string_view> split_words(std::string_view text);

/// Returns the candidate of which `word` is most likely a misspelling, or nothing if none is close.
std::optional<std::string_view> nearest(std::string_view word, std::span<const std::string_view> candidates);

/// Returns `; did you mean 'x'?` for the end of a message, or an empty text if no candidate is close.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates);

/// The checksum is FNV-1a, which is the same in every build. It is meant to detect torn and truncated files.
inline constexpr std::uint64_t kEmptyChecksum = 0xcbf29ce484222325;
std::uint64_t checksum(std::string_view bytes, std::uint64_t so_far = kEmptyChecksum);

}  // namespace dagward
