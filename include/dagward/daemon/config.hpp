#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dagward/alert/channel.hpp"
#include "dagward/daemon/home.hpp"
#include "dagward/kubernetes/settings.hpp"
#include "dagward/model/states.hpp"
#include "dagward/os/tcp.hpp"

namespace dagward::daemon {

/// Where the DAG files come from, if that is a git repository.
struct GitSettings {
  std::string url;  ///< It has no credentials, so it may be shown.
  std::string ref = "main";
  std::string path = ".";  ///< The DAG folder within the repository.
  Duration every = 1min;
  Duration timeout = 30s;  ///< How long git may go without a word from the remote.
  std::string secret;      ///< The name of the secret that has the credentials, or empty to leave them to git.
  std::string user;        ///< This and the next were written in an HTTP URL. The user may be a token.
  std::string password;

  [[nodiscard]] bool uses_http() const { return url.starts_with("https://") || url.starts_with("http://"); }
  [[nodiscard]] bool uses_ssh() const {
    return url.starts_with("ssh://") || !(url.starts_with('/') || url.contains("://"));
  }

  bool operator==(const GitSettings&) const = default;
};

struct Config {
  os::Path dags;  ///< With `git`, it leads through the home's link to the live commit.
  std::optional<GitSettings> git;
  bool schedules = true;
  Variables env;
  std::vector<std::string> secrets_in_env;  ///< The variables of `env` whose values have a `${NAME}` in them.
  std::string database;  ///< The database's URL, which may hold a password. It is empty for the embedded server.
  int workers = 0;
  std::map<std::string, int> pools;
  std::optional<os::Endpoint> listen = os::Endpoint{"127.0.0.1", 8780};
  std::string public_url;  ///< As a browser writes an origin: in lower case, with no usual port and no final slash.
  std::vector<std::string> allowed_hosts;
  std::string timezone = "UTC";
  std::vector<std::string> pass_env;
  os::Path secrets_dir;
  Bytes memory_budget = 0;
  Bytes max_log_size = 100 * kMiB;
  Duration retention = std::chrono::days(30);
  Bytes min_free_disk = kGiB;
  StopMode on_sigterm = StopMode::Detach;
  std::vector<alert::Channel> channels;
  Duration remind_every = 12h;
  std::string heartbeat_url;
  Duration heartbeat_every = 1min;
  std::vector<std::string> container_engine;  ///< It is empty if the daemon should choose the engine.
  std::vector<std::string> container_args;
  std::optional<kubernetes::Settings> kubernetes;

  bool operator==(const Config&) const = default;
};

inline constexpr std::string_view kSchedulesAreOff =
    "schedules are off: with 'schedules: false' in the configuration, no run starts by itself";

/// The settings that were given on the command line.
struct ConfigFlags {
  std::optional<os::Path> file;
  std::map<std::string, std::string> values;  ///< The flags' values, by their keys in the configuration.
  /// What the task service has of the machine. The defaults follow it where it is less than this process has.
  std::optional<os::Capacity> capacity_of_tasks;
};

Config default_config(const std::optional<os::Capacity>& capacity_of_tasks = std::nullopt);

/// Takes each setting from its flag, or else from `DAGWARD_<KEY>`, or else from the file. The error lists every
/// mistake, and shows no secret.
Result<Config> load_config(const Home& home, const ConfigFlags& flags);

/// Like `load_config`, for the daemon itself. It also fails if there is no access to the cluster.
Result<Config> load_daemon_config(const Home& home, const ConfigFlags& flags);

/// Reads a secret from its file in `folder`, without one final newline, or else from this process's environment.
Result<std::string> read_secret(const os::Path& folder, const std::string& name);

}  // namespace dagward::daemon
