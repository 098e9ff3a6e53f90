#pragma once

#include "daemon/watching/file_ledger.hpp"
#include "dagward/engine/engine.hpp"

namespace dagward::daemon {

/// The files of one DAG that have settled, and that the engine has not had room for yet. Nothing of this is stored,
/// since the folder still has them after a restart.
class WaitingFiles {
 public:
  explicit WaitingFiles(std::string dag) : dag_(std::move(dag)) {}

  /// Returns the paths of the files that were waiting, and have changed or gone instead of getting their runs.
  std::vector<std::string> take_in(FileNews news);
  /// Gives the engine as many files as it takes.
  void hand_over(engine::Engine& engine, Instant now);

  [[nodiscard]] std::span<const SeenFile> files() const { return std::span(files_).subspan(taken_); }

 private:
  void drop_taken();

  std::string dag_;
  std::vector<SeenFile> files_;
  std::size_t taken_ = 0;  ///< So many at the front of `files_` wait no longer.
  std::vector<SeenFile> forgotten_;
};

}  // namespace dagward::daemon
