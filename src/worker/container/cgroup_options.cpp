#include "worker/container/cgroup_options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/os/cgroup.hpp"

namespace dagward::worker {
namespace {

bool has_option(const ContainerJob& container, std::initializer_list<std::string_view> prefixes) {
  const auto matches = [&](std::string_view option) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return option.starts_with(prefix); });
  };
  return std::ranges::any_of(container.handle.client.options, matches) ||
         std::ranges::any_of(container.options, matches);
}

}  // namespace

void add_default_memory_limit(ContainerJob& container, Bytes limit) {
  if (limit == 0 || has_option(container, {"-m", "--memory", "--cgroups"})) return;
  container.options.insert(container.options.begin(),
                           {fmt::format("--memory={}", limit), fmt::format("--memory-swap={}", limit)});
}

Arguments options_for_parent_cgroup(const ContainerJob& container, const os::Path& cgroup) {
  const auto own = cgroup.empty() ? std::nullopt : os::find_cgroup("memory");
  if (!own || own->version != 2 || has_option(container, {"--cgroups", "--cgroup-parent", "--pod"})) return {};
  // Podman's monitor stays outside, since it outlives the container and would keep the cgroup from being removed.
  return {"--cgroup-parent=/" + cgroup.lexically_relative(own->top).native(), "--cgroups=no-conmon"};
}

}  // namespace dagward::worker
