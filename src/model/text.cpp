#include "dagward/model/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <memory>

#include "dagward/model/escapes.hpp"
#include "model/characters.hpp"

namespace dagward {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";

/// Counts the edits that turn one word into the other. Swapping two neighbouring letters is one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> above(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  for (std::size_t i = 0; i < row.size(); ++i) row[i] = i;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

/// Such text needs no decoding, which is most of the time that a long table takes.
bool is_printable_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; });
}

}  // namespace

void skip_escape(std::string_view& text) {
  if (text.starts_with('[')) {
    text.remove_prefix(1);
    while (!text.empty() && text.front() >= ' ' && text.front() < '@') text.remove_prefix(1);
  } else if (text.starts_with(']')) {
    text.remove_prefix(std::min(text.find_first_of("\a\\"), text.size()));
  } else if (text.starts_with('(')) {
    text.remove_prefix(1);
  }
  if (!text.empty()) take_character(text);
}

std::size_t find_unstorable(std::string_view bytes) {
  for (std::string_view rest = bytes; !rest.empty();) {
    const std::size_t offset = bytes.size() - rest.size();
    if (static_cast<signed char>(rest.front()) > 0) {
      rest.remove_prefix(1);
    } else if (take_character(rest).code <= 0) {
      return offset;
    }
  }
  return std::string_view::npos;
}

std::string storable(std::string_view bytes, std::size_t limit) {
  constexpr std::string_view kEllipsis = "…";
  if (bytes.size() <= limit && find_unstorable(bytes) == std::string_view::npos) return std::string(bytes);
  std::string text;
  for (std::size_t cut = 0; !bytes.empty();) {
    const Character character = take_character(bytes);
    text += character.code > 0 ? character.bytes : "\uFFFD";
    if (text.size() > limit) return text.substr(0, cut).append(kEllipsis);
    if (text.size() + kEllipsis.size() <= limit) cut = text.size();
  }
  return text;
}

std::string one_line(std::string_view bytes, std::size_t limit) {
  if (bytes.size() <= limit && is_printable_ascii(bytes)) return std::string(bytes);
  std::string line;
  while (!bytes.empty() && line.size() <= limit) {
    const Character character = take_character(bytes);
    if (character.code == '\x1b') {
      skip_escape(bytes);
    } else if (character.code > 0 && utf8proc_category(character.code) == UTF8PROC_CATEGORY_CC) {
      line += ' ';
    } else {
      line += character.bytes;
    }
  }
  return storable(line, limit);
}

std::string in_quotes(std::string_view bytes) { return "'" + one_line(bytes, 160) + "'"; }

std::string count_of(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::size_t count_characters(std::string_view text) {
  std::size_t count = 0;
  for (; !text.empty(); ++count) take_character(text);
  return count;
}

std::size_t display_width(std::string_view text) {
  if (is_printable_ascii(text)) return text.size();
  std::size_t width = 0;
  while (!text.empty()) {
    const Character character = take_character(text);
    if (character.code == '\x1b') {
      skip_escape(text);
    } else {
      width += character.code < 0 ? 1 : static_cast<std::size_t>(utf8proc_charwidth(character.code));
    }
  }
  return width;
}

std::string composed(const std::string& text) {
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> result(
      utf8proc_NFC(reinterpret_cast<const utf8proc_uint8_t*>(text.c_str())), &std::free);
  return result ? reinterpret_cast<const char*>(result.get()) : text;
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char byte) {
    return byte >= 0x80 || std::isalnum(byte) != 0 || std::string_view("_-./:=@%+").contains(static_cast<char>(byte));
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  return fmt::format("'{}'", fmt::join(split(text, '\''), "'\\''"));
}

std::string percent_encoded(std::string_view text, std::string_view also_kept) {
  std::string encoded;
  for (const char byte : text) {
    const auto code = static_cast<unsigned char>(byte);
    const bool kept = std::isalnum(code) != 0 || std::string_view("-._~").contains(byte) || also_kept.contains(byte);
    encoded += kept ? std::string(1, byte) : fmt::format("%{:02X}", code);
  }
  return encoded;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    unsigned char code = 0;
    const bool escaped = text.size() >= 3 && text[0] == '%' &&
                         std::from_chars(text.data() + 1, text.data() + 3, code, 16).ptr == text.data() + 3;
    decoded += escaped ? static_cast<char>(code) : text[0];
    text.remove_prefix(escaped ? 3 : 1);
  }
  return decoded;
}

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

std::string lower_ascii(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string upper_ascii(std::string_view text) {
  std::string upper(text);
  for (char& each : upper) each = each >= 'a' && each <= 'z' ? static_cast<char>(each - 'a' + 'A') : each;
  return upper;
}

std::string some_of(std::span<const std::string> items, std::size_t most) {
  const auto listed = items.first(std::min(items.size(), most));
  return fmt::format("{}{}", fmt::join(listed, ", "),
                     items.size() > listed.size() ? fmt::format(" and {} more", items.size() - listed.size()) : "");
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (true) {
    const std::size_t end = text.find(separator);
    parts.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  for (text = trim(text); !text.empty(); text = trim(text.substr(words.back().size()))) {
    words.push_back(text.substr(0, text.find_first_of(kSpaces)));
  }
  return words;
}

std::optional<std::string_view> nearest(std::string_view word, std::span<const std::string_view> candidates) {
  const std::string lower = lower_ascii(word);
  std::optional<std::string_view> best;
  std::size_t to_beat = std::clamp<std::size_t>((word.size() + 1) / 3, 1, 4) + 1;
  for (const std::string_view candidate : candidates) {
    if (std::max(candidate.size(), word.size()) - std::min(candidate.size(), word.size()) >= to_beat) continue;
    if (const std::size_t distance = edit_distance(lower, lower_ascii(candidate)); distance < to_beat) {
      best = candidate;
      to_beat = distance;
    }
  }
  return best;
}

std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates) {
  const auto meant = nearest(word, candidates);
  return meant ? fmt::format("; did you mean {}?", in_quotes(*meant)) : "";
}

std::uint64_t checksum(std::string_view bytes, std::uint64_t so_far) {
  for (const char byte : bytes) so_far = (so_far ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return so_far;
}

}  // namespace dagward
