#pragma once

#include <source_location>

namespace dagward {

[[noreturn]] void broken_invariant(const char* claim, std::source_location where);

/// Aborts, in every build, if `holds` is false. A restart recovers from the database; going on might corrupt it.
inline void invariant(bool holds, const char* claim, std::source_location where = std::source_location::current()) {
  if (!holds) broken_invariant(claim, where);
}

}  // namespace dagward
