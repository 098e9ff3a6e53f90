#include "worker/container/podman_secrets.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "dagward/model/text.hpp"

namespace dagward::worker {
namespace {

os::Path note_of(const ContainerHandle& handle) { return os::Path(handle.client_folder) / "secrets"; }

std::string secrets_checksum(const Job& job) {
  return std::to_string(checksum(fmt::to_string(fmt::join(job.secrets, std::string_view("\0", 1)))));
}

std::string secret_prefix(const ContainerHandle& handle) { return handle.name + "."; }

}  // namespace

// Podman refuses an empty secret, and a value that is not UTF-8 is refused later, as that of any variable is.
Result<void> move_secrets_to_podman(Job& job, const std::stop_token& stop) {
  if (job.secrets.empty()) return {};
  ContainerJob& container = job.container.value();
  const ContainerHandle& handle = container.handle;
  const auto version = run_container_cli(handle.client, {"--version"}, stop);
  if (!version) return std::unexpected(version.error());
  if (!version->starts_with("podman")) return {};
  os::replace_file(note_of(handle), secrets_checksum(job));
  std::size_t count = 0;
  for (const auto& [variable, value] : Variables(job.env)) {
    if (value.empty() || std::ranges::count(job.secrets, value) == 0 || find_unstorable(value) != std::string::npos)
      continue;
    const std::string name = secret_prefix(handle) + std::to_string(count++);
    // Podman takes only a pipe as /dev/stdin.
    const auto stored = run_container_cli(handle.client, {"secret", "create", name, "/dev/fd/0"}, stop, 1min, value);
    if (!stored) return std::unexpected(stored.error());
    container.options.insert(container.options.begin(), fmt::format("--secret={},type=env,target={}", name, variable));
    job.env.erase(variable);
  }
  return {};
}

std::optional<bool> has_same_podman_secrets(const Job& job) {
  const auto noted = os::try_read_file(note_of(job.container.value().handle), kKiB);
  return noted ? std::optional(*noted == secrets_checksum(job)) : std::nullopt;
}

bool remove_podman_secrets(const ContainerHandle& handle, const std::stop_token& stop) {
  if (!os::try_read_file(note_of(handle), kKiB)) return true;
  const auto listed = run_container_cli(handle.client, {"secret", "ls", "--format", "{{.Name}}"}, stop);
  if (!listed) return false;
  Arguments removal{"secret", "rm"};
  const std::size_t command_size = removal.size();
  for (const std::string_view name : split_words(*listed)) {
    if (name.starts_with(secret_prefix(handle))) removal.emplace_back(name);
  }
  return removal.size() == command_size || run_container_cli(handle.client, std::move(removal), stop).has_value();
}

}  // namespace dagward::worker
