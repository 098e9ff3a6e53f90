#pragma once

#include "dagward/os/file.hpp"

namespace dagward::worker {

/// Sets who may enter the folder that holds the runs' folders. A run's folder that is open to every uid is protected
/// only by its secret name, and a container's mounts reveal that name. So once a container is used, only the daemon and
/// the accounts that tasks run as may enter. Both calls throw `std::system_error`. It remembers nothing, since the
/// folder may have been deleted and made again.
class RunFolderPermissions {
 public:
  explicit RunFolderPermissions(os::Path folder) : folder_(std::move(folder)) {}

  /// Keeps out every account that has not been admitted.
  void close() const;
  void admit(uid_t user) const;

 private:
  os::Path folder_;
};

}  // namespace dagward::worker
