#pragma once

#include <optional>
#include <set>
#include <string>

#include "dagward/os/file.hpp"
#include "dagward/worker/assignment.hpp"

namespace dagward::worker {

/// If no worker has a record of an attempt, the attempt normally never began and may be sent again. That does not hold
/// if the workers' folder was deleted or copied, and this file detects both cases. It names the folder that it was
/// written in, and lists the attempts that were running when the file was last found missing. Without the file, any
/// attempt may have begun.
class UnrecordedAttemptsFile {
 public:
  explicit UnrecordedAttemptsFile(os::Path folder) : folder_(std::move(folder)) {}

  static std::string entry_for(const Assignment& attempt);

  /// Returns nothing if the file is missing, is torn, or was written in another folder.
  [[nodiscard]] std::optional<std::set<std::string>> read() const;
  /// Makes the folder too, if need be. A failure leaves a file that `read` refuses.
  void write(const std::set<std::string>& entries) const;

 private:
  [[nodiscard]] std::string heading() const;

  os::Path folder_;
};

}  // namespace dagward::worker
