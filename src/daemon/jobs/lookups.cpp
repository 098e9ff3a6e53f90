#include "daemon/jobs/lookups.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <ranges>
#include <system_error>

#include "daemon/jobs/tree_paths.hpp"
#include "dagward/dagfile/container.hpp"
#include "dagward/model/text.hpp"
#include "dagward/store/embedded.hpp"

namespace dagward::daemon {
namespace {

/// The `user` of a container is one of its image, and not of this machine.
bool has_local_user(const Task& task) { return !task.extras->user.empty() && task.extras->image.empty(); }

Result<std::vector<std::string>> resolve_volumes(const Dag& dag, const Task& task, const Tree& tree) {
  std::vector<std::string> volumes;
  for (const std::string& volume : task.extras->volumes) {
    auto resolved = resolve_volume(volume, dag, tree);
    if (!resolved) return std::unexpected(resolved.error());
    volumes.push_back(std::move(*resolved));
  }
  return volumes;
}

Result<Variables> read_task_secrets(const Dag& dag, const Task& task, const os::Path& folder) {
  Variables secrets;
  for (const auto& [variable, name] : secrets_of(dag, task)) {
    auto value = read_secret(folder, name);
    if (!value) return std::unexpected(value.error());
    secrets[variable] = std::move(*value);
  }
  return secrets;
}

}  // namespace

Result<os::Account> find_task_user(const std::string& name, const Config& config, const Home& home) {
  auto account = os::find_account(name);
  if (const auto uid = parse_integer(name); !account && uid && std::in_range<uid_t>(*uid))
    account = os::find_account(static_cast<uid_t>(*uid));
  if (!account) return std::unexpected("this machine has no user " + in_quotes(name));
  if (home.task_uid() != 0 && account->uid != home.task_uid()) {
    return std::unexpected(fmt::format("'user: {}' needs a {} that runs as root", one_line(name),
                                       home.task_service() ? "task service" : "daemon"));
  }
  if (home.task_service() && account->uid == ::geteuid())
    return std::unexpected(fmt::format("the daemon runs as {}, so no task may", in_quotes(name)));
  if (const auto reserved = store::EmbeddedServer::account();
      config.database.empty() && reserved && reserved->uid == account->uid) {
    return std::unexpected(fmt::format(
        "the embedded database runs as {}, so no task may{}", in_quotes(name),
        reserved->name == "postgres" ? "; to free that user, run 'useradd --system dagward-db' and restart the daemon"
                                     : ""));
  }
  return *account;
}

// A missing path is refused, since Docker would make it as an empty folder that belongs to root.
Result<std::string> resolve_volume(const std::string& volume, const Dag& dag, const Tree& tree) {
  const std::string source = volume.substr(0, volume.find(':'));
  const std::string path = os::absolute(path_in_tree(source, dag, tree));
  // The engine may see what the daemon's account cannot.
  const bool is_missing = ::access(path.c_str(), F_OK) < 0 && errno != EACCES;
  if (dagfile::is_named_volume(source)) {
    if (is_missing) return volume;
    return std::unexpected(fmt::format(
        "the volume '{0}' would be one of the engine's, and not the one beside the DAG file; write ./{0}", source));
  }
  if (is_missing) return std::unexpected(fmt::format("the volume {} does not exist", one_line(path)));
  if (path.contains(':')) return std::unexpected(fmt::format("the volume {} has a ':' in its path", one_line(path)));
  return path + volume.substr(source.size());
}

std::string blocking_lookups(const Launch& launch, const Config& config) {
  const Dag& dag = *launch.dag;
  const Task& task = dag.tasks.at(launch.spec);
  std::string names;
  if (has_local_user(task)) names += fmt::format("user {}\n", task.extras->user);
  if (!task.extras->volumes.empty())
    names += fmt::format("volumes {} in {}\n", fmt::join(task.extras->volumes, " "), dag.folder);
  // Without a folder, secrets come from the daemon's environment.
  if (const Variables secrets = secrets_of(dag, task); !config.secrets_dir.empty() && !secrets.empty()) {
    names +=
        fmt::format("secrets {} in {}\n", fmt::join(std::views::values(secrets), " "), config.secrets_dir.native());
  }
  return names;
}

Lookups look_up(const Dag& dag, const Task& task, const Tree& tree, const Config& config, const Home& home) try {
  Lookups found;
  if (has_local_user(task)) {
    auto account = find_task_user(task.extras->user, config, home);
    if (!account) return {.account = std::unexpected(account.error())};
    found.account.emplace(std::move(*account));
  }
  found.volumes = resolve_volumes(dag, task, tree);
  found.secrets = read_task_secrets(dag, task, config.secrets_dir);
  return found;
} catch (const std::system_error& error) {
  const std::unexpected failure(one_line(error.what()));
  return {failure, failure, failure};
}

}  // namespace dagward::daemon
