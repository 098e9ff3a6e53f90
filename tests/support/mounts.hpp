#pragma once

#include <sched.h>
#include <sys/mount.h>

#include "dagward/os/file.hpp"

namespace dagward::test {

/// From now on, only this test and its children see what they mount. False without the right to mount.
inline bool keep_mounts_private() {
  return ::unshare(CLONE_NEWNS) == 0 && ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
}

/// A mount of the folder on itself. Taking it away takes along all that has been mounted below, so the folder can go.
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
