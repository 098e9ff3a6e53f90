// These look-ups load modules of the C library as they run. They have a file of their own, so that the statically
// linked program for pods can leave them out.

#include <grp.h>
#include <pwd.h>

#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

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

std::optional<Account> find_account(const std::string& name) { return look_up(::getpwnam_r, name.c_str()); }
std::optional<Account> find_account(uid_t uid) { return look_up(::getpwuid_r, uid); }

std::string account_name(uid_t uid) {
  const auto account = find_account(uid);
  return account ? storable(account->name) : std::to_string(uid);
}

}  // namespace dagward::os
