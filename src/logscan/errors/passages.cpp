#include "logscan/errors/passages.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "dagward/model/text.hpp"
#include "logscan/errors/stems.hpp"
#include "logscan/lines.hpp"
#include "logscan/traces.hpp"

namespace dagward::logscan {
namespace {

/// The message of an exception may take this many lines before the next exception of its chain.
constexpr int kMostMessageLines = 8;

/// Steps through the lines of a text.
struct Place {
  std::string_view line;
  std::string_view rest;

  [[nodiscard]] bool is_last() const { return rest.empty(); }
  [[nodiscard]] Place next() const {
    const std::size_t end = std::min(rest.find('\n'), rest.size());
    Place place{rest.substr(0, end), rest.substr(std::min(end + 1, rest.size()))};
    if (place.line.ends_with('\r')) place.line.remove_suffix(1);
    return place;
  }
};

bool is_frame(std::string_view line) {
  // Node prints the frames of its own modules in grey.
  if (line.starts_with("\x1b[90m")) line.remove_prefix(5);
  if (!line.starts_with(' ') && !line.starts_with('\t')) return line.starts_with("Caused by");
  const std::string_view words = line.substr(indentation(line));
  return words.starts_with("at ") || words.starts_with("... ") || words.starts_with("from ");
}

/// Returns the line with the exception of the Python traceback that begins at `place`. A time may stand before the
/// first line of a traceback, or before each.
Place end_of_traceback(Place place) {
  const std::size_t column = place.line.size() - kTraceback.size();
  const bool is_indented = indentation(place.line) > 0;
  const bool has_prefix_on_each = !place.next().line.starts_with(' ') || is_indented;
  const std::size_t margin = has_prefix_on_each ? column : 0;
  while (!place.is_last()) {
    place = place.next();
    if (place.line.size() <= margin || place.line[margin] != ' ') break;
  }
  return place;
}

/// Returns the first line of the next traceback in a chain, if there is one after the exception at `place`.
std::optional<Place> next_in_chain(Place place) {
  for (int count = 0; count < kMostMessageLines && !place.line.ends_with(kTraceback); ++count) {
    place = place.next();
    if (const Place next = place.next().next(); next.line.ends_with(kTraceback) && is_chain_link(place.line))
      return next;
  }
  return std::nullopt;
}

Place end_of_chain(Place place) {
  place = end_of_traceback(place);
  while (const auto next = next_in_chain(place)) place = end_of_traceback(*next);
  return place;
}

Place end_of_frames(Place place) {
  while (is_frame(place.next().line)) place = place.next();
  return place;
}

Place last_line_of_passage(const Place& first) {
  if (first.line.ends_with(kTraceback)) return end_of_chain(first);
  const Place second = first.next();
  if (second.line.ends_with(kTraceback)) return end_of_chain(second);
  if (is_frame(second.line) || is_frame(second.next().line)) return end_of_frames(second);
  const bool is_heading = trim(first.line).ends_with(':') && !first.is_last();
  return is_heading ? second : first;
}

enum Role : std::uint8_t { Letter = 0, Varying = 1, Separator = 2 };

constexpr auto kRoles = [] {
  std::array<Role, 256> roles{};
  for (const char byte : std::string_view("0123456789/@")) roles[static_cast<unsigned char>(byte)] = Varying;
  for (const char byte : std::string_view(" \t\r\n\"'=:,;()[]{}\x1b"))
    roles[static_cast<unsigned char>(byte)] = Separator;
  return roles;
}();

Role role_of(char byte) { return kRoles[static_cast<unsigned char>(byte)]; }

std::uint64_t mixed(std::uint64_t hash, std::uint64_t more) {
  return (std::rotl(hash, 23) ^ more) * 0x9E3779B97F4A7C15;
}

/// Whether the number may be the 0 of "0 errors", an HTTP status, or the level of a JSON record.
bool may_matter(std::string_view number, std::string_view before) {
  if (number.size() == 3) return (number[0] == '4' || number[0] == '5') && !before.ends_with(',');
  return number == "0" || (number.size() == 2 && before.ends_with("l\":"));
}

}  // namespace

std::string_view first_passage(std::string_view text) {
  const Place first = Place{.rest = text.substr(0, kLongestPassage)}.next();
  if (first.line.size() > kLongestScannedLine) return first.line.substr(0, kLongestScannedLine);
  const std::string_view last = last_line_of_passage(first).line;
  return {text.begin(), last.end()};
}

std::string_view first_lines(std::string_view text, std::size_t count) {
  Place place{.rest = text.substr(0, kLongestScannedLine)};
  for (; count > 0 && place.rest.contains('\n'); --count) place = place.next();
  // The last line of a log needs no line break.
  if (count > 0 && text.size() <= kLongestScannedLine) return text;
  return {text.begin(), place.rest.begin()};
}

std::string_view last_lines(std::string_view text, std::size_t count) {
  std::size_t start = text.size();
  for (; count > 0 && start > 0; --count) {
    const std::size_t earlier = start < 2 ? 0 : text.rfind('\n', start - 2) + 1;
    if (text.size() - earlier > kLongestScannedLine) break;
    start = earlier;
  }
  return text.substr(start);
}

std::uint64_t fingerprint_of(std::string_view passage) {
  std::uint64_t hash = indentation(passage);
  for (std::size_t at = 0; at < passage.size(); ++at) {
    const std::size_t start = at;
    std::uint64_t word = 0;
    unsigned roles = Letter;
    for (; at < passage.size() && role_of(passage[at]) != Separator; ++at) {
      roles |= role_of(passage[at]);
      word = std::rotl(word, 7) ^ static_cast<unsigned char>(passage[at]);
    }
    // A long name with a digit may be that of an exception, as in psycopg2.errors.UndefinedTable.
    const std::string_view text = passage.substr(start, at - start);
    const bool is_kept =
        roles == Letter || may_matter(text, passage.substr(0, start)) ||
        (text.size() > 8 && role_of(text[0]) == Letter && find_stem(text, 0) != std::string_view::npos);
    hash = mixed(hash, is_kept ? word : 1);
  }
  return hash;
}

std::uint64_t outline_of(std::string_view passage) {
  std::uint64_t hash = kEmptyChecksum;
  for (std::size_t at = find_stem(passage, 0); at != std::string_view::npos; at = find_stem(passage, at + kStemSize)) {
    std::size_t start = at;
    while (start > 0 && role_of(passage[start - 1]) == Letter) --start;
    hash = checksum(passage.substr(start, at + kStemSize - start), hash);
  }
  return mixed(hash, static_cast<std::uint64_t>(std::ranges::count(passage, ' ')));
}

}  // namespace dagward::logscan
