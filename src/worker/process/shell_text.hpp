#pragma once

// What a container's first process must know of a shell script, and versions of the script for those shells that
// options alone cannot make strict.

#include <string>
#include <string_view>

namespace dagward::worker {

/// Whether it has a `kill 0`, which signals every process of its group.
bool signals_own_group(std::string_view script);

/// A text that parses if the script does and has no pipeline. So a shell's own `-n` tells a pipe from a `|` in quotes,
/// in a comment or in a `case` pattern.
std::string with_pipes_made_invalid(std::string_view script);

/// The script with `set -e` at the start of each command substitution, where BusyBox turns that option off. Text in
/// single quotes, comments and here-documents stays as it is. So does everything from the first construct on whose
/// quoting is in doubt, and all of a script that turns the option off itself.
std::string with_strict_substitutions(std::string_view script);

}  // namespace dagward::worker
