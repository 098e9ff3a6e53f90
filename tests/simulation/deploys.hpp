#pragma once

#include <set>

#include "dagward/engine/engine.hpp"
#include "support/memory_store.hpp"

namespace dagward::test {

/// Makes a commit of each change to the DAG files, and checks that no run sees two commits or a tree that was removed.
/// As the daemon does, it removes a tree once a stored decision no longer has that commit in use.
class SimulatedDeploys {
 public:
  explicit SimulatedDeploys(const MemoryStore& store) : store_(store) {}

  /// Gives the catalog the tree of a new commit. Without `is_new`, it gives that of the last one, if there is one.
  void add_tree(Catalog& catalog, bool is_new);
  void note_decision(const engine::Engine& engine) { in_use_once_stored_ = engine.revisions_in_use(); }
  void after_commit(const Changes& changes);
  void process_started(const Launch& launch);

 private:
  const MemoryStore& store_;
  std::map<std::string, std::vector<DagFile>> files_of_commit_;
  std::string live_commit_;
  std::set<std::string> in_use_once_stored_;
  std::set<std::string> in_use_;
  std::set<std::string> removed_;
  std::map<RunId, std::string> commit_since_retry_;  ///< For each run that nothing has called, with all its children.
};

}  // namespace dagward::test
