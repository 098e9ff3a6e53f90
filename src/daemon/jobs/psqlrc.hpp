#pragma once

#include "dagward/daemon/home.hpp"

namespace dagward::daemon {

/// The start-up file for a task's `PSQLRC`, which has psql stop and fail at the first error of a script. Without it,
/// psql goes on and exits with 0.
class PsqlrcFile {
 public:
  explicit PsqlrcFile(const Home& home) : path_(home.root() / "psqlrc") {}

  /// Returns the file's path, and first writes the file if it is missing or differs. Throws `std::system_error`.
  [[nodiscard]] const os::Path& provide() const;

 private:
  os::Path path_;
  mutable bool was_read_ = false;
};

}  // namespace dagward::daemon
