#pragma once

#include <string>
#include <vector>

namespace dagward::worker {

/// Returns the option that mounts a path of the machine at `target`. Unlike `--volume`, it creates no missing path.
std::string mount_option(const std::string& source, const std::string& target);

/// Returns options that mount the machine's programs and libraries over the image's own, so that a program such as
/// `chmod` can run in an image that lacks it.
std::vector<std::string> options_for_programs_of_machine();

}  // namespace dagward::worker
