#pragma once

#include "daemon/watching/file_ledger.hpp"
#include "dagward/engine/engine.hpp"

namespace dagward::daemon {

/// The file of a run that an operator triggers or retries. It keeps that run and the DAG's `watch` from both working on
/// one version.
class FileByHand {
 public:
  /// Looks at the file, which may block. An empty path stands for a run that has no file.
  explicit FileByHand(const std::string& path);

  /// Call it right after the run has been queued. The file's version then gets no run from the `watch`.
  void note_run(engine::Engine& engine, const std::string& dag, Instant now) const;
  /// Refuses to retry a run whose file has another version by now, since that version gets a run of its own.
  [[nodiscard]] Answer<> check_retry(const engine::Engine& engine, const RunRecord& run, Instant now) const;

 private:
  [[nodiscard]] bool is_watched_by(const engine::Engine& engine, const std::string& dag) const;

  std::string path_;
  std::optional<FileVersion> version_;
};

}  // namespace dagward::daemon
