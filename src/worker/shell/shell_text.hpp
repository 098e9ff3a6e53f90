#pragma once

// What a container's first process must know of a shell script, and versions of the script for those shells that
// options alone cannot make strict.

#include <string>
#include <string_view>

namespace dagward::worker {

/// Whether the script has a `kill 0`, which signals every process of its group.
bool signals_own_group(std::string_view script);

/// Returns a version of the script that has a syntax error wherever the script has a pipeline. A shell's own `-n` can
/// then tell a pipeline from a `|` in quotes, in a comment or in a `case` pattern. A `|` in the arguments of `eval`
/// counts as a pipeline even in quotes.
std::string with_pipes_made_invalid(std::string_view script);

/// Returns the script with `set -e` at the start of each command substitution, where BusyBox turns that option off.
/// Text in single quotes, comments and here-documents stays as it is. So does everything after a construct whose
/// quoting shells may read differently, and all of a script that turns the option off itself.
std::string with_strict_substitutions(std::string_view script);

}  // namespace dagward::worker
