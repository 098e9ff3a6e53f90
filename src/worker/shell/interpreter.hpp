#pragma once

// Which program runs a task's `run` text, and with which options.

#include <string>
#include <string_view>
#include <vector>

namespace dagward::worker {

/// A shell always gets the options that make a failed command fail the task, even if a `#!` line names it.
struct Interpreter {
  enum class Kind : std::uint8_t {
    Unnamed,  ///< The text has no `#!` line.
    Bash,
    Sh,    ///< A plain shell, which may lack `pipefail`.
    Other  ///< Any other program, which gets only the options in `options`.
  };

  Kind kind = Kind::Unnamed;
  std::vector<std::string> program;  ///< Such as `/usr/bin/env bash`.
  std::vector<std::string> options;
  bool may_have_pipeline = false;  ///< It is set only for `Sh`, which bash then replaces if it lacks `pipefail`.
};

Interpreter interpreter_of(std::string_view script);

/// Returns the text to hand to the script's interpreter. After a mistake in arithmetic, bash gives up the command that
/// it is at, which may be a whole loop, and goes on with the next line even under `-e`. This text stops there instead.
std::string text_to_run(std::string_view script);

/// Returns the program and its options for this machine, which always has bash. The script goes after them.
std::vector<std::string> command_on_machine(const Interpreter& interpreter);

}  // namespace dagward::worker
