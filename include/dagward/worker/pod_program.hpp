#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dagward/worker/pod_layout.hpp"

namespace dagward::worker {

/// The statically linked program that runs a task inside a pod, and the way in which it gets there.
class PodProgram {
 public:
  /// Reads the program now, so that an upgrade cannot swap it. Throws `std::system_error`.
  explicit PodProgram(const os::Path& file = installed_path());

  /// The program lies beside this one.
  static os::Path installed_path();
  /// The value of the label `kubernetes.io/arch` on the nodes that can run the program, such as `amd64`.
  static std::string_view architecture();

  [[nodiscard]] const std::shared_ptr<const std::string>& bytes() const { return bytes_; }

  /// What to `exec` in the init container, with `bytes` as its input. It needs no end of input, and may be repeated at
  /// any time. Its success ends the init container, which may cut it off, so only that container's exit with 0 tells
  /// that the program has arrived.
  [[nodiscard]] std::vector<std::string> upload_command(const PodLayout& layout) const;

  /// Says why no upload to this pod can succeed, given how one has ended and what it printed as errors. It returns
  /// nothing if the upload has succeeded or is worth repeating.
  static std::optional<std::string> upload_refusal(int exit_code, std::string_view errors);

 private:
  std::shared_ptr<const std::string> bytes_;
  std::uint64_t checksum_;
};

}  // namespace dagward::worker
