#pragma once

#include "dagward/os/file.hpp"

namespace dagward::daemon {

/// The folder above the runs' folders. One of those that is open to every uid is safe while its name is secret, but any
/// account can read what a container has mounted. From the first container on, only the users of tasks may pass.
/// Both calls throw `std::system_error`. It remembers nothing, since the folder may have been deleted and made again.
class RunFolderGuard {
 public:
  explicit RunFolderGuard(os::Path folder) : folder_(std::move(folder)) {}

  /// Keeps out every account that has not been admitted.
  void close() const;
  void admit(uid_t user) const;

 private:
  os::Path folder_;
};

}  // namespace dagward::daemon
