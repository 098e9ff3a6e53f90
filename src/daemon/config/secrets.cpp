#include <fmt/core.h>
#include <unistd.h>

#include <system_error>

#include "dagward/daemon/config.hpp"
#include "dagward/model/definition/dag.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::daemon {
namespace {

/// Returns nothing if there is no such file.
Result<std::optional<std::string>> read_secret_file(const os::Path& path) {
  try {
    std::string value = os::read_file(path, kArgumentLimit);
    // Editors on Windows add a byte order mark and a carriage return, which are no part of a secret.
    if (value.starts_with("\xEF\xBB\xBF")) value.erase(0, 3);
    if (value.ends_with('\n')) value.resize(value.size() - (value.ends_with("\r\n") ? 2 : 1));
    return value;
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::no_such_file_or_directory) return std::nullopt;
    const bool is_denied = error.code() == std::errc::permission_denied;
    return std::unexpected(one_line(error.what()) +
                           (is_denied ? "; it must be readable by the user " + os::account_name(::geteuid()) : ""));
  }
}

}  // namespace

Result<std::string> read_secret(const os::Path& folder, const std::string& name) {
  const auto refuse = [&](std::string_view problem) {
    return std::unexpected(fmt::format("the secret {} {}", name, problem));
  };
  const auto from_file = folder.empty() ? std::nullopt : read_secret_file(folder / name);
  if (!from_file) return refuse("is unreadable: " + from_file.error());
  const auto value = *from_file ? *from_file : os::environment(name);
  if (!value && folder.empty())
    return refuse("is missing: it is not in the daemon's environment, and no secrets_dir is set");
  if (!value)
    return refuse(fmt::format("is missing: there is no file {}, and it is not in the daemon's environment",
                              one_line((folder / name).native())));
  if (trim(*value).empty()) return refuse("is empty");
  if (value->contains('\0'))
    return refuse("has a NUL byte, which a variable cannot hold; save it as UTF-8 or in base64");
  if (name.size() + value->size() + 4 >= kArgumentLimit)
    return refuse("is over Linux's limit of 128KiB for a variable");
  return *value;
}

}  // namespace dagward::daemon
