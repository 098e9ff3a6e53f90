#pragma once

#include <span>

#include "engine/scheduling/run_starter.hpp"

namespace dagward::engine {

/// Carries out `watch`: it queues one run for each version of each file, and remembers which have had theirs. It takes
/// a file only when the run can start at once. Until then the file waits in its folder, where it may still be replaced,
/// and where a pause or an edit of the DAG still reaches it.
class FileTriggers {
 public:
  FileTriggers(Context& context, const ActiveRuns& runs, RunStarter& starter, std::vector<SeenFile> stored);

  /// Returns how many of the files it has taken. The others count as waiting until the next call.
  std::size_t take(const DagEntry& dag, std::span<const SeenFile> files);
  void rename(const DagRenamed& rename);
  /// Is told of a run for a file whose rows the database has rejected, and which was therefore never stored.
  void note_rejected_run(const RunRecord& run);

  /// Returns, by path, the versions that have had their runs.
  [[nodiscard]] const std::map<std::string, std::string>& seen(const std::string& dag) const;
  /// How many of the DAG's files have settled, and have no run yet.
  [[nodiscard]] std::size_t waiting(const std::string& dag) const;

 private:
  [[nodiscard]] std::int64_t room_of(const DagEntry& dag) const;
  void remember(const std::string& dag, const std::string& path, const std::string& version);

  Context& context_;
  const ActiveRuns& runs_;
  RunStarter& starter_;
  std::map<std::string, std::map<std::string, std::string>> seen_;
  std::map<std::string, std::size_t> waiting_;
};

}  // namespace dagward::engine
