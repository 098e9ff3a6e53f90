#pragma once

#include <stop_token>

#include "dagward/model/definition/dag.hpp"
#include "dagward/os/file.hpp"

namespace dagward::daemon {

/// Git has run to its end, and has failed. The text is the cause, on one line.
class GitError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct GitCall {
  std::vector<std::string> arguments;
  Variables env;
  std::vector<std::pair<std::string, std::string>> config;  ///< It is passed in variables, which `ps` does not show.
  std::vector<std::string> secrets;                         ///< The values that no error may show.
  std::string key_file;  ///< Git's processes find this text in the file `$DAGWARD_GIT_KEY`, which is only in memory.
  std::optional<Duration> longest_silence;
};

/// Runs git with no terminal and no hooks, and returns its output. All of its processes are killed when it is late,
/// when `stop` is requested, and when this process ends in any way. Throws `GitError`, or another `std::runtime_error`
/// if git did not run to its end.
std::string run_git(GitCall call, const std::stop_token& stop);

}  // namespace dagward::daemon
