#pragma once

#include "daemon/git/git_program.hpp"
#include "dagward/daemon/config.hpp"

namespace dagward::daemon {

/// The repository that the configuration names. Each call blocks, reads the secret afresh, and throws as `run_git`
/// does.
struct Remote {
  struct Head {
    std::string ref;  ///< The full name of the branch or tag, or the commit's id.
    std::string commit;
  };

  GitSettings settings;
  os::Path secrets_dir;

  /// Whether `ref` is a commit's id, which never moves.
  [[nodiscard]] bool is_pinned() const;
  /// Asks the remote where `ref` stands. Of a pinned commit it learns only that the remote answers.
  [[nodiscard]] Head find_head(const std::stop_token& stop) const;
  /// Runs git with the account's own git configuration and with the credentials, and lets nothing prompt.
  std::string run(std::vector<std::string> arguments, const std::stop_token& stop) const;
  /// Returns a sentence that says that the fetch fails for this cause.
  [[nodiscard]] std::string failure(std::string_view cause) const;

  bool operator==(const Remote&) const = default;
};

bool is_commit_id(std::string_view text);

}  // namespace dagward::daemon
