#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "dagward/os/file.hpp"

namespace dagward::os {

Instant now();

/// Returns an id that is different after each reboot.
const std::string& boot_id();

std::string host_name();
Path own_executable();
std::uint64_t random_number();

/// Returns the value of an environment variable, or nothing if it is unset.
std::optional<std::string> environment(const std::string& name);

struct Account {
  std::string name;
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
  std::string home;

  bool operator==(const Account&) const = default;
};
std::optional<Account> find_account(const std::string& name);
std::optional<Account> find_account(uid_t uid);

/// Returns the account's name, or the uid as text if there is no such account.
std::string account_name(uid_t uid);

}  // namespace dagward::os
