#pragma once

// The manual page and shell completion. Like the parser and its help, both are made from the table of commands.

#include <span>

#include "cli/framework/command.hpp"

namespace dagward::cli {

inline constexpr std::string_view kPurpose = "Dagward runs DAGs of commands, written in YAML, on a schedule.";
inline constexpr std::string_view kExitStatuses = "0 done or skipped, 1 failed or refused, 2 wrong usage, 3 no daemon.";
inline constexpr std::array kCommonOptions{Option{"--home DIR", "The daemon's folder (also DAGWARD_HOME)"},
                                           Option{"--json", "Print JSON, for a program"}};

/// Returns the manual page dagward(1), in roff.
std::string manual_page(std::span<const Command> commands);

struct Completion {
  std::vector<std::string> words;
  bool takes_path = false;
};

/// Returns the completions for a command line. `typed` is what follows the program's name. Its last word is the
/// unfinished one, and may be empty.
Completion complete(std::span<const Command> commands, std::span<const std::string> typed);

}  // namespace dagward::cli
