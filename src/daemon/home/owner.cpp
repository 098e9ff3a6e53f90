#include "dagward/daemon/owner.hpp"

#include <fmt/core.h>
#include <grp.h>
#include <unistd.h>

#include "dagward/daemon/config.hpp"
#include "dagward/model/invariant.hpp"
#include "dagward/store/backup.hpp"

namespace dagward::daemon {
namespace {

/// Makes root act as another account for the life of the object. The saved ids stay root's, which lets the destructor
/// switch back. A program that is started meanwhile does not get them.
class ScopedAccountSwitch {
 public:
  explicit ScopedAccountSwitch(const os::Account& account) {
    groups_.resize(static_cast<std::size_t>(::getgroups(0, nullptr)));
    os::checked(::getgroups(static_cast<int>(groups_.size()), groups_.data()), "cannot list this user's groups");
    if (::setgroups(account.groups.size(), account.groups.data()) < 0 ||
        ::setresgid(account.gid, account.gid, group_) < 0 || ::setresuid(account.uid, account.uid, 0) < 0) {
      os::throw_errno("cannot switch to the user " + account.name);
    }
    // libpq looks in the home folder for passwords and certificates.
    ::setenv("HOME", account.home.c_str(), 1);
  }

  ~ScopedAccountSwitch() {
    invariant(::setresuid(0, 0, 0) == 0 && ::setresgid(group_, group_, group_) == 0 &&
                  ::setgroups(groups_.size(), groups_.data()) == 0,
              "root can return to its saved ids");
  }

  ScopedAccountSwitch(const ScopedAccountSwitch&) = delete;
  ScopedAccountSwitch& operator=(const ScopedAccountSwitch&) = delete;

 private:
  gid_t group_ = ::getegid();
  std::vector<gid_t> groups_;
};

void copy_bytes(const os::Fd& from, const os::Fd& to) {
  Bytes done = 0;
  for (std::string piece; !(piece = os::read_at(from, done, kMiB)).empty(); done += std::ssize(piece))
    os::write_at(to, done, piece);
}

os::Path draft_of(const os::Path& path) { return fmt::format("{}.{:x}.part", path.native(), os::random_number()); }

os::Fd open_and_unlink(const os::Path& path, int flags) {
  os::Fd file = os::open_file(path, flags);
  std::filesystem::remove(path);
  return file;
}

}  // namespace

void as_owner(const Home& home, const std::function<void()>& work) {
  std::optional<ScopedAccountSwitch> disguise;
  if (const auto owner = home.owner_in_place_of_root()) disguise.emplace(*owner);
  work();
}

void become_task_account(const Home& home, const std::set<std::string>& secrets, os::Path& secrets_dir) {
  const auto service = ::geteuid() == 0 ? home.with_task_service().task_service() : std::nullopt;
  if (!service) return;
  for (const std::string& name : secrets) {
    const auto value = read_secret(secrets_dir, name);
    if (!value) throw std::runtime_error(value.error());
    ::setenv(name.c_str(), value->c_str(), 1);
  }
  secrets_dir.clear();
  const os::Account& account = service->account;
  if (::setgroups(account.groups.size(), account.groups.data()) < 0 || ::setgid(account.gid) < 0 ||
      ::setuid(account.uid) < 0)
    os::throw_errno("cannot switch to the user " + account.name);
  ::setenv("HOME", account.home.c_str(), 1);
}

void write_as_owner(const Home& home, const os::Path& backup, const BackupWork& write) {
  if (!home.owner_in_place_of_root()) return write(backup);
  if (std::filesystem::exists(backup) &&
      (!std::filesystem::is_regular_file(backup) || !std::filesystem::is_empty(backup)))
    store::check_backup_header(backup);
  if (const os::Path folder = os::absolute(backup).parent_path(); !std::filesystem::is_directory(folder))
    throw std::runtime_error("there is no folder " + folder.string());
  os::Fd written;
  as_owner(home, [&] {
    const os::Path path = draft_of(home.root() / "backup");
    write(path);
    written = open_and_unlink(path, O_RDONLY);
  });
  const os::Path draft = draft_of(backup);
  try {
    copy_bytes(written, os::open_file(draft, O_WRONLY | O_CREAT | O_EXCL));
    os::publish(draft, backup);
  } catch (const std::exception&) {
    os::remove_tree(draft);
    throw;
  }
}

void read_as_owner(const Home& home, const os::Path& backup, const BackupWork& read) {
  if (!home.owner_in_place_of_root()) return read(backup);
  store::check_backup_header(backup);
  const os::Fd original = os::open_file(backup, O_RDONLY);
  as_owner(home, [&] {
    const os::Fd copy = open_and_unlink(draft_of(home.root() / "restore"), O_WRONLY | O_CREAT | O_EXCL);
    copy_bytes(original, copy);
    const std::string path = fmt::format("/proc/self/fd/{}", copy.get());
    try {
      read(path);
    } catch (const store::UnusableDatabase& error) {
      const std::string_view message = error.what();
      if (!message.starts_with(path)) throw;
      throw store::UnusableDatabase(backup.string().append(message.substr(path.size())));
    }
  });
}

}  // namespace dagward::daemon
