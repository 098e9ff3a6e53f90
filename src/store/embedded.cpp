#include "dagward/store/embedded.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <ranges>
#include <thread>

#include "dagward/model/text.hpp"
#include "dagward/os/process.hpp"
#include "dagward/os/spawn.hpp"
#include "dagward/store/database.hpp"

namespace dagward::store {
namespace {

namespace fs = std::filesystem;

/// The server reaches its folder through the descriptor that it inherits: the path may be too long for a socket, or
/// lead through folders that are closed to its account.
constexpr std::string_view kOwnFolder = "/proc/self/fd/3";
constexpr std::string_view kSocketName = ".s.PGSQL.5432";
constexpr std::size_t kLongestSocketPath = 107;
constexpr Bytes kLargestLog = 10 * kMiB;
constexpr Duration kStopPatience = 20s;

constexpr std::string_view kSettings = R"(
# Dagward's choices. Later lines override them.
listen_addresses = ''
unix_socket_permissions = 0700
max_connections = 20
shared_buffers = 32MB
max_wal_size = 256MB
min_wal_size = 32MB
log_checkpoints = off
log_min_error_statement = panic
log_error_verbosity = terse
)";

/// Returns the program folder of each installed server, by major version. Debian keeps them off the `PATH`.
std::map<std::int64_t, os::Path> installed_servers() {
  std::map<std::int64_t, os::Path> servers;
  std::error_code none;
  for (const auto& entry : fs::directory_iterator("/usr/lib/postgresql", none)) {
    const auto major = parse_integer(entry.path().filename().native());
    if (major && fs::exists(entry.path() / "bin/initdb")) servers.emplace(*major, entry.path() / "bin");
  }
  return servers;
}

bool has_child(pid_t parent) {
  return std::ranges::any_of(os::list_pids(), [&](pid_t pid) {
    const auto process = os::find_process(pid);
    return process && process->parent == parent;
  });
}

}  // namespace

bool EmbeddedServer::exists_in(const os::Path& folder) { return fs::exists(folder / "data"); }

std::optional<os::Path> EmbeddedServer::find_programs() {
  const auto servers = installed_servers();
  return servers.empty() ? std::nullopt : std::optional(servers.rbegin()->second);
}

std::optional<os::Account> EmbeddedServer::account() {
  if (::geteuid() != 0) return std::nullopt;
  const auto own = os::find_account("dagward-db");
  return own ? own : os::find_account("postgres");
}

EmbeddedServer::EmbeddedServer(os::Path folder) : folder_(std::move(folder)), account_(account()) {
  if (!find_programs() || (::geteuid() == 0 && !account_)) {
    throw UnusableDatabase(
        "PostgreSQL's server is not installed; run 'apt-get install postgresql', or set 'database' to the URL of one");
  }
  os::make_folder(folder_, 0700);
  folder_handle_ = os::open_file(folder_, O_PATH | O_DIRECTORY);
}

std::string EmbeddedServer::url() const {
  const bool fits = (folder_ / kSocketName).native().size() <= kLongestSocketPath && !folder_.native().contains(',');
  const os::Path host = fits ? folder_ : os::proc_path(::getpid(), fmt::format("fd/{}", folder_handle_.get()));
  return fmt::format("postgresql:///postgres?host={}&port=5432&user=dagward", percent_encoded(host.native(), "/"));
}

bool EmbeddedServer::is_running() const { return !os::try_lock(os::open_file(folder_, O_RDONLY | O_DIRECTORY)); }

std::vector<os::Path> EmbeddedServer::runtime_files() const {
  return {folder_ / kSocketName, folder_ / fmt::format("{}.lock", kSocketName), folder_ / "data/postmaster.pid"};
}

/// Finds the server's main process, once that has made its runtime files. A killed server leaves its pid file behind,
/// so the process is checked too.
void EmbeddedServer::find_postmaster() {
  constexpr std::size_t kSocketFolderLine = 4;
  if (postmaster_) return;
  const std::string pid_file = os::try_read_file(folder_ / "data/postmaster.pid", 8 * kKiB).value_or("");
  const auto lines = split(pid_file, '\n');
  if (lines.size() <= kSocketFolderLine || lines[kSocketFolderLine].empty()) {
    // The pid file may have been removed before it was ever read. A server makes its files before its first child.
    if (child_ != 0 && has_child(child_)) postmaster_ = os::find_process(child_);
    return;
  }
  const auto process = os::find_process(static_cast<pid_t>(parse_integer(lines.front()).value_or(0)));
  if (process && process->name == "postgres" &&
      os::read_proc_file(process->pid, "cmdline", kKiB).value_or("").contains(kOwnFolder))
    postmaster_ = process;
}

std::optional<os::Path> EmbeddedServer::lost_file() {
  find_postmaster();
  if (!postmaster_) return std::nullopt;
  for (const os::Path& file : runtime_files()) {
    if (::access(file.c_str(), F_OK) < 0 && errno == ENOENT) return file;
  }
  return std::nullopt;
}

os::Path EmbeddedServer::programs_for_cluster() const {
  const std::string major(trim(os::read_file(folder_ / "data/PG_VERSION", 100)));
  const auto servers = installed_servers();
  if (const auto found = servers.find(parse_integer(major).value_or(0)); found != servers.end()) return found->second;
  throw UnusableDatabase(
      fmt::format("the embedded database was made by PostgreSQL {0}, which is not installed; install "
                  "postgresql-{0}. To change versions: 'dagward db backup FILE' with it, move {1} away, "
                  "and 'dagward db restore --adopt FILE'",
                  one_line(major), folder_.string()));
}

