#pragma once

#include <expected>
#include <string>
#include <system_error>

#include "dagward/os/file.hpp"

namespace dagward::os {

/// Returns a text that stays the same for as long as the folder exists, also through a reboot, and that differs for a
/// folder that takes its place. The text is empty on a file system that cannot promise the first.
std::expected<std::string, std::error_code> folder_identity(const Path& folder);

}  // namespace dagward::os
