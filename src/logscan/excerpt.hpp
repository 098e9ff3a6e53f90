#pragma once

#include "dagward/model/text.hpp"
#include "logscan/traces.hpp"

namespace dagward::logscan {

inline constexpr std::size_t kLinesBeforeCause = 8;
inline constexpr std::size_t kLinesAfterCause = 3;

/// Returns the lines around the one at `centre`, each shortened.
std::string excerpt_at(const auto& lines, std::size_t centre) {
  constexpr std::size_t kWidth = 200;
  std::string excerpt;
  const std::size_t end = std::min(centre + kLinesAfterCause + 1, lines.size());
  for (std::size_t at = centre - std::min(centre, kLinesBeforeCause); at < end; ++at) {
    // The traceback that follows this line is only that of a wrapping exception.
    if (at > centre && is_chain_link(lines[at].message)) break;
    if (!trim(lines[at].shown).empty())
      excerpt.append(excerpt.empty() ? "" : "\n").append(one_line(lines[at].shown, kWidth));
  }
  return excerpt;
}

}  // namespace dagward::logscan
