#include "dagward/daemon/home.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "dagward/model/records.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "dagward/os/socket.hpp"

namespace dagward::daemon {
namespace {

constexpr Duration kChildPatience = 10s;
constexpr struct flock kWholeFile{.l_type = F_WRLCK, .l_whence = SEEK_SET};

std::optional<pid_t> holder_of(const os::Fd& file) {
  struct flock lock = kWholeFile;
  if (::fcntl(file.get(), F_GETLK, &lock) < 0 || lock.l_type == F_UNLCK) return std::nullopt;
  return lock.l_pid;
}

std::optional<pid_t> listener_at(const os::Path& socket) {
  const auto connection = os::connect_to(socket);
  return connection ? std::optional(os::peer_of(connection->get()).pid) : std::nullopt;
}

std::runtime_error in_use(const os::Path& root, std::optional<pid_t> holder) {
  return std::runtime_error(fmt::format("the home {} is in use by a running dagward{}; 'dagward stop' stops it",
                                        root.string(), holder ? fmt::format(" (pid {})", *holder) : ""));
}

bool is_missing(const os::Path& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) < 0 && errno == ENOENT;
}

/// Returns false, with `errno` set, unless the path is a folder that this process can read, write and enter.
bool is_usable_folder(const os::Path& path) {
  return ::faccessat(AT_FDCWD, (path / ".").c_str(), R_OK | W_OK | X_OK, AT_EACCESS) == 0;
}

os::Account account_of(const struct stat& file) {
  return os::find_account(file.st_uid)
      .value_or(os::Account{std::to_string(file.st_uid), file.st_uid, file.st_gid, {}, "/"});
}

/// Returns the home's owner. The system's home belongs to the owner of its folder. Any other home may be in a folder
/// that somebody has lent, so it belongs to whoever first took its lock.
std::optional<os::Account> owner_of(const Home& home) {
  const os::Path sign = home.root() == Home::of_system().root() ? home.root() : home.root() / "lock";
  struct stat status{};
  if (::stat(sign.c_str(), &status) < 0) return std::nullopt;
  return account_of(status);
}

bool is_installed_as_service() {
  const os::Path unit = os::own_executable().parent_path() / "../lib/systemd/system/dagward.service";
  std::error_code absent;
  return std::filesystem::exists("/run/systemd/system", absent) && std::filesystem::exists(unit, absent) &&
         os::find_account("dagward");
}

}  // namespace

Home Home::of_user() {
  if (::geteuid() == 0) return of_system();
  if (const auto owner = owner_of(of_system()); owner && owner->uid == ::geteuid()) return of_system();
  const std::string state = os::environment("XDG_STATE_HOME").value_or("");
  if (state.starts_with('/')) return Home(os::Path(state) / "dagward");
  const std::string own = os::environment("HOME").value_or(os::find_account(::geteuid()).value_or(os::Account{}).home);
  return Home(os::Path(own) / ".local/state/dagward");
}

Home Home::with_task_service() const {
  const os::Path link = root_ / "tasks.sock";
  struct stat own{};
  struct stat of_link{};
  Home home = *this;
  if (::stat(root_.c_str(), &own) == 0 && ::lstat(link.c_str(), &of_link) == 0 && S_ISLNK(of_link.st_mode) &&
      of_link.st_uid != own.st_uid)
    home.task_service_ = {account_of(of_link), root_ / std::filesystem::read_symlink(link)};
  return home;
}

uid_t Home::task_uid() const { return task_service_ ? task_service_->account.uid : ::geteuid(); }

std::string Home::flag() const { return root_ == of_user().root_ ? "" : " --home " + shell_word(root_.native()); }

std::string Home::start_command() const {
  if (root_ == of_system().root_ && is_installed_as_service()) return "sudo systemctl start dagward";
  const auto other = other_owner();
  return fmt::format("{}dagward serve{}", other ? fmt::format("sudo -u {} ", shell_word(other->name)) : "", flag());
}

os::Path Home::default_config() const {
  return root_ == of_system().root_ ? "/etc/dagward/config.yaml" : root_ / "config.yaml";
}

// The longest id has more bytes than a file name may, so it is shortened, and the task's position tells tasks apart.
os::Path Home::log(const std::string& run_folder, AttemptKey key, const std::string& task) const {
  std::string name = storable(task, 100);
  std::ranges::replace(name, '/', '_');
  return logs() / run_folder / fmt::format("{}-{}.{}.log", key.task, name, key.number);
}

os::Path Home::pod_log(const std::string& run_folder, AttemptKey key, const std::string& task) const {
  return pod_logs() / run_folder / log(run_folder, key, task).filename();
}

os::Path Home::log_of(const std::string& run_folder, const AttemptRecord& attempt, const std::string& task) const {
  return attempt.pod ? pod_log(run_folder, attempt.key(), task) : log(run_folder, attempt.key(), task);
}

std::optional<os::Account> Home::other_owner() const {
  const auto owner = owner_of(*this);
  return owner && owner->uid != ::geteuid() ? owner : std::nullopt;
}

