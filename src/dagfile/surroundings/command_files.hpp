#pragma once

// What one command has to do with files, as far as its words tell.

#include <string_view>
#include <vector>

#include "dagfile/shell/command_line.hpp"

namespace dagward::dagfile {

/// A word that names a file to run, by a relative path with nothing to expand.
struct LocalProgram {
  std::size_t word = 0;
  bool must_be_executable = false;  ///< It need not be if an interpreter reads it.
};

std::vector<LocalProgram> local_programs(CommandWords words);

/// What a command may make. Each value includes those before it.
enum class Makes : std::uint8_t {
  Nothing,
  Data,     ///< Files and folders, but no script unless its words or its code name that script.
  Programs  ///< Any file at all, as a build or an unpacked archive does.
};

Makes what_it_makes(CommandWords words);

/// Whether a program of this name builds, fetches or unpacks files that it is not told the names of.
bool makes_programs(std::string_view name);

/// Whether the command may leave the shell in another folder.
bool may_change_folder(CommandWords words);

bool has_script_ending(std::string_view name);

}  // namespace dagward::dagfile
