#pragma once

#include "dagward/engine/engine.hpp"

namespace dagward::daemon {

/// Why new commits do not go live. It becomes an incident once it has lasted, so that a server's restart, or a commit
/// that is mended at once, wakes nobody.
class GitTrouble {
 public:
  /// Takes the result of a round: its problem, or an empty text. Returns whether that is news.
  bool note(const std::string& problem, Duration every, SteadyTime now);

  [[nodiscard]] const std::string& problem() const { return problem_; }
  /// An incident that an earlier daemon has opened stays until a round has worked.
  void tell(engine::Engine& engine, bool may_open, Instant now) const;

 private:
  std::string problem_;
  SteadyTime since_;
  bool is_well_ = false;
  bool has_lasted_ = false;
};

}  // namespace dagward::daemon
