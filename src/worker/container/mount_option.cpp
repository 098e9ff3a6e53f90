#include "worker/container/mount_option.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <string_view>

namespace dagward::worker {
namespace {

std::string csv_field(std::string_view text) {
  std::string field = "\"";
  for (const char each : text) field.append(each == '"' ? 2 : 1, each);
  return field + '"';
}

}  // namespace

std::string mount_option(const std::string& source, const std::string& target) {
  return fmt::format("--mount=type=bind,{},{}", csv_field("source=" + source), csv_field("target=" + target));
}

std::vector<std::string> options_for_programs_of_machine() {
  std::vector<std::string> options{"--env=PATH=/usr/bin:/bin"};
  for (const char* folder : {"/usr", "/bin", "/lib", "/lib64"}) {
    if (::access(folder, X_OK) == 0) options.push_back(mount_option(folder, folder) + ",readonly");
  }
  return options;
}

}  // namespace dagward::worker
