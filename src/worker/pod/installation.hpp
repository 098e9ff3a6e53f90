#pragma once

#include <string_view>

#include "dagward/worker/pod_layout.hpp"

namespace dagward::worker {

/// The exit code of an upload that was cut off or spoilt, and should be repeated.
inline constexpr int kUploadIncomplete = 75;

/// The last step of an upload, which the uploaded draft takes itself, and so shows that it can run on this node. If the
/// draft has the checksum, it becomes the pod's program and the init container is told. Returns the exit code.
int install_program(const os::Path& draft, const PodLayout& layout, std::string_view wanted_checksum);

}  // namespace dagward::worker
