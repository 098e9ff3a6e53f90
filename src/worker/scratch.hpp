#pragma once

// The files that an attempt has only while it runs, all named after its `TMPDIR`.

#include "dagward/os/file.hpp"

namespace dagward::worker {

inline std::string output_path(const std::string& scratch) { return scratch + ".output"; }
inline std::string script_path(const std::string& scratch) { return scratch + ".sh"; }

inline void remove_scratch(const std::string& scratch) {
  std::error_code already_gone;
  std::filesystem::remove(output_path(scratch), already_gone);
  std::filesystem::remove(script_path(scratch), already_gone);
  os::remove_tree(scratch);
}

}  // namespace dagward::worker
