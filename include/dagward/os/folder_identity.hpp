#pragma once

#include <expected>
#include <string>
#include <system_error>

#include "dagward/os/file.hpp"

namespace dagward::os {

/// Returns a text that tells the folder from one that takes its place. On a local disk it lasts through a reboot. FUSE
/// and some network file systems number a folder anew once nothing holds it open, and it then counts as another.
std::expected<std::string, std::error_code> folder_identity(const Path& folder);

/// Whether two results of `folder_identity`, in the order in which they were taken, are of one folder.
bool is_same_folder(std::string_view earlier, std::string_view later);

/// Returns when the folder was made, as a text to compare. It is empty if the file system does not record that.
std::string time_of_birth(const Path& folder);

}  // namespace dagward::os
