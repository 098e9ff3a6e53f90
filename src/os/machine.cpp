#include "dagward/os/machine.hpp"

#include <grp.h>
#include <pwd.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdlib>

#include "dagward/model/text.hpp"

namespace dagward::os {
namespace {

template <class Key>
std::optional<Account> look_up(int (*lookup)(Key, passwd*, char*, std::size_t, passwd**), Key key) {
  std::vector<char> buffer(16 * kKiB);
  passwd entry{};
  passwd* found = nullptr;
  if (lookup(key, &entry, buffer.data(), buffer.size(), &found) != 0 || found == nullptr) return std::nullopt;
  Account account{entry.pw_name, entry.pw_uid, entry.pw_gid, {}, entry.pw_dir};
  int count = 16;
  do {
    account.groups.resize(static_cast<std::size_t>(count));
  } while (::getgrouplist(entry.pw_name, entry.pw_gid, account.groups.data(), &count) < 0);
  account.groups.resize(static_cast<std::size_t>(count));
  return account;
}

}  // namespace

Instant now() {
  return {std::chrono::floor<Duration>(std::chrono::system_clock::now()),
          std::chrono::floor<Duration>(std::chrono::steady_clock::now())};
}

const std::string& boot_id() {
  static const std::string id(trim(read_file("/proc/sys/kernel/random/boot_id", kKiB)));
  return id;
}

std::string host_name() {
  utsname system{};
  checked(::uname(&system), "cannot read the host name");
  return storable(system.nodename);
}

Path own_executable() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::uint64_t random_number() {
  std::uint64_t number = 0;
  checked(::getrandom(&number, sizeof number, 0), "cannot get random bytes");
  return number;
}

std::optional<std::string> environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

std::optional<Account> find_account(const std::string& name) { return look_up(::getpwnam_r, name.c_str()); }
std::optional<Account> find_account(uid_t uid) { return look_up(::getpwuid_r, uid); }

std::string account_name(uid_t uid) {
  const auto account = find_account(uid);
  return account ? storable(account->name) : std::to_string(uid);
}

}  // namespace dagward::os
