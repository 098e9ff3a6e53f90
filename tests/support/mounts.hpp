#pragma once

#include <sched.h>
#include <sys/mount.h>

#include "dagward/os/file.hpp"

namespace dagward::test {

/// Makes later mounts visible only to this test and its children. Returns false if the process may not mount.
inline bool keep_mounts_private() {
  return ::unshare(CLONE_NEWNS) == 0 && ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
}

/// Mounts a folder on itself for the life of the object. Unmounting it also removes every mount that a test has made
/// below it, so the folder can be deleted.
class MountArea {
 public:
  explicit MountArea(os::Path folder) : folder_(std::move(folder)) {
    is_ready_ = keep_mounts_private() && ::mount(folder_.c_str(), folder_.c_str(), nullptr, MS_BIND, nullptr) == 0;
  }
  ~MountArea() {
    if (is_ready_) ::umount2(folder_.c_str(), MNT_DETACH);
  }
  MountArea(const MountArea&) = delete;
  MountArea& operator=(const MountArea&) = delete;

  [[nodiscard]] bool is_ready() const { return is_ready_; }

 private:
  os::Path folder_;
  bool is_ready_ = false;
};

}  // namespace dagward::test
