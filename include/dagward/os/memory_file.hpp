#pragma once

#include "dagward/os/file.hpp"

namespace dagward::os {

/// Makes a file in memory, for content that must not reach a disk.
Fd memory_file(std::string_view bytes = "");

}  // namespace dagward::os
