#pragma once

// The reasons for which a commit does not go live. Each check throws `UnfitCommit`.

#include "daemon/git/repository.hpp"

namespace dagward::daemon {

/// The commit itself is at fault, so another try would change nothing. The text goes on from "it".
class UnfitCommit : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Refuses a fresh checkout that lacks the content of some files, or that depends on files outside of it.
void check_is_whole(const Repository& repository, const os::Path& folder, const os::Path& index);

/// Refuses a tree that would retire every DAG, unless it says that this is meant.
void check_has_dags(const os::Path& tree, const std::string& path);

}  // namespace dagward::daemon
