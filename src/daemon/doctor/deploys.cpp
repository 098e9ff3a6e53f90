#include "daemon/doctor/deploys.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "daemon/git/remote.hpp"
#include "dagward/model/text.hpp"

namespace dagward::daemon {
namespace {

/// The command that waits for the findings must not give up first.
constexpr Duration kLongestRemoteCheck = 30s;

Finding check_remote(Remote remote) {
  remote.settings.timeout = std::min(remote.settings.timeout, kLongestRemoteCheck);
  try {
    const Remote::Head head = remote.find_head({});
    const std::string url = one_line(remote.settings.url);
    return {"git", Finding::Level::Ok,
            remote.is_pinned()
                ? url + " answers"
                : fmt::format("{} of {} is at {}", one_line(remote.settings.ref), url, short_id(head.commit))};
  } catch (const std::runtime_error& error) {
    return git_problem(remote.failure(one_line(error.what(), 2000)));
  }
}

/// Returns the work tree that has the folder, unless a symlink leads there, which a deploy can swap.
std::optional<os::Path> work_tree_of(os::Path folder) {
  for (std::error_code absent; folder.has_relative_path() && !std::filesystem::is_symlink(folder, absent);
       folder = folder.parent_path()) {
    if (std::filesystem::exists(folder / ".git", absent)) return folder;
  }
  return std::nullopt;
}

}  // namespace

Finding git_problem(std::string text) {
  std::string remedy = "mend the repository, or 'git' in the configuration; then run 'dagward reload'";
  if (text.contains("git is not installed")) remedy = "apt-get install git";
  if (text.contains("Host key verification failed")) remedy = "add the server's key to /etc/ssh/ssh_known_hosts";
  if (text.contains("could not read Username") || text.contains("Authentication failed") || text.contains("(publickey"))
    remedy = "name a secret with valid credentials in git's 'secret', or give them to the user " +
             os::account_name(::geteuid());
  return {"git", Finding::Level::Problem, std::move(text), std::move(remedy)};
}

void check_deploys(const Config& config, std::vector<Finding>& findings) {
  if (config.git) {
    findings.push_back(check_remote({*config.git, config.secrets_dir}));
  } else if (const auto work_tree = work_tree_of(config.dags)) {
    findings.push_back(
        {"deploys", Finding::Level::Warning,
         fmt::format("the DAG folder is in the git work tree {}, so a 'git pull' there changes files under a run",
                     one_line(work_tree->native())),
         "on a server, set 'git' in place of 'dags', or deploy by swapping a symlink"});
  }
}

}  // namespace dagward::daemon
