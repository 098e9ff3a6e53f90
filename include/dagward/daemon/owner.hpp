#pragma once

// `sudo dagward ...` on a home that another account's daemon uses. Root's files there would shut that daemon out, and
// its database admits only that account.

#include <functional>
#include <set>

#include "dagward/daemon/home.hpp"

namespace dagward::daemon {

/// Does the work as the home's owner if this process is root, and else as it is. No other thread may be running.
void as_owner(const Home& home, const std::function<void()>& work);

/// If this process is root and the home's tasks have an account of their own, it reads these secrets and then becomes
/// that account for good. The secrets go into its environment, and `secrets_dir` is cleared. No other thread may be
/// running.
void become_task_account(const Home& home, const std::set<std::string>& secrets, os::Path& secrets_dir);

using BackupWork = std::function<void(const os::Path& backup)>;

/// Like `as_owner`, for a backup in a place that may be closed to the owner. The work is given a path that is open to
/// it.
void write_as_owner(const Home& home, const os::Path& backup, const BackupWork& write);
void read_as_owner(const Home& home, const os::Path& backup, const BackupWork& read);

}  // namespace dagward::daemon
