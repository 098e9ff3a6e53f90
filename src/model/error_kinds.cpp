#include "dagward/model/error_kinds.hpp"

#include <algorithm>
#include <vector>

#include "dagward/model/text.hpp"

namespace dagward {
namespace {

using Words = std::vector<std::string_view>;

constexpr int kWordingsOfOneLength = 3;
constexpr int kWordingsOfAnyLength = 6;

/// A quarter of the words may differ, or else one, provided that two others are the same.
bool are_alike(const Words& one, const Words& other) {
  const auto& [shorter, longer] = std::ranges::minmax(one, other, {}, &Words::size);
  const auto different = static_cast<std::size_t>(std::ranges::count_if(
      longer, [&in = shorter](std::string_view word) { return std::ranges::find(in, word) == in.end(); }));
  return different + 2 <= longer.size() && different <= std::max<std::size_t>(1, longer.size() / 4);
}

bool begin_alike(const Words& one, const Words& other) {
  return one.size() >= 2 && other.size() >= 2 && one[0] == other[0] && one[1] == other[1];
}

}  // namespace

std::optional<std::size_t> find_kind(std::span<const std::string_view> known, std::string_view kind) {
  if (const auto same = std::ranges::find(known, kind); same != known.end()) return same - known.begin();
  const std::string_view marks = kind.substr(0, kind.find(kEndOfMarks) + 1);
  const Words words = split_words(kind.substr(marks.size()));
  std::optional<std::size_t> first_relative;
  int relatives = 0;
  int relatives_as_long = 0;
  for (std::size_t at = 0; at < known.size(); ++at) {
    if (!known[at].starts_with(marks)) continue;
    const Words other = split_words(known[at].substr(marks.size()));
    if (are_alike(words, other)) return at;
    if (!has_marks(kind) && !begin_alike(words, other)) continue;
    first_relative = first_relative.value_or(at);
    ++relatives;
    if (has_marks(kind) && other.size() == words.size()) ++relatives_as_long;
  }
  return relatives >= kWordingsOfAnyLength || relatives_as_long >= kWordingsOfOneLength ? first_relative : std::nullopt;
}

}  // namespace dagward
