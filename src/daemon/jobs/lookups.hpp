#pragma once

// The parts of a job that come from outside the home: its user, its volumes and its secrets. A directory service or a
// network file system can hang, so these are never looked up on the loop.

#include "dagward/daemon/config.hpp"
#include "dagward/model/attempt.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::daemon {

/// What was found for one attempt. Each error is fit to be the attempt's cause.
struct Lookups {
  Result<std::optional<os::Account>> account;
  Result<std::vector<std::string>> volumes;  ///< Their paths are absolute.
  Result<Variables> secrets;
};

/// The account for a task's `user`, or why this daemon cannot run a task as it.
Result<os::Account> find_task_user(const std::string& name, const Config& config, const Home& home);

/// Makes the source of one of a task's `volumes` absolute, or says why it cannot be mounted.
Result<std::string> resolve_volume(const std::string& volume, const Dag& dag, const Tree& tree);

/// Names all that `look_up` could hang on. If the text is empty, `look_up` cannot block.
std::string blocking_lookups(const Launch& launch, const Config& config);

/// Of the configuration, it reads only `database` and `secrets_dir`.
Lookups look_up(const Dag& dag, const Task& task, const Tree& tree, const Config& config, const Home& home);

}  // namespace dagward::daemon