pid_t EmbeddedServer::run(std::vector<std::string> argv, const os::Fd& lock) {
  const os::Fd nothing = os::open_file("/dev/null", O_RDONLY);
  const os::Fd log = os::open_file(folder_ / "server.log", O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW);
  if (os::size_of(log) > kLargestLog) os::checked(::ftruncate(log.get(), 0), "cannot shorten PostgreSQL's log");
  return os::spawn({.argv = std::move(argv),
                    .env = {{"PATH", "/usr/bin:/bin"}, {"LC_ALL", "C"}, {"TZ", "UTC"}},
                    .descriptors = {nothing.get(), log.get(), log.get(), lock.get()},
                    .account = account_});
}

void EmbeddedServer::write_own_file(const os::Path& path, std::string_view text) const {
  if (os::try_read_file(path, kMiB) == text) return;
  os::replace_file(path, text);
  hand_over(path);
}

void EmbeddedServer::hand_over(const os::Path& path) const {
  if (account_ && ::lchown(path.c_str(), account_->uid, account_->gid) < 0)
    os::throw_errno("cannot hand over " + path.string());
}

/// Gives the folder to the server's account, in case the folder is new, has been copied, or is older than the account.
void EmbeddedServer::hand_over_folder() const {
  struct stat status{};
  if (!account_ || (::fstat(folder_handle_.get(), &status) == 0 && status.st_uid == account_->uid)) return;
  for (const auto& entry : fs::recursive_directory_iterator(folder_)) hand_over(entry.path());
  hand_over(folder_ / ".");
}

/// Builds the cluster under another name and then renames it, so that a crash leaves no half-made cluster.
void EmbeddedServer::create_cluster(const os::Fd& lock) {
  const os::Path draft = folder_ / "data.new";
  os::remove_tree(draft);
  os::make_folder(draft, 0700);
  hand_over(draft);
  const pid_t initdb =
      run({find_programs().value_or("") / "initdb", "--pgdata", os::Path(kOwnFolder) / "data.new", "--username=dagward",
           "--auth=reject", "--encoding=UTF8", "--locale=C", "--no-instructions"},
          lock);
  if (os::reap(initdb) != 0) throw UnusableDatabase("cannot create the embedded database: " + last_log_error());
  write_own_file(draft / "postgresql.conf", os::read_file(draft / "postgresql.conf", kMiB) + std::string(kSettings));
  os::publish(draft, folder_ / "data");
}

std::string EmbeddedServer::last_log_error() const {
  const os::Fd log = os::open_file(folder_ / "server.log", O_RDONLY);
  const std::string end = os::read_at(log, std::max<Bytes>(os::size_of(log) - (2 * kKiB), 0), 2 * kKiB);
  const auto lines = split(trim(end), '\n');
  std::string_view words = lines.back();
  for (const std::string_view line : lines) {
    if (line.contains("FATAL:") || line.contains("PANIC:") || line.contains("error:")) words = line;
  }
  return fmt::format("{} (see {})", one_line(words), (folder_ / "server.log").string());
}

void EmbeddedServer::ensure_running() {
  if (int status = 0; child_ != 0 && ::waitpid(child_, &status, WNOHANG) != 0) {
    child_ = 0;
    if (WIFEXITED(status) && WEXITSTATUS(status) != 0)
      throw Unavailable("the embedded server has exited: " + last_log_error());
  }
  const os::Fd lock = os::open_file(folder_, O_RDONLY | O_DIRECTORY);
  if (is_running() && lost_file()) stop();
  if (!os::try_lock(lock)) return;
  postmaster_.reset();
  if (child_ != 0) os::reap(std::exchange(child_, 0));
  hand_over_folder();
  if (!exists_in(folder_)) create_cluster(lock);
  const os::Path programs = programs_for_cluster();
  // The pids in these files may belong to other processes by now, and would then keep the server from starting.
  for (const os::Path& file : runtime_files()) fs::remove(file);
  write_own_file(folder_ / "data/pg_hba.conf", "local all dagward peer map=daemon\n");
  write_own_file(folder_ / "data/pg_ident.conf", fmt::format("daemon \"{}\" dagward\n", os::account_name(::geteuid())));
  child_ = run(
      {programs / "postgres", "-D", os::Path(kOwnFolder) / "data", "-k", std::string(kOwnFolder), "-p", "5432"}, lock);
}

void EmbeddedServer::stop() {
  const SteadyTime deadline = os::now().steady + kStopPatience;
  for (bool told = false; is_running() && os::now().steady < deadline; std::this_thread::sleep_for(5ms)) {
    find_postmaster();
    if (postmaster_ && !std::exchange(told, true)) os::signal_process(*postmaster_, SIGINT);
  }
  if (is_running()) {
    throw Unavailable(fmt::format("the embedded server still runs {} after it was told to stop (see {})",
                                  format_duration(kStopPatience), (folder_ / "server.log").string()));
  }
  postmaster_.reset();
  if (child_ != 0) os::reap(std::exchange(child_, 0));
}

}  // namespace dagward::store
