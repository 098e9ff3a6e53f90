#pragma once

// Guesses about a shell command, made without parsing it. No command is rewritten on the strength of them.

#include <optional>
#include <string>
#include <string_view>

namespace dagward::crontab {

/// Returns a DAG id that is named after the program or script that does the work, such as `manage-clearsessions`.
std::string id_for_command(std::string_view command);

/// Whether some of the command's work may go on after `shell` has exited.
bool runs_in_background(std::string_view command, std::string_view shell);

/// Returns a program in the command whose purpose is to leave a process behind, such as `tmux`.
std::optional<std::string> find_detacher(std::string_view command);

/// Returns `&&` or `||` if the command starts with a test on which the rest depends.
std::optional<std::string_view> find_guard(std::string_view command);

}  // namespace dagward::crontab
