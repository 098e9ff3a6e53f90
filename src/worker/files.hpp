#pragma once

// A worker is known by a stem in the home's `workers` folder. It listens on its socket for as long as it lives.

#include "dagward/os/file.hpp"

namespace dagward::worker {

inline constexpr int kListenerFd = 3;

inline os::Path socket_path(const os::Path& stem) { return stem.native() + ".sock"; }
inline os::Path record_path(const os::Path& stem) { return stem.native() + ".record"; }

inline void remove_worker_files(const os::Path& stem) {
  std::error_code already_gone;
  std::filesystem::remove(record_path(stem), already_gone);
  std::filesystem::remove(socket_path(stem), already_gone);
}

}  // namespace dagward::worker
