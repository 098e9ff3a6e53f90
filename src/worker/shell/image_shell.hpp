#pragma once

// How `run` text is started in an image, whose shells are not known beforehand.

#include <string>
#include <string_view>

#include "worker/shell/interpreter.hpp"

namespace dagward::worker {

/// The paths of the files that lie beside the script while its shell is chosen.
struct ShellFiles {
  std::string strict_script;  ///< The script for a shell that drops `-e` inside `$(...)`.
  std::string pipe_test;      ///< A text that has a syntax error if the script has a pipeline.
  std::string report;         ///< It gets the line `kLacksPipefail` if the script was not run for that reason.
};

inline constexpr std::string_view kLacksPipefail = "lacks_pipefail";
inline constexpr const char* kLacksPipefailCause =
    "'run' has a pipeline, and no shell in the image has 'pipefail', so a failure in it would go unnoticed; use an "
    "image with bash, or pass the data through a file in TMPDIR";

/// Makes the files, so that any user can use them. Throws `std::system_error`.
void write_shell_files(std::string_view script, const ShellFiles& files);

/// Returns commands for `/bin/sh` that replace it with the script's interpreter. `$0` must be the script's file. The
/// script's errors go to its standard output, and the commands' own standard error is of no use.
std::string launch_commands(const Interpreter& interpreter, const ShellFiles& files);

}  // namespace dagward::worker