std::optional<os::Account> Home::owner_in_place_of_root() const {
  return ::geteuid() == 0 ? other_owner() : std::nullopt;
}

os::Fd Home::lock() const {
  if (const auto owner = owner_in_place_of_root()) {
    throw std::runtime_error(
        fmt::format("the home {} belongs to {}, whose daemon could not use what root leaves there; run '{}', or give "
                    "the home to root with 'chown -R root {}'",
                    root_.string(), owner->name, start_command(), shell_word(root_.native())));
  }
  std::filesystem::create_directories(root_.parent_path());
  os::make_folder(root_, folders().front().mode);
  // The lock file can be deleted while a daemon runs, so the home's folder is locked too. The file shows who holds the
  // lock.
  os::Fd home = os::open_file(root_, O_RDONLY | O_DIRECTORY);
  // A child of a daemon that has just been killed shares the lock until it has executed its program.
  for (const SteadyTime deadline = os::now().steady + kChildPatience; !os::try_lock(home);) {
    if (const auto holder = lock_holder(); holder || os::now().steady >= deadline) throw in_use(root_, holder);
    std::this_thread::sleep_for(10ms);
  }
  lock_file();
  for (const Folder& folder : folders()) {
    if (!folder.is_of_service) os::make_folder(folder.path, folder.mode);
  }
  return home;
}

void Home::lock_file() const {
  // The file stays open until the process exits. So once the file has no holder, the lock on the folder is free as
  // well.
  static os::Fd file;
  file = os::open_file(root_ / "lock", O_RDWR | O_CREAT, 0640);
  if (struct flock lock = kWholeFile; ::fcntl(file.get(), F_SETLK, &lock) < 0) throw in_use(root_, holder_of(file));
}

// With these modes, a task with `user` can reach its own folders, but can list nothing on the way.
std::vector<Home::Folder> Home::folders() const {
  const bool apart = task_service_.has_value();
  return {
      {root_, 0751}, {workers(), 0700, apart}, {logs(), 0750, apart}, {runs(), 0711, apart}, {scratch(), 0711, apart}};
}

bool Home::lacks_folder_of_tasks() const {
  return task_service_ &&
         std::ranges::any_of(folders(), [](const Folder& each) { return each.is_of_service && is_missing(each.path); });
}

std::vector<std::string> Home::repair(const std::optional<store::Identity>& identity) const {
  std::vector<std::string> made;
  bool is_usable = true;
  for (const Folder& folder : folders()) {
    if (!folder.is_of_service && is_usable_folder(folder.path)) continue;
    if (!folder.is_of_service && is_missing(folder.path)) {
      os::make_folder(folder.path, folder.mode);
      made.push_back(folder.path.filename().native() + '/');
    } else {
      is_usable = false;
    }
  }
  if (is_missing(root_ / "lock")) {
    lock_file();
    made.emplace_back("lock");
  }
  if (identity && is_missing(root_ / "identity")) {
    remember(*identity);
    made.emplace_back("identity");
  }
  if (const auto problem = is_usable ? std::nullopt : unusable_folder()) throw std::runtime_error(*problem);
  return made;
}

std::optional<std::string> Home::unusable_folder() const {
  for (const Folder& folder : folders()) {
    if (struct stat status{}; folder.is_of_service) {
      if (::stat(folder.path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == task_uid()) continue;
      return fmt::format("{} is not a folder that belongs to the tasks' user", folder.path.string());
    }
    if (is_missing(folder.path) || is_usable_folder(folder.path)) continue;
    const std::string why = errno == ENOENT ? "it is a link that leads nowhere" : os::error_text(errno);
    return fmt::format("the daemon cannot use the folder {}: {}", folder.path.string(), why);
  }
  return std::nullopt;
}

std::optional<pid_t> Home::lock_holder() const {
  const os::Fd file = os::try_open(root_ / "lock", O_RDONLY);
  return file || errno != ENOENT ? holder_of(file) : listener_at(control_socket());
}

store::Identity Home::identity() const {
  if (!std::filesystem::exists(root_ / "identity"))
    remember({.home = fmt::format("{:016x}{:016x}", os::random_number(), os::random_number())});
  const std::string text = os::read_file(root_ / "identity", kKiB);
  const auto words = split_words(text);
  if (words.size() < 2 || words[0] != "home") {
    throw std::runtime_error(
        fmt::format("{} is damaged; remove it, and start with --adopt", (root_ / "identity").string()));
  }
  return {std::string(words[1]), words.size() > 3 ? std::string(words[3]) : ""};
}

void Home::remember(const store::Identity& identity) const {
  os::replace_file(root_ / "identity", fmt::format("home {}\ndatabase {}\n", identity.home, identity.database));
}

os::Path Home::new_backup_path(std::string_view occasion) const {
  os::make_folder(backups(), 0700);
  std::string time = format_time(os::now().wall);
  std::erase_if(time, [](char each) { return each == ':' || each == '-'; });
  return backups() / fmt::format("{}-{}.backup", time, occasion);
}

}  // namespace dagward::daemon
