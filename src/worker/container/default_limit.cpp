#include "worker/container/default_limit.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

namespace dagward::worker {
namespace {

bool is_about_memory_or_cgroups(std::string_view option) {
  return option.starts_with("-m") || option.starts_with("--memory") || option.starts_with("--cgroups");
}

/// Rootless Podman gets its cgroups from the account's own systemd, and may refuse a limit without that.
bool can_limit_memory(const ContainerCli& client) {
  return ::geteuid() == 0 || os::Path(client.command.front()).filename() == "docker" ||
         ::access(fmt::format("/run/user/{}/systemd", ::geteuid()).c_str(), F_OK) == 0;
}

}  // namespace

void add_default_memory_limit(ContainerJob& container, Bytes limit) {
  const ContainerCli& client = container.handle.client;
  if (limit == 0 || std::ranges::any_of(client.options, is_about_memory_or_cgroups) ||
      std::ranges::any_of(container.options, is_about_memory_or_cgroups) || !can_limit_memory(client))
    return;
  container.options.insert(container.options.begin(),
                           {fmt::format("--memory={}", limit), fmt::format("--memory-swap={}", limit)});
}

}  // namespace dagward::worker
