#pragma once

#include "dagfile/checking.hpp"
#include "dagward/model/text.hpp"

namespace dagward::test {

/// A file whose one task has this text after `run: STYLE`. Its first line is line 5, and starts in column 7.
/// The DAG has the param `table`. `keys` is one more line for the task.
inline std::string file_with_script(std::string_view script, std::string_view style = "|", std::string_view keys = "") {
  return fmt::format("params: {{table: x}}\ntasks:\n  a:\n    run: {}\n      {}\n    {}\n", style,
                     fmt::join(split(script, '\n'), "\n      "), keys);
}

inline std::vector<std::string> script_mistakes(std::string_view script, std::string_view keys = "") {
  return mistakes(file_with_script(script, "|", keys));
}

}  // namespace dagward::test
