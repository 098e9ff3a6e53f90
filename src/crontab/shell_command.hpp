#pragma once

// What can be told of a shell command at a glance. These are guesses, and no command is rewritten by them.

#include <optional>
#include <string>
#include <string_view>

namespace dagward::crontab {

/// An id after the program or script that does the work, such as `manage-clearsessions`.
std::string id_for_command(std::string_view command);

/// Whether some of its work may go on after `shell` has exited.
bool runs_in_background(std::string_view command, std::string_view shell);

/// A program in it that is made for leaving a process behind.
std::optional<std::string> find_detacher(std::string_view command);

/// `&&` or `||`, if it starts with a test on which the rest depends.
std::optional<std::string_view> find_guard(std::string_view command);

}  // namespace dagward::crontab
