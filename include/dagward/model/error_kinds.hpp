#pragma once

// A kind of error is a text of two lists of words: its marks, a `|`, and the rest of its wording. The marks are what
// makes it another error however alike it is worded, such as the type of an exception or a well-known reason. Kinds are
// stored, so a change to how they are made needs a migration that empties the tasks' habits.

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace dagward {

inline constexpr char kEndOfMarks = '|';
inline constexpr std::size_t kLongestKind = 240;
inline constexpr std::size_t kMostKindsInALog = 100;

inline bool has_marks(std::string_view kind) { return !kind.starts_with(kEndOfMarks); }

/// Returns the position of the known kind that stands for `kind`, if one does. An error may name a city or a product,
/// so a few words may differ. Once there are several wordings of one error, they stand for any further one.
std::optional<std::size_t> find_kind(std::span<const std::string_view> known, std::string_view kind);

/// Does the same for things that each have a `kind`.
template <class T>
std::optional<std::size_t> find_kind(const std::vector<T>& known, std::string_view kind) {
  std::vector<std::string_view> kinds;
  kinds.reserve(known.size());
  for (const T& each : known) kinds.push_back(each.kind);
  return find_kind(std::span<const std::string_view>(kinds), kind);
}

}  // namespace dagward
