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
    Other  ///< It runs as it stands.
  };

  Kind kind = Kind::Unnamed;
  std::vector<std::string> program;  ///< Such as `/usr/bin/env bash`.
  std::vector<std::string> options;
  bool may_have_pipeline = false;  ///< For `Sh`. If so, bash takes its place where it lacks `pipefail`.
};

Interpreter interpreter_of(std::string_view script);

/// The program and its options on the machine, where there always is a bash. The script's path goes after them.
std::vector<std::string> command_on_machine(const Interpreter& interpreter);

}  // namespace dagward::worker
