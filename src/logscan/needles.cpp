#include "logscan/needles.hpp"

#include <re2/filtered_re2.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <map>

namespace dagward::logscan {
namespace {

/// Each needle takes a pass over the text, so more than these would be slower than the pattern itself.
constexpr std::size_t kMostNeedles = 16;
constexpr std::size_t kMostAtoms = 200;
constexpr char kSmallLetterBit = 0x20;

using Vector [[gnu::vector_size(16)]] = char;

/// Marks those of the 16 bytes that are the wanted one, in either case.
auto equal_at(const char* bytes, char wanted) {
  Vector loaded;
  std::memcpy(&loaded, bytes, sizeof loaded);
  return (loaded | kSmallLetterBit) == wanted;
}

bool has_any(auto marks) {
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(marks);
  return (halves[0] | halves[1]) != 0;
}

/// RE2 gives its atoms in lower case, and only for ASCII is that undone by ignoring one bit.
bool has_case_only_in_ascii(const std::string& text) {
  static const RE2 caseless(R"([\x00-\x7f\p{Lo}]*)");
  return RE2::FullMatch(text, caseless);
}

std::vector<std::string> needed_texts(const std::string& pattern) {
  if (pattern.find_first_of(R"(\^$.|?*+()[]{})") == std::string::npos) return {pattern};
  re2::FilteredRE2 filter(1);
  int id = 0;
  filter.Add(pattern, RE2::Quiet, &id);
  std::vector<std::string> atoms;
  filter.Compile(&atoms);
  if (atoms.size() > kMostAtoms || !has_case_only_in_ascii(pattern) ||
      !std::ranges::all_of(atoms, has_case_only_in_ascii))
    return {};

  std::vector<int> assumed;
  const auto may_match = [&] {
    std::vector<int> patterns;
    filter.AllPotentials(assumed, &patterns);
    return !patterns.empty();
  };
  if (may_match()) return {};
  // An atom need not be looked for if the pattern cannot match even with it and all others of that kind. The short
  // ones are tried first, since a long one is less often in a line.
  std::multimap<std::size_t, std::size_t> by_length;
  for (std::size_t atom = 0; atom < atoms.size(); ++atom) by_length.emplace(atoms[atom].size(), atom);
  std::vector<std::string> needed;
  for (const auto& [length, atom] : by_length) {
    assumed.push_back(static_cast<int>(atom));
    if (!may_match()) continue;
    assumed.pop_back();
    needed.push_back(atoms[atom]);
  }
  return needed.size() <= kMostNeedles ? needed : std::vector<std::string>();
}

}  // namespace

Needles::Needles(const std::string& pattern) {
  for (std::string& text : needed_texts(pattern)) {
    for (char& byte : text) byte |= kSmallLetterBit;
    needles_.push_back({text, text.size() / 2});
  }
}

void Needles::look_in(std::string_view text) {
  text_ = text;
  for (Needle& needle : needles_) needle.found = find(needle, text_, 0);
}

std::size_t Needles::next(std::size_t from) {
  std::size_t first = needles_.empty() ? from : text_.size();
  for (Needle& needle : needles_) {
    if (needle.found < from) needle.found = find(needle, text_, from);
    first = std::min(first, needle.found);
  }
  return first;
}

std::size_t Needles::find(Needle& needle, std::string_view text, std::size_t from) {
  constexpr std::size_t kBytesAtOnce = 2 * sizeof(Vector);
  const std::string_view wanted = needle.text;
  const std::size_t last = wanted.size() - 1;
  const std::size_t end = text.size() - std::min(last, text.size());
  for (std::size_t at = from; at < end;) {
    const std::size_t probe = needle.probe;
    const auto candidates = [first = wanted[0], middle = wanted[probe], final = wanted[last], probe,
                             last](const char* bytes) {
      return equal_at(bytes, first) & equal_at(bytes + probe, middle) & equal_at(bytes + last, final);
    };
    while (at + kBytesAtOnce <= end &&
           !has_any(candidates(text.data() + at) | candidates(text.data() + at + sizeof(Vector))))
      at += kBytesAtOnce;
    for (const std::size_t stop = std::min(at + kBytesAtOnce, end); at < stop; ++at) {
      const auto is_equal = [&](std::size_t index) { return (text[at + index] | kSmallLetterBit) == wanted[index]; };
      if (!is_equal(0) || !is_equal(probe) || !is_equal(last)) continue;
      std::size_t equal = 0;
      while (equal < last && is_equal(equal)) ++equal;
      if (equal == last) return at;
      // The lines of a log are much alike, so the byte that has told this place from the needle will tell others too.
      needle.probe = equal;
    }
  }
  return text.size();
}

}  // namespace dagward::logscan
