#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include "dagward/os/cgroup.hpp"
#include "dagward/os/machine.hpp"
#include "worker/cgroup/attempt_cgroup.hpp"

namespace dagward::test {

/// Puts this process, and so all that the test starts, into a cgroup for memory of its own. That works only for root,
/// and with version 1. Version 2 is tried by `scripts/test-package`, on a kernel of its own.
class OwnCgroup {
 public:
  OwnCgroup() {
    const auto present = os::find_cgroup("memory");
    if (!present || present->version != 1) return;
    const os::Path folder = present->folder / ("test-" + std::to_string(os::random_number()));
    if (::mkdir(folder.c_str(), 0755) < 0) return;
    folder_ = folder;
    os::write_cgroup_setting(folder_ / "tasks", "0");
  }
  ~OwnCgroup() {
    if (folder_.empty()) return;
    os::write_cgroup_setting(folder_.parent_path() / "tasks", "0");
    worker::remove_cgroup(folder_);
  }
  OwnCgroup(const OwnCgroup&) = delete;
  OwnCgroup& operator=(const OwnCgroup&) = delete;

  /// It is empty if there could be none.
  [[nodiscard]] const os::Path& folder() const { return folder_; }

 private:
  os::Path folder_;
};

}  // namespace dagward::test
