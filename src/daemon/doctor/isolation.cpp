// The checks of what keeps tasks away from the daemon, and from each other's memory.

#include <fmt/core.h>
#include <grp.h>
#include <unistd.h>

#include "daemon/doctor/checks.hpp"
#include "dagward/model/text.hpp"

namespace dagward::daemon {
namespace {

using enum Finding::Level;

bool is_in_docker_group(const os::Account& account) {
  std::vector<char> buffer(64 * kKiB);
  group entry{};
  group* found = nullptr;
  ::getgrnam_r("docker", &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr && std::ranges::count(account.groups, entry.gr_gid) > 0;
}

/// Returns those of the daemon's private files that the tasks' account can read.
std::vector<std::string> find_exposed_files(const Home& home, const Config& config, worker::TaskAccount& tasks) {
  std::vector<os::Path> paths{home.default_config(), home.postgres(), home.backups()};
  if (config.kubernetes && !config.kubernetes->kubeconfig.empty()) paths.push_back(config.kubernetes->kubeconfig);
  std::error_code absent;
  for (const auto& secret : std::filesystem::directory_iterator(config.secrets_dir, absent)) {
    if (secret.is_regular_file(absent)) paths.push_back(secret.path());
  }
  std::vector<std::string> exposed;
  for (const os::Path& path : paths) {
    if (tasks.may_use(path, R_OK)) exposed.push_back(one_line(path.native()));
  }
  return exposed;
}

}  // namespace

void check_isolation(const Home& home, const Config& config, worker::TaskAccount& tasks,
                     std::vector<Finding>& findings) {
  const auto& service = home.task_service();
  const std::string own = os::account_name(::geteuid());
  if (!service) {
    findings.push_back({"isolation", Warning,
                        fmt::format("tasks run as the daemon's user {}, so each can read every secret and the "
                                    "configuration, and change the database",
                                    own),
                        "install the package and leave its service's User as it is; tasks then get their own account"});
    return;
  }
  const os::Account& account = service->account;
  if (account.uid == 0) {
    findings.push_back({"isolation", Warning, "tasks that name no 'user' run as root, and can do all that root can",
                        "set 'user' in the 'defaults' of each DAG"});
    return;
  }
  const std::size_t before = findings.size();
  if (const auto exposed = find_exposed_files(home, config, tasks); !exposed.empty()) {
    findings.push_back({"isolation", Problem, "every task can read " + some_of(exposed),
                        fmt::format("run 'chown {}' and 'chmod go=' on each", own)});
  }
  if (tasks.may_use(config.dags, W_OK)) {
    findings.push_back({"isolation", Warning,
                        fmt::format("every task can write to {}, and so add a DAG that lists any secret",
                                    one_line(config.dags.native())),
                        "give the folder to root, or to an account that only deploys"});
  }
  if (is_in_docker_group(account)) {
    findings.push_back({"isolation", Warning, account.name + " is in the group docker, so every task can become root",
                        "use rootless Podman instead"});
  }
  if (findings.size() > before) return;
  findings.push_back(
      {"isolation", Ok,
       fmt::format("tasks run as {}, and cannot read the secrets' files, the configuration or the database; they can "
                   "read each other's variables, and so their secrets, unless each has its own 'user'",
                   account.name)});
}

Finding check_memory_limits(const Home& home, const Config& config, const std::string& cgroup) {
  if (!cgroup.empty()) {
    return {"memory", Ok,
            fmt::format("the kernel holds tasks to {} together, in {}", format_size(config.memory_budget),
                        one_line(cgroup))};
  }
  return {"memory", Warning,
          "tasks have no cgroup, so 'memory' is only sampled, and a task without it can use up the machine's",
          home.task_service()
              ? "boot with version 2 of cgroups, and with their controller for memory"
              : "install the package and set any User in dagward-tasks@.service, not in dagward.service; or start "
                "the daemon with 'systemd-run --user --scope -p Delegate=yes dagward serve'"};
}

}  // namespace dagward::daemon
