#include "dagward/store/embedded.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "dagward/model/text.hpp"
#include "dagward/os/process.hpp"
#include "dagward/store/database.hpp"
#include "store/embedded/major_upgrade.hpp"
#include "store/embedded/server_programs.hpp"

namespace dagward::store {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFailedUpgrade = "upgrade-failed";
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

[[noreturn]] void throw_not_installed() {
  throw UnusableDatabase(
      "PostgreSQL's server is not installed; run 'apt-get install postgresql', or set 'database' to the URL of one");
}

int major_of_cluster(const os::Path& folder) {
  return static_cast<int>(parse_integer(trim(os::read_file(cluster_in(folder) / "PG_VERSION", 100))).value_or(0));
}

/// Returns the programs that can read the folder's cluster, or that would make one.
ServerPrograms programs_for_cluster(const os::Path& folder) {
  if (!EmbeddedServer::exists_in(folder)) {
    if (auto newest = newest_programs()) return std::move(*newest);
    throw_not_installed();
  }
  const int major = major_of_cluster(folder);
  if (auto programs = programs_of(major, folder)) return std::move(*programs);
  throw UnusableDatabase(fmt::format(
      "the embedded database was made by PostgreSQL {0}, which is not installed; install postgresql-{0} from any "
      "source, or name a folder that has its programs in {0}/bin as DAGWARD_POSTGRES_FOLDER",
      major));
}

bool has_child(pid_t parent) {
  return std::ranges::any_of(os::list_pids(), [&](pid_t pid) {
    const auto process = os::find_process(pid);
    return process && process->parent == parent;
  });
}

}  // namespace

bool EmbeddedServer::exists_in(const os::Path& folder) { return fs::exists(cluster_in(folder)); }

os::Path EmbeddedServer::programs_to_use(const os::Path& folder) {
  const ServerPrograms present = programs_for_cluster(folder);
  const auto newest = newest_programs();
  return newest && newest->major > present.major ? newest->folder : present.folder;
}

bool EmbeddedServer::lacks_copy_of_programs(const os::Path& folder) {
  return exists_in(folder) && !fs::exists(copy_folder(major_of_cluster(folder), folder));
}

std::optional<std::string> EmbeddedServer::failed_upgrade(const os::Path& folder) {
  return os::try_read_file(folder / kFailedUpgrade, 4 * kKiB);
}

std::optional<os::Account> EmbeddedServer::account() {
  if (::geteuid() != 0) return std::nullopt;
  const auto own = os::find_account("dagward-db");
  return own ? own : os::find_account("postgres");
}

EmbeddedServer::EmbeddedServer(os::Path folder, Listener listener)
    : folder_(std::move(folder)), listener_(std::move(listener)) {
  if ((!newest_programs() && !exists_in(folder_)) || (::geteuid() == 0 && !account())) throw_not_installed();
  cluster_ = std::make_unique<ClusterFolder>(folder_, account());
}

EmbeddedServer::~EmbeddedServer() = default;

std::string EmbeddedServer::url() const { return cluster_->url(); }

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
      os::read_proc_file(process->pid, "cmdline", kKiB).value_or("").contains(kInheritedFolder.native()))
    postmaster_ = process;
}

std::optional<os::Path> EmbeddedServer::lost_file() {
  find_postmaster();
  if (!postmaster_) return std::nullopt;
  // A server that nothing could replace is left running, so that a backup can still be made.
  if (!program_.empty() && ::access(program_.c_str(), F_OK) < 0 && programs_of(major_, folder_)) return program_;
  for (const os::Path& file : runtime_files()) {
    if (::access(file.c_str(), F_OK) < 0 && errno == ENOENT) return file;
  }
  return std::nullopt;
}

/// Builds the cluster under another name and then renames it, so that a crash leaves no half-made cluster.
void EmbeddedServer::create_cluster(const os::Fd& lock) {
  cluster_->create_cluster(programs_for_cluster(folder_), "data.new", lock);
  const os::Path settings = "data.new/postgresql.conf";
  cluster_->write_file(settings, os::read_file(folder_ / settings, kMiB) + std::string(kSettings));
  os::publish(folder_ / "data.new", folder_ / "data");
}

/// An upgrade that fails leaves the old version in use, and is not tried again by this process.
void EmbeddedServer::upgrade_if_outdated(const os::Fd& lock) {
  if (has_upgrade_failed_) return;
  fs::remove(folder_ / kFailedUpgrade);
  const ServerPrograms present = programs_for_cluster(folder_);
  const auto newest = newest_programs();
  if (!newest || newest->major <= present.major) return;
  const std::string versions = fmt::format("from PostgreSQL {} to {}", present.major, newest->major);
  listener_.info("the embedded database is being moved " + versions);
  try {
    upgrade_cluster(*cluster_, present, *newest, lock);
    settle_upgrade(folder_);
    listener_.info(fmt::format("the embedded database has been moved {}, with the same rows in every table", versions));
  } catch (const std::runtime_error& error) {
    has_upgrade_failed_ = true;
    settle_upgrade(folder_);
    const std::string text = fmt::format("the embedded database could not be moved {}: {}", versions, error.what());
    listener_.warning(text);
    os::replace_file(folder_ / kFailedUpgrade, text);
  }
}

void EmbeddedServer::ensure_running() {
  if (int status = 0; child_ != 0 && ::waitpid(child_, &status, WNOHANG) != 0) {
    child_ = 0;
    if (WIFEXITED(status) && WEXITSTATUS(status) != 0)
      throw Unavailable("the embedded server has exited: " + cluster_->last_log_error());
  }
  const os::Fd lock = os::open_file(folder_, O_RDONLY | O_DIRECTORY);
  if (is_running() && lost_file()) stop();
  if (!os::try_lock(lock)) return;
  postmaster_.reset();
  if (child_ != 0) os::reap(std::exchange(child_, 0));
  cluster_->hand_over_if_foreign();
  settle_upgrade(folder_);
  if (!exists_in(folder_)) create_cluster(lock);
  // The pids in these files may belong to other processes by now, and would then keep the server from starting.
  for (const os::Path& file : runtime_files()) fs::remove(file);
  upgrade_if_outdated(lock);
  const ServerPrograms programs = programs_for_cluster(folder_);
  cluster_->write_file("data/pg_hba.conf", "local all dagward peer map=daemon\n");
  cluster_->write_file("data/pg_ident.conf", fmt::format("daemon \"{}\" dagward\n", os::account_name(::geteuid())));
  child_ =
      cluster_->start(programs, {"postgres", "-D", kInheritedFolder / "data", "-k", kInheritedFolder, "-p", "5432"},
                      lock, ClusterFolder::Life::OutlivesCaller);
  program_ = programs.folder / "postgres";
  major_ = programs.major;
  try {
    keep_copy(programs, *cluster_);
  } catch (const std::system_error& error) {
    listener_.warning(fmt::format("cannot keep a copy of PostgreSQL's server for its next upgrade: {}", error.what()));
  }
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
